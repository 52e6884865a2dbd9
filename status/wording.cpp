#include "status/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace gangway {
namespace {

struct Wording {
  Reason reason;
  std::string text;
};

Reason reason_of_budget(bool is_slot) { return is_slot ? Reason::kSlot : Reason::kQuota; }

// One overload for each kind of wait.
struct Words {
  const Wait& whole;

  Wording operator()(const wait::Paused& why) const {
    return {Reason::kPaused, fmt::format("paused: {}; continue it with `gangway resume`", why.reason)};
  }

  Wording operator()(const wait::ForQuota& why) const {
    const auto need = whole.need.empty() ? "its turn" : describe(whole.need);
    return {reason_of_budget(why.is_slot), fmt::format("{}{} in queue {}", kWaitingFor, need, whole.queue)};
  }
  Wording operator()(const wait::ForAdmissionChecks& why) const {
    return {Reason::kAdmissionCheck, fmt::format("has quota in queue {}, and waits for admission check {}", whole.queue,
                                                 fmt::join(why.checks, ", "))};
  }
  Wording operator()(const wait::ForApproval& why) const {
    return {Reason::kAdmissionCheck,
            fmt::format("waits for {} to lift kueue.x-k8s.io/admission-gated-by", why.approvers)};
  }
  Wording operator()(const wait::QueueCannotAdmit& why) const { return {Reason::kBlocked, describe(why.fault)}; }
  Wording operator()(const wait::PriorityClassMissing& why) const {
    return {Reason::kBlocked, fmt::format("WorkloadPriorityClass {} does not exist", why.name)};
  }
  Wording operator()(const wait::JobSuspended& /*why*/) const {
    return {Reason::kQuota, "suspended until Kueue admits it"};
  }

  Wording operator()(const wait::ForVictims& /*why*/) const {
    return {Reason::kQuota,
            fmt::format("has quota in queue {}, and waits for the pods that it preempted to stop", whole.queue)};
  }
  Wording operator()(const wait::RunEnding& /*why*/) const {
    return {Reason::kEngine, "the run is ending, and starts only its exit handlers"};
  }
  Wording operator()(const wait::RunNotReady& /*why*/) const {
    return {Reason::kEngine, "the run is waiting for its engine, or for one of the engine's locks"};
  }
  Wording operator()(const wait::StepNotRecorded& why) const {
    return {Reason::kEngine,
            why.missing.empty() ? "its engine has not recorded it yet" : why.missing + " was not found"};
  }
  Wording operator()(const wait::MembersNotRecorded& /*why*/) const {
    return {Reason::kEngine, "its engine has not recorded its members yet"};
  }

  Wording operator()(const wait::SchedulerMissing& why) const {
    return {Reason::kBlocked,
            fmt::format("placement is {}, and this cluster does not serve its API", placement_name(why.placement))};
  }
  Wording operator()(const wait::SizeUnknown& /*why*/) const {
    return {Reason::kSizeUnknown,
            fmt::format("its size cannot be read from the run; set {}", key_name(Key::kGangSize))};
  }
  Wording operator()(const wait::ForMembers& why) const {
    return {Reason::kMembers, why.gang_has_started ? "waiting for its other members to end or return"
                                                   : "waiting for the rest of its members"};
  }
  Wording operator()(const wait::ForFirstMembers& why) const {
    return {Reason::kMembers, fmt::format("the rest follow once its first {} have started", why.count)};
  }
  Wording operator()(const wait::ForSelection& /*why*/) const {
    return {Reason::kMembers, "has quota for its gang-min, and is finding out how many more members fit"};
  }
  Wording operator()(const wait::Backoff& why) const {
    return {Reason::kBackoff, "did not start in time; queues again at " + format_time(why.until)};
  }
  Wording operator()(const wait::ForRoomInLedger& /*why*/) const {
    return {Reason::kBackoff, "so many of the run's gangs must form again that this one waits for some to end"};
  }

  Wording operator()(const wait::ForTurn& /*why*/) const {
    return {Reason::kSlot, "another part of the run is using the same slot"};
  }
  Wording operator()(const wait::BudgetOutgrown& why) const {
    return {reason_of_budget(why.is_slot), "must hold more, and is asked for again once its running steps have ended"};
  }
  Wording operator()(const wait::BudgetEvicted& why) const {
    return {reason_of_budget(why.is_slot), "was evicted, and waits for its steps to stop"};
  }
  Wording operator()(const wait::ForRoom& why) const {
    if (!why.too_large) return {Reason::kRoom, "waiting for room in the " + why.reservation};
    return {Reason::kRoom,
            fmt::format("larger than the {}, which is renewed when its running steps have ended", why.reservation)};
  }

  Wording operator()(const wait::AsWritten& why) const { return {why.reason, why.text}; }
};

}  // namespace

Reason reason_of(const Wait& wait) { return std::visit(Words{wait}, wait.why).reason; }

std::string describe(const Wait& wait) { return std::visit(Words{wait}, wait.why).text; }

std::string_view reason_name(Reason reason) {
  constexpr std::array<std::string_view, 10> kNames{"Paused",         "Blocked", "SizeUnknown", "Slot",    "Quota",
                                                    "AdmissionCheck", "Backoff", "Room",        "Members", "Engine"};
  return kNames.at(static_cast<std::size_t>(reason));
}

bool needs_help(Reason reason) { return reason == Reason::kBlocked || reason == Reason::kSizeUnknown; }

std::string describe(const QueueFault& fault) {
  using Kind = QueueFault::Kind;
  const auto needs = [&] { return fmt::format("needs {} {}", format_quantity(fault.need), fault.detail); };
  switch (fault.kind) {
    case Kind::kMissing:
      return fmt::format("queue {} does not exist in namespace {}", fault.queue, fault.detail);
    case Kind::kClusterQueueMissing:
      return fmt::format("queue {} points to ClusterQueue {}, which does not exist", fault.queue, fault.detail);
    case Kind::kStopped:
      return fmt::format("queue {} is stopped", fault.queue);
    case Kind::kInactive:
      return fmt::format("queue {} is not active: {}", fault.queue, fault.detail);
    case Kind::kNoQuota:
      return fmt::format("{}; queue {} has no quota for it", needs(), fault.queue);
    case Kind::kTooSmall:
      return fmt::format("{}; queue {} has {} at most", needs(), fault.queue, format_quantity(fault.most));
    case Kind::kCohortTooSmall:
      break;
  }
  return fmt::format("{}; queue {} and its cohort have {} at most", needs(), fault.queue, format_quantity(fault.most));
}

std::string explain(const Wait& wait, const Queues& queues, std::string_view ns) {
  const auto* asked = std::get_if<wait::ForQuota>(&wait.why);
  const ClusterQueue* quota = queues.behind(ns, wait.queue);
  if (asked == nullptr || quota == nullptr || wait.need.empty()) return describe(wait);
  for (const auto& [resource, amount] : wait.need) {
    const Amount free = std::max<Amount>(0, amount_of(quota->nominal, resource) - amount_of(quota->used, resource));
    if (amount <= free) continue;
    return fmt::format("needs {} {}; queue {} has {} free", format_quantity(amount), resource, wait.queue,
                       free == 0 ? "none" : format_quantity(free));
  }
  // The sums have room, so the cause is one that only Kueue knows: a flavor, or the order of the queue.
  if (asked->kueue_says.empty()) return describe(wait);
  return fmt::format("{}; Kueue says: {}", describe(wait), asked->kueue_says);
}

}  // namespace gangway
