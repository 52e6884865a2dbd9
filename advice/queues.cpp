// What a run asks for, against what the cluster has.
#include <fmt/core.h>

#include <algorithm>

#include "advice/checks.h"
#include "status/wording.h"

namespace gangway {
namespace {

class QueueCheck {
 public:
  QueueCheck(const Subject& subject, Findings& found)
      : subject_(subject), queues_(subject.surroundings.queues), ns_(subject.run.ref.ns), found_(found) {}

  void check() {
    for (const Part& part : subject_.outline.parts) {
      if (part.admission == Part::Admission::kAlone && !part.reserved)
        check_claim("step " + subject_.run[part.node].name, part.node, part.policy, Key::kQueue, part.requests);
    }
    for (const GangOutline& gang : subject_.outline.gangs) {
      if (!gang.reserved) check_claim(gang.title, gang.members.front(), gang.policy, Key::kQueue, gang.need);
      check_scheduler(gang);
    }
    for (const BudgetOutline& budget : subject_.outline.budgets) {
      const bool own_queue = !budget.is_reservation && !budget.policy.slot_queue.empty();
      check_claim(budget.title, budget.scope, budget.policy, own_queue ? Key::kSlotQueue : Key::kQueue, budget.need);
      if (!budget.is_reservation) check_strict_fifo(budget);
    }
  }

 private:
  void check_claim(const std::string& title, NodeId node, const Policy& policy, Key key, const Resources& need) {
    if (!policy.problem.empty()) return;
    if (const auto& name = policy.priority_class;
        subject_.surroundings.complete && !name.empty() && !queues_.workload_priorities.contains(name)) {
      warn("priority-missing", subject_.path_of(Key::kPriorityClass, node),
           fmt::format("WorkloadPriorityClass {} does not exist", name), "create it, or name another");
    }
    // A template may leave the queue to its runs, and a cluster-wide one has no namespace to look in.
    if (!subject_.kind.namespaced || (!subject_.kind.is_run && policy.queue == Policy().queue)) return;
    if (!subject_.surroundings.complete && (queues_.local.empty() || queues_.cluster.empty())) return;
    if (const auto fault = queues_.fault(ns_, policy.queue)) {
      const bool exists = queues_.find_local(ns_, policy.queue) != nullptr;
      // Where no field names the queue, every step would say the same.
      auto path = subject_.path_of(key, node);
      warn(exists ? "queue-stopped" : "queue-missing",
           path.ends_with(fmt::format("{}]", key_name(key))) ? path : "metadata", describe(*fault),
           exists ? "the run waits until an administrator mends that"
                  : fmt::format("create the LocalQueue, or name another with {}", key_name(key)));
    }
    if (const auto why = queues_.never_admits(ns_, policy.queue, need, subject_.surroundings.complete)) {
      warn("never-admitted", subject_.template_path(node), fmt::format("{} {}", title, describe(*why)),
           "ask for less, or use another queue");
    }
  }

  void check_scheduler(const GangOutline& gang) {
    const Placement placement = gang.policy.placement;
    if (!subject_.surroundings.complete || placement == Placement::kNone || queues_.schedulers.contains(placement))
      return;
    warn("scheduler-missing", subject_.path_of(Key::kPlacement, gang.members.front()),
         fmt::format("this cluster does not serve the API of the {} gang scheduler", placement_name(placement)),
         "install it, or remove the setting");
  }

  void check_strict_fifo(const BudgetOutline& slots) {
    const ClusterQueue* quota = queues_.behind(ns_, slots.policy.queue);
    if (quota == nullptr || !quota->strict_fifo) return;
    const auto shares = [&](const Policy& policy) { return queues_.behind(ns_, policy.queue) == quota; };
    const auto& outline = subject_.outline;
    const bool shared =
        std::ranges::any_of(outline.parts,
                            [&](const Part& part) {
                              return part.is_queued() && part.behind_slot && !part.reserved && shares(part.policy);
                            }) ||
        std::ranges::any_of(outline.budgets,
                            [&](const BudgetOutline& each) { return each.is_reservation && shares(each.policy); });
    if (!shared) return;
    const Key key = slots.policy.slots.empty() ? Key::kAdmit : Key::kSlots;
    found_.push_back(
        {Severity::kError, "slots-in-strict-fifo", subject_.path_of(key, slots.scope),
         fmt::format("queue {} is StrictFIFO, so a waiting slot would block the steps of the runs that hold one",
                     slots.policy.queue),
         "set gangway.dev/slot-queue to a queue with another ClusterQueue"});
  }

  void warn(std::string code, std::string path, std::string message, std::string fix) {
    found_.push_back({Severity::kWarning, std::move(code), std::move(path), std::move(message), std::move(fix)});
  }

  const Subject& subject_;
  const Queues& queues_;
  const std::string& ns_;
  Findings& found_;
};

}  // namespace

void check_queues(const Subject& subject, Findings& found) { QueueCheck(subject, found).check(); }

}  // namespace gangway
