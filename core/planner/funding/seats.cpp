#include "core/planner/funding/seats.h"

#include <algorithm>
#include <deque>

#include "core/claims/seating.h"
#include "core/planner/funding/room.h"
#include "core/planner/readiness.h"

namespace gangway::planner {
namespace {

std::string id_of(const Workload& seat) { return seat.ns + "/" + seat.name; }
const std::string& ticket_id_of(const Ask& ask) { return ask.units.front().step.pod->origin.instance; }

struct Occupancy {
  // The step whose quota is not free yet. Both are null if there is none.
  const Pod* pod = nullptr;
  const Claim* claim = nullptr;
  // The step that the seat has paid for last.
  Step last;
};

// The seats of one kind that have no step.
struct EmptySeats {
  // Kueue has just admitted these, or has yet to.
  std::deque<const Workload*> unused;
  std::deque<const Workload*> pending;
  std::vector<const Workload*> vacated;
};

class SeatPlanner {
 public:
  SeatPlanner(const View& view, const SeatKinds& kinds)
      : view_(view), kinds_(kinds), seating_(view.snapshot.shared.turns.seating) {}

  SeatPlan plan() && {
    find_occupants();
    for (const Workload* workload : view_.snapshot.workloads) {
      if (workload->role == Workload::Role::kSeat) sort_out(*workload);
    }
    for (const auto& [name, kind] : kinds_) seat_steps(name, kind);
    for (const auto& [name, seats] : empty_) {
      if (!kinds_.contains(name)) follow_line(name, seats);
    }
    return std::move(plan_);
  }

 private:
  void find_occupants() {
    for (const Claim& claim : view_.claims) {
      for (const auto& [pod, at] : steps_of(claim)) {
        if (!pod->is_seated()) continue;
        Occupancy& occupancy = used_[pod->payment->workload_uid];
        if (pod->occupying()) occupancy = {pod, &claim, occupancy.last};
        if (occupancy.last.pod == nullptr || occupancy.last.pod->payment->since < pod->payment->since)
          occupancy.last = {pod, at};
      }
    }
  }

  void give_back(const Workload& seat) {
    if (!seat.deleting) plan_.decision += action::DeleteWorkload{target(seat)};
  }

  // Kueue waits for the owner of an evicted Workload to stop its pod.
  void keep(const Workload& seat, const Pod& pod, const Policy& policy) {
    if (!pod.running()) return;
    if (seat.eviction) {
      plan_.decision += stop(pod, stop_for(given_start(*seat.eviction, pod.started), policy));
    } else if (seat.admitted()) {
      plan_.decision += follow_start_of_step(view_, seat, pod);
    }
  }

  [[nodiscard]] bool has_items_to_come(NodeId loop) {
    const auto is_to_come = [&](NodeId item) {
      return view_.run[item].progress <= Progress::kPending && !view_.by_path.contains(view_.run[item].path);
    };
    const auto [known, is_new] = has_items_to_come_.try_emplace(loop);
    if (is_new) known->second = std::ranges::any_of(view_.run[loop].children, is_to_come);
    return known->second;
  }

  // Whether the seat that this step has left is kept, though no step waits for it yet.
  bool awaits_next_item(const Workload& seat, const Step& last) {
    const NodeId loop = unpaced_loop_of(view_.run, last.at.node);
    if (loop == kNoNode || view_.winding_down || view_.run.ledger.pause) return false;
    // Kueue cannot tell that the seat is vacant, and might stop a step in its place.
    const ClusterQueue* queue = view_.snapshot.queues.behind(seat.ns, seat.queue);
    if (queue == nullptr || may_preempt_in(view_.snapshot.queues, *queue)) return false;
    // The time of the end is by a node's clock, which must not keep the seat for longer by running ahead.
    const Time ended = last.pod->ended_at;
    if (view_.now < ended || view_.now >= ended + kLongestVacancy || !has_items_to_come(loop)) return false;
    plan_.decision.wake_at(ended + kLongestVacancy);
    return true;
  }

  void sort_out(const Workload& seat) {
    const std::string name = seat_kind_of(seat);
    kinds_with_seats_.insert(name);
    const auto used = used_.find(seat.uid);
    if (used != used_.end() && used->second.pod != nullptr)
      return keep(seat, *used->second.pod, used->second.claim->policy);
    const auto kind = kinds_.find(name);
    const bool is_wanted = kind != kinds_.end() || (used != used_.end() && awaits_next_item(seat, used->second.last));
    if (!is_wanted || !seat.open() || seat.eviction || view_.workload(seat.name) != &seat) return give_back(seat);
    // The line of a queue that is stopped stands still, and would never decide.
    if (view_.snapshot.queues.fault(seat.ns, seat.queue)) return give_back(seat);
    if (!seat.admitted()) return kind != kinds_.end() ? empty_[name].pending.push_back(&seat) : give_back(seat);
    // A step's pod can be deleted as soon as it has ended, but the seat's condition PodsReady stays.
    if (used == used_.end() && !seat.pods_ready && !seat.not_ready_since) return empty_[name].unused.push_back(&seat);
    const bool is_worn_out = view_.now >= seat.admitted_at.value_or(Time()) + kLongestReuse;
    // Whoever has edited a seat's priority meant the step that had it then.
    const bool is_edited = kind != kinds_.end() && seat.priority != kind->second.seat.priority.value;
    if (is_worn_out || is_edited || seat.not_ready_since) return give_back(seat);
    empty_[name].vacated.push_back(&seat);
  }

  void report_vacancy(const std::string& kind, const Workload& seat, bool is_unused) {
    plan_.decision.vacancies.emplace(seat.queue, line::Vacancy{id_of(seat), kind, seat.held, is_unused});
  }

  // As line::Vacancy::taker. Null until the line has decided.
  [[nodiscard]] const std::string* taker_of(const Workload& seat) const {
    if (!seating_) return nullptr;
    const auto taker = seating_->takers.find(id_of(seat));
    return taker != seating_->takers.end() ? &taker->second : nullptr;
  }

  // By ticket: the seats that the line has handed over.
  std::map<std::string_view, const Workload*> follow_line(const std::string& kind, const EmptySeats& seats) {
    std::map<std::string_view, const Workload*> handed;
    for (const Workload* seat : seats.vacated) {
      report_vacancy(kind, *seat, false);
      const std::string* taker = taker_of(*seat);
      if (taker != nullptr && taker->empty()) {
        give_back(*seat);
        continue;
      }
      if (taker != nullptr) handed.emplace(*taker, seat);
      // Without its last pod, only this condition shows that the seat has been used.
      if (!seat->pods_ready) plan_.decision += action::ChangeStatus{target(*seat), StatusChange::kPodsReady};
    }
    return handed;
  }

  [[nodiscard]] std::optional<std::uint64_t> turn_number_of(const Ask& ask) const {
    if (!seating_) return std::nullopt;
    const auto turn = seating_->turns.find(ticket_id_of(ask));
    return turn != seating_->turns.end() ? std::optional(turn->second) : std::nullopt;
  }

  // Those that have had their turn come first.
  [[nodiscard]] std::vector<const Ask*> in_turn(std::vector<const Ask*> asks) const {
    const auto rest =
        std::ranges::stable_partition(asks, [&](const Ask* ask) { return turn_number_of(*ask).has_value(); });
    std::ranges::sort(asks.begin(), rest.begin(), {}, [&](const Ask* ask) { return turn_number_of(*ask); });
    return asks;
  }

  void seat_steps(const std::string& name, const SeatKind& kind) {
    EmptySeats& seats = empty_[name];
    const auto handed = follow_line(name, seats);
    for (const Workload* seat : seats.unused) report_vacancy(name, *seat, true);
    const auto is_wide = [&](const Ask* ask) {
      return is_in_wide_loop(view_.run, ask->units.front().step, ask->claim->policy, view_.snapshot.queues);
    };
    const bool goes_by_seats = kinds_with_seats_.contains(name) || std::ranges::any_of(kind.asks, is_wide);
    for (const Ask* ask : in_turn(kind.asks)) {
      SeatUse& use = plan_.uses[ask] = {name};
      // A seat that waited for a step whose turn has not come would take that turn from another run.
      auto& left = seats.unused.empty() && (!seating_ || turn_number_of(*ask)) ? seats.pending : seats.unused;
      if (const auto given = handed.find(ticket_id_of(*ask)); given != handed.end()) {
        use.seat = given->second;
      } else if (!left.empty()) {
        use.seat = left.front();
        left.pop_front();
      } else if (goes_by_seats || (seating_ && seating_->followed.contains(ticket_id_of(*ask)))) {
        use.new_seat = &kind.seat;
      }
    }
    for (const auto* left : {&seats.unused, &seats.pending}) {
      for (const Workload* seat : *left) give_back(*seat);
    }
  }

  const View& view_;
  const SeatKinds& kinds_;
  const std::optional<line::Turns::Seating>& seating_;
  // By the UID of each seat that has paid for one of the run's pods.
  std::unordered_map<std::string_view, Occupancy> used_;
  std::map<std::string, EmptySeats> empty_;
  std::set<std::string> kinds_with_seats_;
  // By loop.
  std::map<NodeId, bool> has_items_to_come_;
  SeatPlan plan_;
};

}  // namespace

SeatPlan plan_seats(const View& view, const SeatKinds& kinds) { return SeatPlanner(view, kinds).plan(); }

std::optional<Grant> pay_from_seat(const View& view, const Workload& seat, const Ask& ask) {
  const ReservationRoom room(seat, view.snapshot.queues);
  if (!room.knows_flavors()) return std::nullopt;
  const AdmittedSet& set = seat.sets.front();
  const Payment payment{.workload_uid = seat.uid, .pod_set = set.name, .since = view.now, .seat_in = seat.queue};
  return Grant{&ask, {PaidByGangway{payment, room.additions(*ask.units.front().step.pod, set)}}, &seat};
}

}  // namespace gangway::planner
