// What a run asks for, against what the cluster has.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/advice/checks.h"
#include "core/claims/budget_terms.h"
#include "core/claims/budgets.h"
#include "core/claims/helper_nodes.h"
#include "core/waits/wording.h"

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
      if (!budget.is_reservation) check_slot_queue(budget);
    }
    check_reservations();
    check_helper_nodes();
  }

 private:
  void check_claim(const std::string& title, NodeId node, const Policy& policy, Key key, const Resources& need) {
    if (policy.problem) return;
    if (const auto& name = policy.priority_class;
        subject_.surroundings.complete && !name.empty() && !queues_.workload_priorities.contains(name)) {
      warn("priority-missing", subject_.path_of(Key::kPriorityClass, node),
           fmt::format("WorkloadPriorityClass {} does not exist", name), "create it, or name another");
    }
    // A template may leave the queue to its runs, and a cluster-wide one has no namespace to look in.
    if (!subject_.kind.namespaced || (!subject_.kind.is_run && policy.queue == Policy().queue)) return;
    if (!subject_.surroundings.complete && (queues_.local.empty() || queues_.cluster.empty())) return;
    check_queue(node, policy, key);
    if (const auto why = queues_.never_admits(ns_, policy.queue,
                                              counted(need, subject_.surroundings.site.config.uncounted_resources),
                                              subject_.surroundings.complete)) {
      warn("never-admitted", subject_.template_path(node), fmt::format("{} {}", title, describe(*why)),
           "ask for less, or use another queue");
    }
  }

  // A queue that is named may be about to be made or mended, so its run may wait. Any other run would wait for ever.
  void check_queue(NodeId node, const Policy& policy, Key key) {
    const auto report = [&](Severity severity, const char* code, std::string message, std::string fix) {
      // Where no field names the queue, every step would say the same.
      auto path = subject_.path_of(key, node);
      if (!path.ends_with(fmt::format("{}]", key_name(key)))) path = "metadata";
      found_.push_back({severity, code, std::move(path), std::move(message), std::move(fix)});
    };
    const auto fault = queues_.fault(ns_, policy.queue);
    const ClusterQueue* quota = queues_.behind(ns_, policy.queue);
    const bool is_named = policy.names_queue || key == Key::kSlotQueue;
    if (quota != nullptr && queues_.sends_elsewhere(*quota)) {
      report(Severity::kError, "multikueue", describe(QueueFault{QueueFault::Kind::kMultiKueue, policy.queue}),
             "queue the run elsewhere, and name this queue only on the jobs that its steps create");
    } else if (fault && fault->kind != QueueFault::Kind::kMissing) {
      report(Severity::kWarning, "queue-stopped", describe(*fault), "the run waits until an administrator mends that");
    } else if (fault && !is_named && !policy.undecided && subject_.surroundings.complete) {
      report(Severity::kError, "queue-missing", fmt::format("no setting names a queue, and {}", describe(*fault)),
             how_to_name_a_queue(key));
    } else if (fault) {
      report(Severity::kWarning, "queue-missing", describe(*fault), how_to_name_a_queue(key));
    }
  }

  [[nodiscard]] std::string how_to_name_a_queue(Key key) const {
    const auto names = queues_.local_names(ns_);
    if (names.empty())
      return fmt::format("create a LocalQueue, as `gangway init` does, and name it with {}", key_name(key));
    return fmt::format("set {} to one that exists: {}", key_name(key), fmt::join(names, ", "));
  }

  void check_scheduler(const GangOutline& gang) {
    const Placement placement = gang.policy.placement;
    if (!subject_.surroundings.complete || placement == Placement::kNone || queues_.schedulers.contains(placement))
      return;
    warn("scheduler-missing", subject_.path_of(Key::kPlacement, gang.members.front()),
         fmt::format("this cluster does not serve the API of the {} gang scheduler", placement_name(placement)),
         "install it, or remove the setting");
  }

  void check_reservations() {
    if (std::ranges::none_of(subject_.outline.budgets, &BudgetOutline::is_reservation)) return;
    const Site& site = subject_.surroundings.site;
    for (const Claim& claim : find_budgets(subject_.run, site).claims) {
      const auto& budget = std::get<Budget>(claim.demand);
      const auto why = budget.is_reservation() ? objection_to(subject_.run, claim, site) : std::nullopt;
      if (!why) continue;
      found_.push_back({Severity::kError, "cannot-reserve",
                        subject_.path_of(claim.policy.requests ? Key::kRequests : Key::kAdmit, budget.scope), why->what,
                        why->fix});
    }
  }

  void check_helper_nodes() {
    const Run& run = subject_.run;
    const auto step =
        std::ranges::find_if(run.distinct_steps(), [&](NodeId id) { return run[id].spec->follows_helper; });
    const auto is_for_run = [](const BudgetOutline& each) { return each.is_reservation && each.scope == kRoot; };
    const Workload to_be_reserved;
    const Workload* reservation = std::ranges::any_of(subject_.outline.budgets, is_for_run) ? &to_be_reserved : nullptr;
    if (step == run.distinct_steps().end() || nodes_for_helper(run, subject_.surroundings.site, reservation)) return;
    warn("assistant-flavor", subject_.template_path(*step),
         fmt::format(
             "task {} must share a node with Tekton's affinity assistant, which is scheduled before Kueue chooses "
             "among the queue's flavors",
             run[*step].name),
         "select one flavor's nodes in taskRunTemplate.podTemplate, use gangway.dev/admit: reserve, or set Tekton's "
         "coschedule to disabled");
  }

  // Whether steps that wait behind a slot, or a reservation, take their quota from there.
  bool pays_for_steps(const ClusterQueue* quota) {
    const auto [known, fresh] = pays_for_steps_.try_emplace(quota);
    if (!fresh) return known->second;
    const auto shares = [&](const Policy& policy) { return queues_.behind(ns_, policy.queue) == quota; };
    const auto is_step = [&](const Part& part) {
      return part.is_queued() && part.behind_slot && !part.reserved && shares(part.policy);
    };
    const auto is_reservation = [&](const BudgetOutline& each) { return each.is_reservation && shares(each.policy); };
    known->second = std::ranges::any_of(subject_.outline.parts, is_step) ||
                    std::ranges::any_of(subject_.outline.budgets, is_reservation);
    return known->second;
  }

  void check_slot_queue(const BudgetOutline& slots) {
    const ClusterQueue* quota = queues_.behind(ns_, slots.policy.queue);
    if (quota == nullptr) return;
    const bool shared = pays_for_steps(quota);
    const auto path = subject_.path_of(slots.policy.slots.empty() ? Key::kAdmit : Key::kSlots, slots.scope);
    const std::string& queue = slots.policy.queue;
    const std::string fix = "set gangway.dev/slot-queue to a queue with another ClusterQueue";
    if (shared && quota->strict_fifo) {
      found_.push_back(
          {Severity::kError, "slots-in-strict-fifo", path,
           fmt::format("queue {} is StrictFIFO, so a waiting slot would block the steps of the runs that hold one",
                       queue),
           fix});
    }
    if (shared && quota->counts_pods()) {
      warn("slots-count-as-pods", path,
           fmt::format("queue {} has quota for pods, and each slot takes one of those from the steps", queue), fix);
    }
    if (queues_.is_topology_aware(*quota))
      warn("never-admitted", path, fmt::format("queue {} is topology-aware, and no node has slots", queue), fix);
  }

  void warn(std::string code, std::string path, std::string message, std::string fix) {
    found_.push_back({Severity::kWarning, std::move(code), std::move(path), std::move(message), std::move(fix)});
  }

  const Subject& subject_;
  const Queues& queues_;
  const std::string& ns_;
  Findings& found_;
  std::map<const ClusterQueue*, bool> pays_for_steps_;
};

}  // namespace

void check_queues(const Subject& subject, Findings& found) { QueueCheck(subject, found).check(); }

}  // namespace gangway
