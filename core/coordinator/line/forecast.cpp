#include "core/coordinator/line/forecast.h"

#include <algorithm>

#include "core/coordinator/line/advance.h"
#include "core/coordinator/line/choice.h"

namespace gangway::line {
namespace {

// In tickets, holdings and kinds looked at, which is about a second. A run that has not started by then gets no range.
constexpr std::size_t kMostWork = 2'000'000;
constexpr std::size_t kWorkOfAChange = 10;

// Added to both sides of a ratio, so that seconds of error in a short wait do not widen the ranges of long ones.
constexpr Duration kSlack = std::chrono::seconds(10);
constexpr std::size_t kLeastRatios = 20;
constexpr std::size_t kMostRatios = 200;
// So many in 100 lie beyond each end of a range.
constexpr std::size_t kTailPercent = 5;
constexpr ForecastSpread kFirstGuess{0.5, 2};

// For what has no estimate. nullopt if that is most of the line.
std::optional<Duration> typical_duration(const Line& line) {
  Duration sum{};
  std::int64_t known = 0;
  std::int64_t all = 0;
  const auto count = [&](const Timing& timing) {
    ++all;
    known += timing.estimate ? 1 : 0;
    sum += timing.estimate.value_or(Estimate()).usual;
  };
  for (const Number run : line.runs()) {
    for (const Holding& holding : line[run].holdings) count(holding.timing);
    for (const Batch& batch : line[run].batches) count(batch.timing);
  }
  return 2 * known > all ? std::optional(sum / known) : std::nullopt;
}

bool has_outlasted_history(const Holding& holding, Time now) {
  const auto& estimate = holding.timing.estimate;
  return estimate && now - holding.since > estimate->longest * 5 / 4 + kSlack;
}

std::optional<Predecessor> predecessor_of(const Line& line, Number waiter, Time now) {
  Resources wanted;
  for (const Batch& batch : line[waiter].batches) add(wanted, batch.kind.need.reach());
  std::optional<Predecessor> oldest;
  std::set<Number> holders;
  for (const Number run : line.holders()) {
    for (const Holding& holding : line[run].holdings) {
      if (!overlap(holding.amounts, wanted)) continue;
      holders.insert(run);
      if (run == waiter || (oldest && oldest->since <= holding.since)) continue;
      const bool is_neighbour = line.namespace_of_run(run) == line.namespace_of_run(waiter);
      oldest = {is_neighbour ? line[run].run_name : "", std::chrono::floor<std::chrono::seconds>(holding.since), false,
                has_outlasted_history(holding, now)};
    }
  }
  if (oldest) oldest->is_one_of_several = holders.size() > 1;
  return oldest;
}

// The line played forward, with a Kueue that admits at once whatever seems to fit.
class LineSimulation {
 public:
  LineSimulation(Line line, Room room, Time now)
      : line_(std::move(line)), room_(std::move(room)), now_(now), typical_(typical_duration(line_)) {
    room_.preemptible.clear();
    for (const Number run : line_.holders()) {
      for (const Holding& holding : line_[run].holdings) {
        // No start is promised for the room of a step whose end nothing foretells.
        if (!has_outlasted_history(holding, now) && !holding.timing.estimate.value_or(Estimate()).is_erratic)
          expect_end(run, holding);
      }
    }
  }

  // Starts what fits now.
  Advance start() {
    Advance next = advance(line_, room_, now_);
    work_ += kWorkOfAChange * line_.waiting().size() + next.work;
    for (const Advance::Start& each : next.starts) change(each.run, [&](Standing& standing) { admit(each, standing); });
    // A ticket that does not start now gets its turn again in the order of the moment.
    for (const Number run : std::set(line_.senders())) change(run, [&](Standing& standing) { take_back(standing); });
    return next;
  }

  // False if nothing is expected to end, or the forecast has taken long enough.
  bool pass_to_next_end() {
    if (ends_.empty() || work_ > kMostWork) return false;
    now_ = ends_.begin()->first;
    for (; !ends_.empty() && ends_.begin()->first == now_; ends_.erase(ends_.begin())) {
      const auto& ended = ends_.begin()->second;
      change(ended.first, [&](Standing& standing) {
        const auto holding = std::ranges::find(standing.holdings, ended.second, &Holding::id);
        add(room_.free, holding->amounts);
        room_.used = excess(room_.used, holding->amounts);
        standing.holdings.erase(holding);
      });
    }
    return true;
  }

  [[nodiscard]] Time now() const { return now_; }

 private:
  template <class Change>
  void change(Number run, const Change& apply) {
    if (work_ > kMostWork) return;
    line_.change(run, apply);
    work_ += kWorkOfAChange + line_[run].holdings.size() + line_[run].sent.size();
  }

  void take_back(Standing& standing) const {
    std::erase_if(standing.sent, [&](Sent& sent) {
      // Another has taken the room that it seemed to have.
      if (sent.fits_since == now_) sent.fits_since.reset();
      // One that Kueue has refused already is in its queue, and stays there.
      if (sent.state != Sent::State::kOnItsWay && !sent.recalled) return false;
      standing.batches[sent.batch].held.push_back(std::move(sent.ticket));
      return true;
    });
  }

  void admit(const Advance::Start& start, Standing& standing) {
    const auto sent = std::ranges::find(standing.sent, start.ticket, [](const Sent& each) { return each.ticket.id; });
    Batch& batch = standing.batches[sent->batch];
    standing.holdings.push_back({start.ticket, batch.kind.priority, start.amounts, now_, batch.timing});
    standing.served = batch.served = now_;
    standing.sent.erase(sent);
    take(room_.free, start.amounts);
    add(room_.used, start.amounts);
    expect_end(start.run, standing.holdings.back());
  }

  void expect_end(Number run, const Holding& holding) {
    if ((!holding.timing.estimate && !typical_) || room_.standstill.lasting.contains(holding.id)) return;
    const Time due = holding.since + (holding.timing.estimate ? holding.timing.estimate->usual : *typical_);
    // The longer something has overrun, the longer it tends to go on.
    ends_.emplace(due > now_ ? due : now_ + (now_ - holding.since) / 4, std::pair(run, holding.id));
  }

  Line line_;
  Room room_;
  Time now_;
  std::optional<Duration> typical_;
  std::multimap<Time, std::pair<Number, std::string>> ends_;
  std::size_t work_ = 0;
};

// The waiting runs, as advance() would take them if there were room for all.
std::vector<Number> in_order(const Line& line, Time now) {
  enum class Stage : std::uint8_t { kStarvedGang, kEnqueued, kStarvedRun, kHeld };
  using Place = std::tuple<std::int64_t, Stage, SortKey>;
  std::vector<Place> places;
  for (const Number run : line.runs()) {
    const Standing& standing = line[run];
    const auto waits = waiting_since(standing);
    std::optional<Place> first;
    const auto consider = [&](std::size_t batch, const Ticket& ticket, bool is_sent) {
      const Kind& kind = standing.batches[batch].kind;
      Place place{-std::int64_t{kind.priority}, is_sent ? Stage::kEnqueued : Stage::kHeld,
                  line.sort_key_of(run, batch, ticket)};
      if (!is_sent && line.terms().order != Order::kStep && has_starved(line.terms(), *waits, now))
        place = {std::get<0>(place), Stage::kStarvedRun, {.time = *waits, .run = run}};
      if (kind.wide && has_starved(line.terms(), ticket.since, now))
        place = {std::get<0>(place), Stage::kStarvedGang, {.time = ticket.since, .run = run}};
      first = std::min(place, first.value_or(place));
    };
    for (const Sent& sent : standing.sent) consider(sent.batch, sent.ticket, true);
    for (std::size_t batch = 0; batch < standing.batches.size(); ++batch) {
      if (const auto& held = standing.batches[batch].held; !held.empty()) consider(batch, held.back(), false);
    }
    if (first) places.push_back(*first);
  }
  std::ranges::sort(places);
  std::vector<Number> runs;
  runs.reserve(places.size());
  for (auto place = places.begin(); place != places.end();) {
    const auto [priority, stage, key] = *place;
    const std::size_t first = runs.size();
    for (; place != places.end() && std::get<0>(*place) == priority && std::get<Stage>(*place) == stage; ++place)
      runs.push_back(std::get<SortKey>(*place).run);
    if (stage == Stage::kHeld) share_turns(line, std::span(runs).subspan(first));
  }
  return runs;
}

}  // namespace

std::vector<Prospect> forecast(const Line& line, Room room, Time now) {
  LineSimulation simulation(line, std::move(room), now);
  Advance next = simulation.start();

  std::vector<Prospect> prospects;
  std::unordered_map<Number, std::size_t> yet_to_start;
  const auto is_held_back = [&](const Batch& batch) { return next.held_back.contains(batch.kind); };
  for (const Number run : in_order(line, now)) {
    yet_to_start.emplace(run, prospects.size());
    prospects.push_back({line.id_of(run), std::nullopt, std::ranges::any_of(line[run].batches, is_held_back)});
    if (prospects.size() <= kExactPositions) prospects.back().after = predecessor_of(line, run, now);
  }
  for (;; next = simulation.start()) {
    for (const Advance::Start& start : next.starts) {
      if (const auto first = yet_to_start.extract(start.run)) prospects[first.mapped()].wait = simulation.now() - now;
    }
    if (yet_to_start.empty() || !simulation.pass_to_next_end()) return prospects;
  }
}

void Calibration::learn(Duration foreseen, Duration waited) {
  if (ratios_.size() == kMostRatios) ratios_.pop_front();
  ratios_.push_back(std::chrono::duration<double>(waited + kSlack) / (foreseen + kSlack));
  if (ratios_.size() < kLeastRatios) return;
  std::vector sorted(ratios_.begin(), ratios_.end());
  std::ranges::sort(sorted);
  const std::size_t tail = sorted.size() * kTailPercent / 100;
  spread_ = {sorted[tail], sorted[sorted.size() - 1 - tail]};
}

void Calibration::recall(ForecastSpread stored, Time written) {
  if (ratios_.size() >= kLeastRatios || written < recalled_) return;
  spread_ = stored;
  recalled_ = written;
}

TimeRange Calibration::range(Duration foreseen, Time now) const {
  using std::chrono::seconds;
  const auto after = [&](double ratio) {
    return now + std::max(Duration(0), std::chrono::duration_cast<Duration>((foreseen + kSlack) * ratio) - kSlack);
  };
  const ForecastSpread spread = spread_.value_or(kFirstGuess);
  return {std::chrono::floor<seconds>(after(spread.low)), std::chrono::floor<seconds>(after(spread.high)) + seconds(1)};
}

}  // namespace gangway::line
