#include "core/coordinator/line/advance.h"

#include <algorithm>
#include <utility>

#include "core/coordinator/line/backfill.h"

namespace gangway::line {
namespace {

using namespace std::chrono_literals;

// Kueue's last refusal stays on a Workload until it looks again, which it does at once when room comes free.
constexpr Duration kRefusalStands = 3s;
// Kueue makes and judges some tens of Workloads a second. After this long, it has lost the ticket.
constexpr Duration kAnswerOverdue = 1min;
// Of one priority, and for backfill of one kind.
constexpr std::size_t kMostLookedAt = 100;
// Each further one would leave less to fill the gaps with, and gets its turn when these have started.
constexpr int kMostProtected = 8;

// A sent ticket, or else the oldest that a batch holds.
struct Pick {
  SortKey rank;
  std::optional<std::size_t> sent;
};

class Pass {
 public:
  Pass(Line& line, const Room& room, Time now) : line_(line), terms_(line.terms()), room_(room), now_(now) {}

  Advance run() && {
    contested_ = is_contested();
    for (auto& [priority, level] : levels()) {
      free_ = room_.free;
      for (const auto& [lower, amounts] : room_.preemptible) add(free_, amounts, lower < priority ? 1 : 0);
      free_in_kueue_ = free_;
      take(free_, taken_);
      level_ = std::move(level);
      serve_starved(priority);
      for (const Pick& pick : level_.sent) judge(pick);
      send_what_fits();
      stand_by(priority);
      for (const Kind& kind : level_.kinds) {
        if (line_.waiting().contains(kind)) add(wanted_above_, kind.need.reach());
      }
    }
    return std::move(result_);
  }

 private:
  // All of one priority.
  struct Level {
    std::vector<Kind> kinds;
    // In Kueue's order.
    std::vector<Pick> sent;
    // The kinds that Kueue refuses though they seem to fit.
    std::set<Kind> refused;
    // The kinds of the sent tickets that do not start now.
    std::vector<Kind> standing_by;
  };

  [[nodiscard]] std::map<int, Level, std::greater<>> levels() const {
    std::map<int, Level, std::greater<>> all;
    for (const auto& [kind, waiting] : line_.waiting()) all[kind.priority].kinds.push_back(kind);
    for (const Number run : line_.senders()) {
      const Standing& standing = line_[run];
      for (std::size_t index = 0; index < standing.sent.size(); ++index) {
        const Sent& sent = standing.sent[index];
        all[standing.batches[sent.batch].kind.priority].sent.push_back(
            {{.time = sent.ticket.since, .run = run, .batch = sent.batch}, index});
      }
    }
    for (auto& [priority, level] : all)
      std::ranges::sort(level.sent, {}, [&](const Pick& pick) { return sent_of(pick).turn; });
    return all;
  }

  // Workloads that are not Gangway's may be waiting in this queue too.
  [[nodiscard]] bool is_contested() const {
    if (room_.contested || room_.foreign.empty()) return room_.contested;
    std::size_t sent = 0;
    for (const Number run : line_.senders()) sent += line_[run].sent.size();
    return std::cmp_greater(room_.pending, sent);
  }

  [[nodiscard]] const Batch& batch_of(const SortKey& rank) const { return line_[rank.run].batches[rank.batch]; }
  [[nodiscard]] Sent& sent_of(const Pick& pick) const { return line_.sent_by(pick.rank.run)[pick.sent.value()]; }
  [[nodiscard]] bool has_starved(Time since) const {
    return terms_.starvation_limit && since + *terms_.starvation_limit <= now_;
  }

  Sent& send(const SortKey& rank) {
    result_.told.insert(line_.id_of(rank.run));
    return line_.send(rank.run, rank.batch);
  }

  void set_recalled(const Pick& pick, bool recalled) {
    if (std::exchange(sent_of(pick).recalled, recalled) != recalled) result_.told.insert(line_.id_of(pick.rank.run));
  }

  void expect_start(Number run, Sent& sent, Resources amounts) {
    sent.fits_since = sent.fits_since.value_or(now_);
    take(free_, amounts);
    add(taken_, amounts);
    result_.starts.push_back({run, sent.ticket.id, std::move(amounts)});
  }

  [[nodiscard]] bool is_overdue(const Sent& sent) const {
    const Duration patience = sent.state == Sent::State::kRefused ? kRefusalStands : kAnswerOverdue;
    return sent.fits_since && *sent.fits_since + patience <= now_;
  }

  bool delays_nobody(const Batch& batch, const Resources& amounts) {
    return !backfill_ || backfill_->admit(batch, amounts);
  }

  // The gangs and reservations of this priority that have waited longest.
  [[nodiscard]] std::vector<Pick> oldest_wide(int priority) const {
    std::vector<Pick> picks;
    if (const auto held = line_.wide().find(priority); held != line_.wide().end()) {
      for (auto rank = held->second.begin(); rank != held->second.end() && picks.size() < kMostLookedAt; ++rank)
        picks.push_back({*rank});
    }
    std::ranges::copy_if(level_.sent, std::back_inserter(picks),
                         [&](const Pick& pick) { return batch_of(pick.rank).kind.wide; });
    std::ranges::sort(picks, {}, &Pick::rank);
    return picks;
  }

  void serve_starved(int priority) {
    if (!terms_.starvation_limit) return;
    // With all that it may borrow. Holding back cannot help a gang that is larger, or that needs what others hold.
    Resources capacity = room_.free;
    add(capacity, excess(room_.used, room_.foreign));
    for (const Pick& pick : oldest_wide(priority)) {
      if (!has_starved(pick.rank.time)) return;
      if (batch_of(pick.rank).kind.need.fit(capacity)) serve_starved_gang(pick);
    }
  }

  void serve_starved_gang(const Pick& pick) {
    const Batch& gang = batch_of(pick.rank);
    auto amounts = gang.kind.need.fit(free_);
    const bool is_refused = amounts && pick.sent && is_overdue(sent_of(pick));
    if (is_refused && !overlap(gang.kind.need.reach(), room_.used)) return;
    const bool starts = amounts && !is_refused && delays_nobody(gang, *amounts);
    // Kueue must not admit it ahead of those that starved before it.
    if (starts || !backfill_ || !backfill_->competes(gang)) {
      if (pick.sent) set_recalled(pick, false);
      std::erase_if(level_.sent, [&](const Pick& other) { return other.rank == pick.rank; });
      Sent& sent = pick.sent ? sent_of(pick) : send(pick.rank);
      if (starts) return expect_start(pick.rank.run, sent, std::move(*amounts));
      if (!amounts) sent.fits_since.reset();
      blocked_ |= terms_.strict_fifo;
    }
    if (protected_++ >= kMostProtected) return;
    if (!backfill_)
      backfill_.emplace(line_, room_, free_, gang.kind.priority, pick.rank.time + *terms_.starvation_limit, now_);
    if (is_refused) return backfill_->protect_blindly(gang);
    backfill_->protect(gang);
  }

  // If two steps end together, Kueue would give the second one's room to this, before a higher priority is enqueued.
  [[nodiscard]] bool would_overtake_priority(const Kind& kind) const {
    return !room_.may_get_more && overlap(kind.need.reach(), wanted_above_);
  }
  [[nodiscard]] bool competes_with_starved(const Batch& batch) const { return backfill_ && backfill_->competes(batch); }

  void judge(const Pick& pick) {
    const Batch& batch = batch_of(pick.rank);
    Sent& sent = sent_of(pick);
    auto amounts = blocked_ ? std::nullopt : batch.kind.need.fit(free_);
    // Kueue looks at all that it has refused at once, so their time runs out together.
    if (sent.state == Sent::State::kRefused && !blocked_ && batch.kind.need.fit(free_in_kueue_)) {
      sent.fits_since = sent.fits_since.value_or(now_);
    } else if (!amounts) {
      sent.fits_since.reset();
    }
    if (amounts && !is_overdue(sent) && delays_nobody(batch, *amounts)) {
      set_recalled(pick, false);
      return expect_start(pick.rank.run, sent, std::move(*amounts));
    }
    const bool is_refused = amounts && is_overdue(sent) && sent.state == Sent::State::kRefused;
    if (is_refused) {
      // The ticket seems to fit, so if it were taken back it would be sent again at once.
      set_recalled(pick, backfill_ && !backfill_->allows(batch, *amounts));
    } else {
      // A gang that is taken back loses its pods, and with them its age.
      set_recalled(pick, competes_with_starved(batch) || (!batch.kind.wide && would_overtake_priority(batch.kind)));
    }
    if (sent.recalled || (is_overdue(sent) && sent.state != Sent::State::kRefused)) return;
    if (amounts) level_.refused.insert(batch.kind);
    level_.standing_by.push_back(batch.kind);
    blocked_ |= terms_.strict_fifo;
  }

  // The first of its kind that `may_go`. Runs that have starved come before all others.
  template <class MayGo>
  [[nodiscard]] std::optional<SortKey> first_of(const Kind& kind, const MayGo& may_go) const {
    const auto waiting = line_.waiting().find(kind);
    if (waiting == line_.waiting().end()) return std::nullopt;
    std::size_t looked_at = 0;
    for (SortKey rank : waiting->second.by_wait) {
      if (!has_starved(rank.time) || looked_at++ == kMostLookedAt) break;
      rank.work = -1;
      if (may_go(rank)) return rank;
    }
    looked_at = 0;
    for (const SortKey& rank : waiting->second.by_order) {
      if (looked_at++ == kMostLookedAt) break;
      if (may_go(rank)) return rank;
    }
    return std::nullopt;
  }

  // Drops from `kinds` those that have none.
  template <class Candidate>
  static std::optional<SortKey> first_among(std::vector<const Kind*>& kinds, const Candidate& candidate) {
    std::optional<SortKey> first;
    std::erase_if(kinds, [&](const Kind* kind) {
      const std::optional<SortKey> rank = candidate(*kind);
      if (rank && (!first || rank < first)) first = rank;
      return !rank;
    });
    return first;
  }

  [[nodiscard]] std::vector<const Kind*> open_kinds() const {
    std::vector<const Kind*> open;
    for (const Kind& kind : level_.kinds) {
      if (!level_.refused.contains(kind)) open.push_back(&kind);
    }
    return open;
  }

  void send_what_fits() {
    const auto candidate = [&](const Kind& kind) -> std::optional<SortKey> {
      const auto amounts = kind.need.fit(free_);
      // Under StrictFIFO nothing passes the first, whether or not that fits.
      if (!amounts && !terms_.strict_fifo) return std::nullopt;
      return first_of(kind, [&](const SortKey& rank) {
        if (!amounts || !backfill_ || backfill_->allows(batch_of(rank), *amounts)) return true;
        result_.held_back.insert(kind);
        return false;
      });
    };
    for (auto kinds = open_kinds(); !blocked_;) {
      const auto first = first_among(kinds, candidate);
      if (!first) return;
      const Batch& batch = batch_of(*first);
      auto amounts = batch.kind.need.fit(free_);
      Sent& sent = send(*first);
      blocked_ = !amounts;
      if (amounts && delays_nobody(batch, *amounts)) expect_start(first->run, sent, std::move(*amounts));
    }
  }

  // Kinds that Kueue could answer differently each need their own ticket standing by.
  [[nodiscard]] Kind lane_of(const Kind& kind) const {
    if (room_.may_get_more) return kind;
    return {.local_queue = terms_.shares_by_local_queue ? kind.local_queue : ""};
  }

  void stand_by(int priority) {
    // Where others would take whatever comes free, a lane has enough standing by to fill the queue's quota.
    std::map<Kind, Resources> depths;
    const auto add_to_lane = [&](const Kind& kind) {
      Resources& left = depths.try_emplace(lane_of(kind), contested_ ? terms_.nominal : Resources()).first->second;
      take(left, kind.need.fit(left).value_or(kind.need.reach()));
    };
    std::ranges::for_each(level_.standing_by, add_to_lane);
    // Any other gang might have to be taken back when this one starves.
    const auto wide = terms_.starvation_limit ? oldest_wide(priority) : std::vector<Pick>();
    const auto may_stand_by = [&](const SortKey& rank) {
      const Batch& batch = batch_of(rank);
      const bool is_younger_gang = batch.kind.wide && !wide.empty() && !room_.may_get_more &&
                                   (wide.front().rank.run != rank.run || wide.front().rank.batch != rank.batch);
      return !is_younger_gang && !competes_with_starved(batch);
    };
    const auto candidate = [&](const Kind& kind) -> std::optional<SortKey> {
      const auto left = depths.find(lane_of(kind));
      if (left != depths.end() && !kind.need.fit(left->second)) return std::nullopt;
      // Kueue could hear of it first, and give it the room of those that are about to start.
      if (kind.need.fit(free_in_kueue_)) return std::nullopt;
      return would_overtake_priority(kind) ? std::nullopt : first_of(kind, may_stand_by);
    };
    for (auto kinds = open_kinds(); !blocked_;) {
      const auto first = first_among(kinds, candidate);
      if (!first) return;
      add_to_lane(batch_of(*first).kind);
      send(*first);
    }
  }

  Line& line_;
  const Terms& terms_;
  const Room& room_;
  const Time now_;
  Advance result_;
  bool contested_ = false;

  Level level_;
  // The room at the present priority, and what has been given out at all priorities.
  Resources free_;
  Resources taken_;
  // `free_` as it was before this pass sent any ticket.
  Resources free_in_kueue_;
  // What the tickets of higher priorities that are still held could take.
  Resources wanted_above_;
  std::optional<Backfill> backfill_;
  int protected_ = 0;
  // Under StrictFIFO, the first ticket does not fit.
  bool blocked_ = false;
};

}  // namespace

Advance advance(Line& line, const Room& room, Time now) { return Pass(line, room, now).run(); }

}  // namespace gangway::line
