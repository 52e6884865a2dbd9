#include "core/waits/wording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

constexpr std::array<std::string_view, 13> kReasonNames{"Paused",  "Blocked",        "SizeUnknown", "Key",     "Slot",
                                                        "Quota",   "AdmissionCheck", "Scheduling",  "Backoff", "Room",
                                                        "Members", "Engine",         "Unknown"};

struct Wording {
  Reason reason;
  std::string text;
};

Reason reason_of_budget(bool is_slot) { return is_slot ? Reason::kSlot : Reason::kQuota; }

std::string advice_on(const wait::ForQuota& why) {
  if (why.held_back) return "; room is being kept for a gang or step that has waited longer than the starvation limit";
  if (!why.left_flavors.empty())
    return fmt::format("; not on flavor {}, where it has lost too many attempts", fmt::join(why.left_flavors, " or "));
  if (!why.slots_count_as_pods) return "";
  return fmt::format("; each slot takes one of that queue's pods, so give slots a {}", key_name(Key::kSlotQueue));
}

std::string key_words(const wait::ForKey& why, int most_positions) {
  auto text = fmt::format("waits for the concurrency key \"{}\"", printable(why.key, 120));
  if (!why.trouble.empty()) return fmt::format("{}, which Gangway cannot give out: {}", text, why.trouble);
  if (why.position == 0) return text;
  if (why.position > most_positions) return fmt::format("{}; more than {} wait ahead of it", text, most_positions - 1);
  if (why.holders == 0)
    return fmt::format("{}, for which run {} is first; place {} in line", text, why.ahead, why.position);
  const auto others = why.holders > 1 ? fmt::format(" and {} more", why.holders - 1) : "";
  return fmt::format("{}, held by run {}{}; place {} in line", text, why.ahead, others, why.position);
}

// One overload for each kind of wait.
struct Words {
  const Wait& whole;

  Wording operator()(const wait::Paused& why) const {
    return {Reason::kPaused, fmt::format("paused: {}; continue it with `gangway resume`", why.reason)};
  }

  Wording operator()(const wait::ForQuota& why) const {
    const auto need = whole.need.empty() ? "its turn" : describe(whole.need);
    return {reason_of_budget(why.is_slot),
            fmt::format("waiting for {} in queue {}{}", need, whole.queue, advice_on(why))};
  }
  Wording operator()(const wait::Unfit& why) const {
    return {Reason::kBlocked, fmt::format("queue {} cannot admit it; Kueue says: {}", whole.queue, why.kueue_says)};
  }
  Wording operator()(const wait::NoWorkload& /*why*/) const {
    return {Reason::kBlocked, "Kueue has made no Workload for it; see the pod's Events, and run `gangway doctor`"};
  }
  Wording operator()(const wait::StillGatedByKueue& /*why*/) const {
    return {
        Reason::kBlocked,
        fmt::format("is admitted to queue {}, but Kueue has not removed its own gate; see Kueue's log", whole.queue)};
  }

  Wording operator()(const wait::Hindered& why) const {
    if (why.kind == Hindrance::Kind::kContainer) return {Reason::kBlocked, why.detail};
    if (why.kind == Hindrance::Kind::kGate)
      return {Reason::kScheduling, "waits for the scheduling gate " + why.detail + ", which is not Gangway's"};
    return {Reason::kScheduling, "no node fits it; the scheduler says: " + why.detail};
  }
  Wording operator()(const wait::NotStarted& why) const {
    return {Reason::kUnknown, fmt::format("{}, and the cause is unknown; see the pod's Events",
                                          why.on_node ? "has a node, but has not started" : "has no node yet")};
  }

  Wording operator()(const wait::ForResourceQuota& why) const {
    return {Reason::kBlocked,
            fmt::format("its pod cannot be created: ResourceQuota {} allows {}, and gated pods count too",
                        why.refusal.quota, describe(why.refusal.limited))};
  }
  Wording operator()(const wait::RefusedInOutage& /*why*/) const {
    return {Reason::kBlocked,
            "its pod was refused while Gangway was not answering, and is made within a minute of Gangway's return"};
  }
  Wording operator()(const wait::ForGangway& /*why*/) const {
    return {
        Reason::kBlocked,
        "waits for Gangway, which is down or whose write is refused; see `gangway doctor` and the Event WriteFailed"};
  }
  Wording operator()(const wait::WriteRefused& why) const {
    return {Reason::kBlocked, "Gangway's write is refused: " + why.words};
  }
  Wording operator()(const wait::ForLock& why) const {
    const auto text = "waits for its engine's lock " + why.lock;
    return {Reason::kEngine,
            why.holder.empty() ? text : fmt::format("{}, which run {} holds while it waits too", text, why.holder)};
  }
  Wording operator()(const wait::GaveWay& /*why*/) const {
    return {Reason::kBackoff,
            "has given way to break a circle of waits, and asks again in a moment; see the Event GaveWay"};
  }
  Wording operator()(const wait::MadeWay& /*why*/) const {
    return {Reason::kBackoff, fmt::format("its pod is made later: {}", mark::kMakingWay)};
  }

  Wording operator()(const wait::ForAdmissionChecks& why) const {
    return {Reason::kAdmissionCheck,
            fmt::format("has quota in queue {}, and waits for admission check {}{}", whole.queue,
                        fmt::join(why.checks, ", "), why.is_for_nodes ? ": its nodes are on their way" : "")};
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

  Wording operator()(const wait::JobDeactivated& /*why*/) const {
    return {Reason::kBlocked, "was deactivated in Kueue; set spec.active to true on its Workload"};
  }
  Wording operator()(const wait::ForVictims& /*why*/) const {
    return {Reason::kQuota,
            fmt::format("has quota in queue {}, and waits for the pods that it preempted to stop", whole.queue)};
  }
  Wording operator()(const wait::RunEnding& /*why*/) const {
    return {Reason::kEngine, "the run is ending, and starts only its exit handlers"};
  }
  Wording operator()(const wait::HoldNotEnded& /*why*/) const {
    return {Reason::kBlocked,
            "is admitted, but still held: Gangway is down, or its write is refused; see the Event WriteFailed"};
  }
  Wording operator()(const wait::RunNotReady& why) const {
    if (!why.lock.empty()) return {Reason::kEngine, "the run waits for its engine's lock " + why.lock};
    return {Reason::kEngine, "the run is waiting for its engine, or for one of the engine's locks"};
  }
  Wording operator()(const wait::StepNotRecorded& why) const {
    return {Reason::kEngine,
            why.missing.empty() ? "its engine has not recorded it yet" : why.missing + " was not found"};
  }
  Wording operator()(const wait::MembersNotRecorded& /*why*/) const {
    return {Reason::kEngine, "its engine has not recorded its members yet"};
  }

  Wording operator()(const wait::BetweenAttempts& why) const {
    return {Reason::kEngine, "queues again once its engine has made a new pod. " + why.cause};
  }
  Wording operator()(const wait::AtSuspendStep& /*why*/) const {
    return {Reason::kEngine, "is a suspend step, which ends when it is resumed or its duration is over"};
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
  Wording operator()(const wait::LeavingFlavor& why) const {
    return {Reason::kRoom, fmt::format("the {} leaves flavor {}, and is renewed when its steps have stopped",
                                       why.reservation, why.flavor)};
  }
  Wording operator()(const wait::ForRoom& why) const {
    if (!why.too_large) return {Reason::kRoom, "waiting for room in the " + why.reservation};
    return {Reason::kRoom,
            fmt::format("larger than the {}, which is renewed when its running steps have ended", why.reservation)};
  }

  Wording operator()(const wait::ForKey& why) const {
    return {why.trouble.empty() ? Reason::kKey : Reason::kBlocked, key_words(why, kExactPositions)};
  }
  Wording operator()(const wait::AsWritten& why) const { return {why.reason, why.text}; }
};

}  // namespace

Reason reason_of(const Wait& wait) { return std::visit(Words{wait}, wait.why).reason; }

std::string describe(const Wait& wait) { return std::visit(Words{wait}, wait.why).text; }

std::string_view reason_name(Reason reason) { return kReasonNames.at(static_cast<std::size_t>(reason)); }

Reason find_reason(std::string_view name) {
  const auto index = std::ranges::find(kReasonNames, name) - kReasonNames.begin();
  return std::min(static_cast<Reason>(index), Reason::kUnknown);
}

bool needs_help(Reason reason) { return reason == Reason::kBlocked || reason == Reason::kSizeUnknown; }

std::string describe(const QueueFault& fault) {
  using Kind = QueueFault::Kind;
  const auto needs = [&] { return fmt::format("needs {} {}", describe_quantity(fault.need), fault.detail); };
  switch (fault.kind) {
    case Kind::kMissing:
      return fmt::format("queue {} does not exist in namespace {}", fault.queue, fault.detail);
    case Kind::kClusterQueueMissing:
      return fmt::format("queue {} points to ClusterQueue {}, which does not exist", fault.queue, fault.detail);
    case Kind::kClusterQueueDeleting:
      return fmt::format(
          "queue {} points to ClusterQueue {}, which is being deleted: it admits nothing more, and stays until all "
          "that "
          "it has admitted has ended, slots too; move or stop the run",
          fault.queue, fault.detail);
    case Kind::kStopped:
      return fmt::format("queue {} is stopped", fault.queue);
    case Kind::kMultiKueue:
      return fmt::format("queue {} sends its work to other clusters with MultiKueue, where no step can start",
                         fault.queue);
    case Kind::kInactive:
      return fmt::format("queue {} is not active: {}", fault.queue, fault.detail);
    case Kind::kNoQuota:
      return fmt::format("{}; queue {} has no quota for it", needs(), fault.queue);
    case Kind::kTooSmall:
      return fmt::format("{}; queue {} has {} at most", needs(), fault.queue, describe_quantity(fault.most));
    case Kind::kCohortTooSmall:
      break;
  }
  return fmt::format("{}; queue {} and its cohort have {} at most", needs(), fault.queue,
                     describe_quantity(fault.most));
}

bool is_about_quota(std::string_view explained, const Wait& wait) {
  const auto has = [&](const std::string& words) { return explained.find(words) != std::string_view::npos; };
  const bool has_figures = has(fmt::format("; queue {} has ", wait.queue)) && has(" free");
  return has_figures || explained.starts_with(describe(wait));
}

std::string describe(const Predecessor& predecessor, Time now) {
  return fmt::format("{}after {}, which has run for {}{}", predecessor.is_late ? "later than expected, " : "",
                     predecessor.run.empty() ? "a run of another namespace" : "run " + predecessor.run,
                     format_duration(std::max(Duration(0), now - predecessor.since)),
                     predecessor.is_one_of_several ? ", or after another" : "");
}

std::string describe(const std::optional<Notice>& notice, Time now) {
  if (!notice) return "no position yet";
  const auto position =
      fmt::format("position {}{}", notice->position > kExactPositions ? "about " : "", notice->position);
  if (notice->after) return fmt::format("{}; its next step starts {}", position, describe(*notice->after, now));
  if (!notice->start) return position + "; no expected start, as too little is known of how long the steps ahead take";
  const auto [earliest, latest] = *notice->start;
  if (latest <= now) return position + "; its next step is overdue, as steps ahead take longer than expected";
  if (earliest <= now)
    return fmt::format("{}; its next step should start within {}", position, format_duration(latest - now));
  return fmt::format("{}; its next step should start in {} to {}", position, format_duration(earliest - now),
                     format_duration(latest - now));
}

std::string explain(const Wait& wait, const Queues& queues, std::string_view ns) {
  if (const auto* key = std::get_if<wait::ForKey>(&wait.why)) return key_words(*key, INT32_MAX);
  const auto* asked = std::get_if<wait::ForQuota>(&wait.why);
  const ClusterQueue* quota = queues.behind(ns, wait.queue);
  if (asked == nullptr || quota == nullptr || wait.need.empty()) return describe(wait);
  for (const auto& [resource, amount] : wait.need) {
    const Amount free = std::max<Amount>(0, amount_of(quota->nominal, resource) - amount_of(quota->used, resource));
    // Kueue may ignore or rename a resource that the queue does not cover.
    if (amount <= free || !quota->most.contains(resource)) continue;
    return fmt::format("needs {} {}; queue {} has {} free{}", describe_quantity(amount), resource, wait.queue,
                       free == 0 ? "none" : describe_quantity(free), advice_on(*asked));
  }
  // The sums have room, so the cause is one that only Kueue knows: a flavor, or the order of the queue.
  if (asked->kueue_says.empty()) return describe(wait);
  return fmt::format("{}; Kueue says: {}", describe(wait), asked->kueue_says);
}

}  // namespace gangway
