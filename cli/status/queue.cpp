#include "cli/status/queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "cli/follow.h"
#include "cli/json.h"
#include "cli/status/status.h"
#include "core/base/json_view.h"
#include "core/objects/kueue_keys.h"
#include "core/waits/wording.h"

namespace gangway::cli {
namespace {

class QueueSurvey {
 public:
  QueueSurvey(const ClusterView& cluster, const std::string& ns) : cluster_(cluster), sees_all_(ns.empty()) {
    const Queues& queues = cluster.cache.queues();
    for (const auto& [key, local] : queues.local) named(local.cluster_queue).local_queues.push_back(key);
    for (const auto& [name, queue] : queues.cluster) {
      if (sees_all_ || found_.contains(name)) add_quota(named(name), queue);
    }
  }

  void add_run(const RunStatus& run) {
    const Occupant who{run.ref.ns, run.ref.kind, run.ref.name, true};
    ours_.insert(run.workloads.begin(), run.workloads.end());
    for (const auto& [queue, use] : run.uses) {
      if (!use.held.empty()) named(queue).holders.push_back({who, without_flavors(use.held)});
    }
    std::map<std::string, QueueWaiter> waiters;
    for (const auto& [wait, message] : run.waits) {
      const Reason reason = reason_of(wait);
      const bool is_stopped = std::holds_alternative<wait::QueueCannotAdmit>(wait.why);
      if (wait.queue.empty() || (reason != Reason::kQuota && reason != Reason::kSlot && !is_stopped)) continue;
      const QueueWaiter first{.who = who, .since = wait.since, .reason = fmt::format("{}: {}", wait.subject, message)};
      QueueWaiter& waiter = waiters.try_emplace(cluster_.queue_name(run.ref.ns, wait.queue), first).first->second;
      waiter.since = std::min(waiter.since, wait.since);
      waiter.pods += wait.pods;
    }
    for (auto& [queue, waiter] : waiters) {
      if (const auto use = run.uses.find(queue); use != run.uses.end()) waiter.priority = use->second.priority;
      if (const auto place = std::ranges::find(run.places, queue, &PlaceInLine::cluster_queue);
          place != run.places.end())
        waiter.notice = place->notice;
      named(queue).waiters.push_back(std::move(waiter));
    }
  }

  // Call after the last add_run.
  void add_other_workloads() {
    for (const std::string& key : cluster_.cache.keys(*find_source(kueue::kGroup, "Workload"))) {
      const Workload* workload = cluster_.cache.find_workload(namespace_of(key), key.substr(key.find('/') + 1));
      if (workload == nullptr || ours_.contains(key)) continue;
      const Occupant who{workload->ns, "Workload", workload->name};
      if (const auto* admission = cluster_.cache.usage().of(key)) {
        named(admission->cluster_queue).holders.push_back({who, without_flavors(admission->amounts)});
      } else if (workload->open() && !workload->eviction && workload->role == Workload::Role::kPods) {
        int pods = 0;
        for (const AdmittedSet& set : workload->sets) pods += set.set.count;
        named(cluster_.queue_name(workload->ns, workload->queue))
            .waiters.push_back(
                {who, workload->priority, workload->created, pods, "needs " + describe(workload->total())});
      }
    }
  }

  std::vector<QueueStatus> finish() && {
    std::vector<QueueStatus> all;
    for (auto& [name, queue] : found_) {
      std::ranges::sort(queue.holders, {}, [](const QueueHolder& each) {
        return std::tuple(!each.who.is_run, each.who.ns, each.who.name);
      });
      order_waiters(queue);
      // Kueue's sums come a moment after its Workloads, so they are not compared where all of those are seen.
      for (const QuotaUse& each :
           sees_all_ && !cluster_.unreadable.contains(Source::Role::kWorkload) ? std::vector<QuotaUse>() : queue.quota)
        add(queue.held_elsewhere, {{each.resource, each.used}}, each.used > 0 ? 1 : 0);
      for (const QueueHolder& each : queue.holders) queue.held_elsewhere = excess(queue.held_elsewhere, each.held);
      all.push_back(std::move(queue));
    }
    return all;
  }

 private:
  QueueStatus& named(const std::string& name) { return found_.try_emplace(name, QueueStatus{name}).first->second; }

  static void add_quota(QueueStatus& status, const ClusterQueue& queue) {
    status.cohort = queue.cohort;
    status.terms = queue.line;
    status.fault = queue.stopped ? "it is stopped" : queue.inactive;
    for (const ResourceGroup& group : queue.groups) {
      for (const auto& [flavor, resources] : group.flavors) {
        for (const auto& entry : resources) {
          const std::string name = flavored(flavor, entry.first);
          status.quota.push_back(
              {flavor, entry.first, amount_of(queue.by_flavor, name), amount_of(queue.used_by_flavor, name)});
        }
      }
    }
  }

  // Until the leader has written a position, `step` tells it: by priority, and then by age.
  void order_waiters(QueueStatus& queue) const {
    std::ranges::sort(queue.waiters, {}, [](const QueueWaiter& each) {
      return std::tuple(-std::int64_t{each.priority.value_or(0)}, each.notice ? each.notice->position : INT32_MAX,
                        each.since, each.who.name);
    });
    const auto known = cluster_.cache.queues().cluster.find(queue.name);
    const auto is_further_back = [&](const QueueWaiter& each) {
      return each.notice && each.notice->position > std::ssize(queue.waiters);
    };
    const bool sees_whole_line = sees_all_ || (known != cluster_.cache.queues().cluster.end() &&
                                               known->second.pending <= pending_here(queue.name) &&
                                               std::ranges::none_of(queue.waiters, is_further_back));
    const bool is_by_age = queue.terms.order == Order::kStep && !queue.terms.starvation_limit;
    int position = 0;
    for (QueueWaiter& each : queue.waiters) {
      ++position;
      if (each.notice) each.position = each.notice->position;
      if (is_by_age && sees_whole_line) each.position = position;
    }
  }

  [[nodiscard]] int pending_here(const std::string& queue) const {
    return static_cast<int>(std::ranges::count_if(
        cluster_.cache.keys(*find_source(kueue::kGroup, "Workload")), [&](const std::string& key) {
          const Workload* each = cluster_.cache.find_workload(namespace_of(key), key.substr(key.find('/') + 1));
          return each != nullptr && each->open() && !each->reserved &&
                 cluster_.queue_name(each->ns, each->queue) == queue;
        }));
  }

  const ClusterView& cluster_;
  bool sees_all_;
  std::map<std::string, QueueStatus> found_;
  std::unordered_set<std::string> ours_;
};

std::vector<QueueStatus> chosen_queues(const ClusterView& cluster, const std::string& ns, const std::string& wanted) {
  auto queues = queues_of(cluster, status_of(cluster, "", wall_clock()), ns);
  const auto is_wanted = [&](const std::string& name) { return name == wanted || name.ends_with("/" + wanted); };
  std::erase_if(queues, [&](const QueueStatus& each) {
    return !wanted.empty() && !is_wanted(each.name) && std::ranges::none_of(each.local_queues, is_wanted);
  });
  return queues;
}

}  // namespace

std::vector<QueueStatus> queues_of(const ClusterView& cluster, std::span<const RunStatus> runs, const std::string& ns) {
  QueueSurvey survey(cluster, ns);
  for (const RunStatus& run : runs) survey.add_run(run);
  survey.add_other_workloads();
  return std::move(survey).finish();
}

std::vector<std::string> gaps_in_queues(const ClusterView& cluster) {
  using Role = Source::Role;
  std::vector<std::string> gaps;
  for (const auto& [role, missing] : {std::pair(Role::kClusterQueue, "ClusterQueues, so quota is not shown"),
                                      {Role::kLocalQueue, "LocalQueues, so their ClusterQueues are not known"},
                                      {Role::kWorkload, "Workloads, so holders are not shown"},
                                      {Role::kRun, "some runs"},
                                      {Role::kPod, "pods"}}) {
    if (const auto why = cluster.unreadable.find(role); why != cluster.unreadable.end())
      gaps.push_back(fmt::format("Could not read {}: {}", missing, why->second));
  }
  return gaps;
}

int queue_command(const Flags& flags) {
  Session session(flags);
  ClusterView cluster;
  view_cluster(session, flags, cluster);
  require_runs(cluster);
  const auto gaps = gaps_in_queues(cluster);
  if (flags.format == Format::kText) std::ranges::for_each(gaps, complain);
  const auto show = [&](Time shown_at) {
    const auto queues = chosen_queues(cluster, session.ns(), flags.queue);
    if (queues.empty() && !flags.queue.empty() && !flags.watch && cluster.knows_queues())
      throw InputError(fmt::format("queue \"{}\" not found", flags.queue));
    return flags.format == Format::kJson ? indented(queues_as_data(queues, gaps))
                                         : queues_as_text(queues, shown_at, Style::of_stdout());
  };
  if (flags.watch) {
    follow(session, cluster, flags, {show, "No queues.\n"});
  } else if (const std::string view = show(wall_clock()); !view.empty()) {
    print(view);
  } else {
    complain(session.ns().empty() ? "No queues found." : fmt::format("No queues found in namespace {}.", session.ns()));
  }
  return 0;
}

}  // namespace gangway::cli
