#include "core/planner/funding/seat_kinds.h"

#include <fmt/format.h>

#include "core/claims/seating.h"
#include "core/planner/funding/turns.h"
#include "core/planner/lost_attempts.h"

namespace gangway::planner {
namespace {

std::string name_of_kind(std::string_view queue, const Priority& priority, std::string_view digest) {
  return fmt::format("{} {} {} {}", queue, priority.class_name, priority.is_pod_class, digest);
}

bool can_use_seat(const View& view, const Ask& ask) {
  const Claim& claim = *ask.claim;
  if (!std::holds_alternative<ToEnqueue>(ask.funding) || !std::holds_alternative<Members>(claim.demand)) return false;
  return suits_seats(view.run, ask.units.front().step, claim.policy) && !is_outside_line(view, ask) &&
         flavors_left_by(view, claim).empty();
}

}  // namespace

SeatKinds find_seat_kinds(const View& view, std::span<const Ask> asks) {
  // A sweep has thousands of steps and one kind, so they are grouped before any digest is made.
  using Likeness = std::tuple<const std::string&, const std::string&, const std::string&, const Shape&>;
  std::map<Likeness, SeatKind*> known;
  SeatKinds kinds;
  const auto add_kind = [&](const Policy& policy, const Pod& pod) -> SeatKind* {
    const Site& site = view.snapshot.site;
    const auto priority = site.queues.priority_of(policy.priority_class, pod.traits->priority_class_name);
    if (!priority || !allows_seats(site.queues, view.run.ref.ns, policy.queue)) return nullptr;
    NewWorkload seat{"", Workload::Role::kSeat, policy.queue, *priority, {{pod.traits->shape}}};
    seat.as_overhead = !site.limits.leaves_alone(pod.traits->shape.requests);
    return &kinds.try_emplace(name_of_kind(seat.queue, seat.priority, seat.digest()), SeatKind{seat}).first->second;
  };
  for (const Ask& ask : asks) {
    if (!can_use_seat(view, ask)) continue;
    const Policy& policy = ask.claim->policy;
    const Pod& pod = *ask.units.front().step.pod;
    const auto [kind, is_new] =
        known.try_emplace({policy.queue, policy.priority_class, pod.traits->priority_class_name, pod.traits->shape});
    if (is_new) kind->second = add_kind(policy, pod);
    if (kind->second != nullptr) kind->second->asks.push_back(&ask);
  }
  return kinds;
}

std::string seat_kind_of(const Workload& seat) {
  return name_of_kind(seat.queue, {seat.priority, seat.priority_class, seat.has_pod_priority_class}, seat.digest);
}

std::string new_seat_name(const View& view, const Pod& pod) {
  for (int number = 0;; ++number) {
    std::string name = view.name_for(fmt::format("seat {} {}", pod.uid, number));
    if (view.workload(name) == nullptr) return name;
  }
}

}  // namespace gangway::planner
