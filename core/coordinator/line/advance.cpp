#include "core/coordinator/line/advance.h"

#include <algorithm>
#include <utility>

#include "core/coordinator/line/backfill.h"
#include "core/coordinator/line/choice.h"
#include "core/coordinator/line/hand_over.h"
#include "core/coordinator/line/standby.h"

namespace gangway::line {
namespace {

using namespace std::chrono_literals;

// Kueue's last refusal stays on a Workload until it looks again, which it does at once when room comes free.
constexpr Duration kRefusalStands = 3s;
// Kueue makes and judges some tens of Workloads a second. After this long, it has lost the ticket.
constexpr Duration kAnswerOverdue = 1min;
// In one resource. Each further one would leave less to fill the gaps with, and gets its turn when these have started.
constexpr int kMostProtected = 8;

// A sent ticket, or else the first that a batch holds. The key's time is when it began to wait.
struct Pick {
  SortKey key;
  std::optional<std::size_t> sent;
  auto operator<=>(const Pick&) const = default;
};

// How a ticket can start now.
struct Fit {
  Resources amounts;
  // As Sent::avoid.
  std::vector<std::string> avoid;
};

class Pass {
 public:
  Pass(Line& line, const Room& room, Time now)
      : line_(line),
        terms_(line.terms()),
        room_(room),
        now_(now),
        chooser_(line, room.standstill.rescued, now),
        hand_over_(line, room) {}

  Advance run() && {
    for (auto& [priority, level] : levels()) {
      free_ = room_.free;
      for (const auto& [lower, amounts] : room_.preemptible) add(free_, amounts, lower < priority ? 1 : 0);
      free_in_kueue_ = free_;
      take(free_in_kueue_, handed_over_);
      take(free_, taken_);
      level_ = std::move(level);
      if (terms_.strict_fifo && !room_.standstill.awaited.empty()) {
        for (const Pick& pick : level_.sent) make_way_for_awaited_runs(pick);
      }
      serve_starved(priority);
      for (const Pick& pick : level_.sent) judge(pick);
      send_what_fits();
      stand_by(priority);
      for (const Kind& kind : level_.kinds) {
        if (line_.waiting().contains(kind)) add(wanted_above_[sphere_of(kind)], kind.need.reach());
      }
    }
    hand_over_.finish(spare_room(), result_.told);
    result_.work = chooser_.work();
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
    // The sent tickets that do not start now.
    std::vector<Pick> standing_by;
  };

  [[nodiscard]] std::map<int, Level, std::greater<>> levels() const {
    std::map<int, Level, std::greater<>> all;
    for (const auto& [kind, waiting] : line_.waiting()) all[kind.priority].kinds.push_back(kind);
    for (const Number run : line_.senders()) {
      const Standing& standing = line_[run];
      for (std::size_t index = 0; index < standing.sent.size(); ++index) {
        const Sent& sent = standing.sent[index];
        const Batch& batch = standing.batches[sent.batch];
        // A sweep's steps all become ready at once, and do not starve while they are being served.
        const Time since = std::max(sent.ticket.since, batch.kind.wide ? Time() : batch.served);
        all[batch.kind.priority].sent.push_back({{.time = since, .run = run, .batch = sent.batch}, index});
      }
    }
    for (auto& [priority, level] : all)
      std::ranges::sort(level.sent, {}, [&](const Pick& pick) { return sent_of(pick).turn; });
    return all;
  }

  // What is left over, if every ticket starts.
  [[nodiscard]] Resources spare_room() const {
    std::size_t sent = 0;
    for (const Number run : line_.senders()) sent += line_[run].sent.size();
    return line_.waiting().empty() && sent == result_.starts.size() ? excess(room_.free, taken_) : Resources();
  }

  [[nodiscard]] const Batch& batch_of(const SortKey& key) const { return line_.batch_at(key); }
  [[nodiscard]] Sent& sent_of(const Pick& pick) const { return line_.sent_by(pick.key.run)[pick.sent.value()]; }
  // Under admission fair sharing Kueue chooses between LocalQueues, so no ticket waits for one of another.
  [[nodiscard]] std::string sphere_of(const Kind& kind) const {
    return terms_.shares_by_local_queue ? kind.local_queue : "";
  }
  [[nodiscard]] bool is_blocked(const Kind& kind) const { return blocked_.contains(sphere_of(kind)); }
  void note_lack_of_room(const Kind& kind) {
    if (terms_.strict_fifo) blocked_.insert(sphere_of(kind));
  }

  Pick send(const Choice& choice) {
    if (choice.instead_of) line_.exchange(*choice.instead_of, choice.batch);
    result_.told.insert(line_.id_of(choice.batch.run));
    line_.send(choice.batch.run, choice.batch.batch);
    return {choice.batch, line_[choice.batch.run].sent.size() - 1};
  }

  void set_recalled(const Pick& pick, bool recalled) {
    if (std::exchange(sent_of(pick).recalled, recalled) != recalled) result_.told.insert(line_.id_of(pick.key.run));
  }

  // The next to stand by is chosen in this same pass, and `fair` must break its tie as it would after an admission.
  void note_service(Number run) {
    const Time second = std::chrono::floor<std::chrono::seconds>(now_);
    if (line_[run].served < second) line_.change(run, [&](Standing& standing) { standing.served = second; });
  }

  void expect_start(const Pick& pick, Fit fit) {
    Sent& sent = sent_of(pick);
    set_recalled(pick, false);
    sent.fits_since = sent.fits_since.value_or(now_);
    sent.avoid = std::move(fit.avoid);
    if (backfill_) backfill_->count_start(batch_of(pick.key), fit.amounts);
    if (hand_over_.offer(pick.key.run, sent, fit.amounts)) {
      take(free_in_kueue_, fit.amounts);
      add(handed_over_, fit.amounts);
      note_service(pick.key.run);
    }
    take(free_, fit.amounts);
    add(taken_, fit.amounts);
    result_.starts.push_back({pick.key.run, sent.ticket.id, std::move(fit.amounts)});
  }

  [[nodiscard]] bool is_overdue(const Sent& sent) const {
    const Duration patience = sent.state == Sent::State::kRefused ? kRefusalStands : kAnswerOverdue;
    return sent.fits_since && *sent.fits_since + patience <= now_;
  }

  // The first way out of a circle: no room is kept from a ticket without which that room would never come free.
  [[nodiscard]] bool must_leave_room(const SortKey& key) const {
    if (!backfill_ || batch_of(key).frees_quota) return false;
    const auto awaited = room_.standstill.awaited.find(line_.id_of(key.run));
    return awaited == room_.standstill.awaited.end() || backfill_->count_protected(awaited->second) == 0;
  }

  [[nodiscard]] bool competes_with_starved(const SortKey& key) const {
    return must_leave_room(key) && backfill_->competes(batch_of(key));
  }

  // nullopt if the ticket does not fit, or would delay one that has starved.
  [[nodiscard]] std::optional<Fit> fit_of(const Pick& pick) const {
    const Batch& batch = batch_of(pick.key);
    auto amounts = batch.kind.need.fit(free_);
    if (!amounts || !must_leave_room(pick.key)) return amounts ? std::optional(Fit{*amounts}) : std::nullopt;
    auto allowed = batch.kind.need.fit(backfill_->room_for(batch, free_));
    if (!allowed || allowed == amounts) return allowed ? std::optional(Fit{*allowed}) : std::nullopt;
    // Kueue would choose a flavor whose room is kept, unless the pod rules that out before it is enqueued.
    if (batch.kind.wide || (pick.sent && sent_of(pick).state != Sent::State::kOnItsWay)) return std::nullopt;
    std::set<std::string> avoid;
    for (const auto& choices : batch.kind.need.parts) {
      for (auto choice = choices.begin(); !overlap(*choice, *allowed); ++choice)
        avoid.emplace(split_flavored(choice->begin()->first).first);
    }
    if (!std::ranges::includes(room_.avoidable, avoid)) return std::nullopt;
    return Fit{std::move(*allowed), {avoid.begin(), avoid.end()}};
  }

  // `ids` are those of holdings.
  [[nodiscard]] Resources held_by(const std::set<std::string>& ids) const {
    Resources sum;
    if (ids.empty()) return sum;
    for (const Number run : line_.holders()) {
      for (const Holding& holding : line_[run].holdings) add(sum, holding.amounts, ids.contains(holding.id) ? 1 : 0);
    }
    return sum;
  }

  // All that the queue's Workloads hold, and that nothing says will ever come free.
  [[nodiscard]] Resources unending() const {
    Resources sum = held_by(room_.standstill.lasting);
    add(sum, room_.foreign);
    return sum;
  }

  // Under StrictFIFO the first ticket keeps all room. So the first way out of a circle takes it back, for the tickets
  // of the runs without which it could never fit.
  void make_way_for_awaited_runs(const Pick& first) {
    const Need need = batch_of(first.key).kind.need;
    Resources capacity = free_;
    add(capacity, excess(room_.used, held_by(room_.standstill.stalled)));
    add(capacity, taken_);
    if (need.fit(capacity)) return;
    for (const auto& [id, resources] : room_.standstill.awaited) {
      const auto run = line_.number_of(id);
      if (run && overlap(resources, need.lacking(capacity)) && let_pass(*run, sent_of(first).turn)) {
        set_recalled(first, true);
        made_way_.insert(first);
      }
    }
  }

  // Returns whether the run has a ticket that fits, and that comes after that turn.
  bool let_pass(Number run, std::uint64_t turn) {
    const auto fits_now = [&](std::size_t batch) { return line_[run].batches[batch].kind.need.fit(free_); };
    if (std::ranges::any_of(line_[run].sent,
                            [&](const Sent& sent) { return sent.turn > turn && fits_now(sent.batch); }))
      return true;
    for (std::size_t batch = 0; batch < line_[run].batches.size(); ++batch) {
      auto amounts = line_[run].batches[batch].held.empty() ? std::nullopt : fits_now(batch);
      if (!amounts) continue;
      expect_start(send({{.run = run, .batch = batch}}), {std::move(*amounts)});
      return true;
    }
    return false;
  }

  void serve_starved(int priority) {
    std::vector<Pick> starved;
    const auto is_starved = [&](const Pick& pick) { return has_starved(terms_, pick.key.time, now_); };
    std::ranges::copy_if(level_.sent, std::back_inserter(starved),
                         [&](const Pick& pick) { return is_starved(pick) && !made_way_.contains(pick); });
    if (const auto held = line_.wide().find(priority); held != line_.wide().end()) {
      for (auto key = held->second.begin(); key != held->second.end() && is_starved({*key}); ++key)
        starved.push_back({*key});
    }
    if (starved.empty()) return;
    std::ranges::sort(starved);
    const Resources stays = unending();
    for (const Pick& pick : starved) {
      if (batch_of(pick.key).kind.wide || can_be_passed(pick)) serve(pick, stays);
    }
  }

  // A step needs room kept only from smaller ones, and the first of the steps that lack one thing has it for them all.
  [[nodiscard]] bool can_be_passed(const Pick& step) const {
    const Kind& kind = batch_of(step.key).kind;
    const Resources lacking = kind.need.lacking(free_);
    if (kind.need.fit(free_) || (backfill_ && backfill_->count_protected(lacking) > 0)) return false;
    const auto is_smaller = [&](const Kind& other) {
      const Resources reach = other.need.reach();
      return other.priority <= kind.priority && overlap(reach, lacking) && !fits(lacking, reach);
    };
    return std::ranges::any_of(line_.waiting(), [&](const auto& entry) { return is_smaller(entry.first); }) ||
           std::ranges::any_of(level_.sent, [&](const Pick& other) { return is_smaller(batch_of(other.key).kind); });
  }

  // Kueue can refuse a ticket in a queue that has drained, as for a rack that is too small. Draining again then helps
  // only once something has left that stayed the first time.
  static bool can_draining_help(const Sent& sent, const Resources& stays) {
    return !sent.refused_beside || !fits(*sent.refused_beside, stays);
  }

  void serve(Pick pick, const Resources& stays) {
    const Batch& batch = batch_of(pick.key);
    // With all that it may borrow.
    Resources capacity = room_.free;
    add(capacity, excess(room_.used, stays));
    const auto eventually = batch.kind.need.fit(capacity);
    const bool seems_to_fit = batch.kind.need.fit(free_).has_value();
    const bool is_refused = seems_to_fit && pick.sent && is_overdue(sent_of(pick));
    if (is_refused && !overlap(batch.kind.need.reach(), excess(room_.used, stays)))
      sent_of(pick).refused_beside = stays;
    if (!eventually || (pick.sent && !can_draining_help(sent_of(pick), stays))) return;
    auto fit = is_refused ? std::nullopt : fit_of(pick);
    // Kueue must not admit it ahead of those that starved before it.
    if (fit || !competes_with_starved(pick.key)) {
      std::erase(level_.sent, pick);
      if (!pick.sent) pick = send({pick.key});
      if (fit) return expect_start(pick, std::move(*fit));
      set_recalled(pick, false);
      if (!seems_to_fit) sent_of(pick).fits_since.reset();
      if (!batch.kind.wide) level_.standing_by.push_back(pick);
      note_lack_of_room(batch.kind);
    }
    if (!backfill_)
      backfill_.emplace(line_, room_, free_, batch.kind.priority, pick.key.time + *terms_.starvation_limit, now_);
    if (backfill_->count_protected(seems_to_fit ? *eventually : batch.kind.need.lacking(free_)) >= kMostProtected)
      return;
    if (is_refused) return backfill_->protect_blindly(batch);
    backfill_->protect(batch, *eventually);
  }

  // If two steps end together, Kueue would give the second one's room to this, before a higher priority is enqueued.
  [[nodiscard]] bool would_overtake_priority(const Kind& kind) const {
    const auto wanted = wanted_above_.find(sphere_of(kind));
    return !room_.may_get_more && wanted != wanted_above_.end() && overlap(kind.need.reach(), wanted->second);
  }

  void judge(const Pick& pick) {
    const Kind& kind = batch_of(pick.key).kind;
    Sent& sent = sent_of(pick);
    const bool seems_to_fit = !is_blocked(kind) && kind.need.fit(free_);
    // Kueue looks at all that it has refused at once, so their time runs out together.
    if (sent.state == Sent::State::kRefused && !is_blocked(kind) && kind.need.fit(free_in_kueue_)) {
      sent.fits_since = sent.fits_since.value_or(now_);
    } else if (!seems_to_fit) {
      sent.fits_since.reset();
    }
    auto fit = seems_to_fit ? fit_of(pick) : std::nullopt;
    if (fit && !is_overdue(sent)) return expect_start(pick, std::move(*fit));
    if (seems_to_fit && is_overdue(sent) && sent.state == Sent::State::kRefused) {
      // If a ticket that may start were taken back, it would be sent again at once.
      set_recalled(pick, !fit);
    } else {
      // A gang that is taken back loses all its pods, which is too much for a race that may never happen.
      set_recalled(pick,
                   sent.recalled || competes_with_starved(pick.key) || (!kind.wide && would_overtake_priority(kind)));
    }
    if (sent.recalled || (is_overdue(sent) && sent.state != Sent::State::kRefused)) return;
    if (seems_to_fit) level_.refused.insert(kind);
    level_.standing_by.push_back(pick);
    note_lack_of_room(kind);
  }

  [[nodiscard]] std::vector<const Kind*> open_kinds() const {
    std::vector<const Kind*> open;
    for (const Kind& kind : level_.kinds) {
      if (!level_.refused.contains(kind)) open.push_back(&kind);
    }
    return open;
  }

  // For what does not fit: Kueue could hear of it first, and give it the room of those that are about to start.
  [[nodiscard]] bool is_too_early(const Kind& kind) const {
    return kind.need.fit(terms_.shares_by_local_queue ? free_ : free_in_kueue_).has_value();
  }

  void send_what_fits() {
    // Under StrictFIFO nothing passes the first, whether or not that fits.
    const auto is_open = [&](const Kind& kind) {
      return !is_blocked(kind) && (terms_.strict_fifo || kind.need.fit(free_));
    };
    const auto may_go = [&](const SortKey& key) {
      if (!backfill_ || fit_of({key}) || !batch_of(key).kind.need.fit(free_)) return true;
      result_.held_back.insert(batch_of(key).kind);
      return false;
    };
    auto kinds = open_kinds();
    while (const auto choice = chooser_.choose(kinds, is_open, may_go)) {
      if (const Kind& kind = batch_of(choice->batch).kind; !kind.need.fit(free_) && is_too_early(kind))
        return note_lack_of_room(kind);
      const Pick pick = send(*choice);
      if (auto fit = fit_of(pick)) {
        expect_start(pick, std::move(*fit));
      } else {
        note_lack_of_room(batch_of(pick.key).kind);
      }
    }
  }

  // Whether the first ticket of a batch has a right to go before one that Kueue has already.
  [[nodiscard]] bool outranks(const SortKey& key, const Pick& sent) const {
    const auto is_rescued = [&](Number run) { return room_.standstill.rescued.contains(line_.id_of(run)); };
    if (is_rescued(sent.key.run) || is_rescued(key.run)) return !is_rescued(sent.key.run);
    if (has_starved(terms_, sent.key.time, now_)) return false;
    const int urgency = line_[key.run].urgency;
    if (line_.namespace_of_run(key.run) == line_.namespace_of_run(sent.key.run) &&
        urgency != line_[sent.key.run].urgency)
      return urgency > line_[sent.key.run].urgency;
    const Ticket& ticket = batch_of(key).held.back();
    const Ticket& other = sent_of(sent).ticket;
    const auto place_of = [&](const SortKey& of, const Ticket& its) {
      return std::pair(line_.account_of_namespace(of.run).share, line_.sort_key_of(of.run, of.batch, its));
    };
    return (ticket.is_requeued || ticket.kept_place) && ticket.ready() < other.ready() &&
           place_of(key, ticket) < place_of(sent.key, other);
  }

  [[nodiscard]] Pick pick_of(Standby::SentId id) const {
    const auto is_it = [&](const Pick& pick) { return pick.key.run == id.first && pick.sent == id.second; };
    return *std::ranges::find_if(level_.standing_by, is_it);
  }

  // Any other gang might have to be taken back when this one starves.
  [[nodiscard]] std::optional<SortKey> oldest_wide(int priority) const {
    if (!terms_.starvation_limit || room_.may_get_more) return std::nullopt;
    std::set<SortKey> keys;
    if (const auto held = line_.wide().find(priority); held != line_.wide().end()) keys.insert(*held->second.begin());
    for (const Pick& pick : level_.standing_by) {
      if (batch_of(pick.key).kind.wide) keys.insert(pick.key);
    }
    return keys.empty() ? std::nullopt : std::optional(*keys.begin());
  }

  void stand_by(int priority) {
    Standby standby(line_, room_, free_);
    for (const Pick& pick : level_.standing_by) standby.add(batch_of(pick.key).kind, {pick.key.run, pick.sent.value()});
    const auto is_open = [&](const Kind& kind) {
      return !is_too_early(kind) && !would_overtake_priority(kind) &&
             (!is_blocked(kind) || !standby.has_place_for(kind));
    };
    const auto may_go = [&, oldest = oldest_wide(priority)](const SortKey& key) {
      const bool is_younger_gang =
          batch_of(key).kind.wide && oldest && (oldest->run != key.run || oldest->batch != key.batch);
      return !is_younger_gang && !competes_with_starved(key);
    };
    auto kinds = open_kinds();
    while (const auto choice = chooser_.choose(kinds, is_open, may_go)) {
      const Kind kind = batch_of(choice->batch).kind;
      const auto ahead = standby.ahead_of(kind);
      const auto is_outranked = [&](Standby::SentId id) { return outranks(choice->batch, pick_of(id)); };
      const bool displaces = !ahead.empty() && std::ranges::all_of(ahead, is_outranked);
      if (displaces) {
        for (const Standby::SentId& id : ahead) take_back(pick_of(id), choice->batch);
        standby.clear_way_for(kind);
      } else if (is_blocked(kind) || !standby.has_place_for(kind)) {
        std::erase_if(kinds, [&](const Kind* each) { return *each == kind; });
        continue;
      }
      Pick pick = send(displaces ? Choice{choice->batch} : *choice);
      pick.key.time = now_;
      standby.add(kind, {pick.key.run, pick.sent.value()});
      level_.standing_by.push_back(pick);
    }
  }

  // A ticket that makes way for a more urgent one has given its namespace's turn to that.
  void take_back(const Pick& pick, const SortKey& taker) {
    set_recalled(pick, true);
    if (line_[taker.run].urgency > line_[pick.key.run].urgency && terms_.order != Order::kFair)
      line_.note_exchange(pick.key.run, sent_of(pick).ticket, taker);
  }

  Line& line_;
  const Terms& terms_;
  const Room& room_;
  const Time now_;
  Chooser chooser_;
  HandOver hand_over_;
  Advance result_;

  Level level_;
  // The room at the present priority, and what has been given out at all priorities.
  Resources free_;
  Resources taken_;
  // `free_` as it was before this pass sent any ticket, less the seats that are handed over, which Kueue never sees
  // free.
  Resources free_in_kueue_;
  Resources handed_over_;
  // By sphere_of(): what the tickets of higher priorities that are still held could take.
  std::map<std::string, Resources> wanted_above_;
  // The spheres in which, under StrictFIFO, the first ticket does not fit.
  std::set<std::string> blocked_;
  std::set<Pick> made_way_;
  std::optional<Backfill> backfill_;
};

}  // namespace

Advance advance(Line& line, const Room& room, Time now) { return Pass(line, room, now).run(); }

}  // namespace gangway::line
