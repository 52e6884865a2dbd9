#include "cli/status/status.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "cli/follow.h"
#include "cli/json.h"
#include "cli/status/observed.h"
#include "core/coordinator/coordinator.h"
#include "core/coordinator/line/line.h"
#include "core/planner/decision.h"
#include "core/planner/ending.h"
#include "core/waits/annotation.h"
#include "core/waits/wording.h"

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLoopOverdue = 10s;

// With less to go on than the loop has, a caller takes the loop's word over its own plan.
std::vector<Wait> waits_to_show(const ClusterView& cluster, const Run& run, std::vector<Wait> own) {
  std::vector<Wait> written = read_waiting(run, own);
  // Who holds a key is only guessed, and a holder between two steps cannot be seen.
  const auto is_for_key = [](const Wait& wait) {
    const auto* line = std::get_if<wait::AsWritten>(&wait.why);
    return line != nullptr && line->is_for_key;
  };
  const bool misses_key =
      std::ranges::any_of(written, is_for_key) && std::ranges::count(own, Reason::kKey, reason_of) == 0;
  const auto with_key = std::ranges::find_if(written, is_for_key);
  for (Wait& wait : own) {
    auto* key = std::get_if<wait::ForKey>(&wait.why);
    if (key == nullptr || with_key == written.end() || with_key->subject != wait.subject) continue;
    if (const std::string& holder = std::get<wait::AsWritten>(with_key->why).holder;
        !holder.empty() && key->ahead != holder)
      wait.why = with_key->why;
  }
  // Only the loop hears that a write is refused.
  const auto is_refusal = [](const Wait& wait) {
    const auto* line = std::get_if<wait::AsWritten>(&wait.why);
    return line != nullptr && line->is_refusal;
  };
  if (cluster.knows_queues() && cluster.knows_settings() && !misses_key && std::ranges::none_of(written, is_refusal))
    return own;
  if (!written.empty()) return written;
  std::erase_if(
      own, [](const Wait& wait) { return reason_of(wait) != Reason::kPaused && reason_of(wait) != Reason::kMembers; });
  return own;
}

void note_end(const Run& run, RunStatus& status) {
  status.state = "Ended";
  if (!run.result) return;
  status.result = *run.result;
  const auto& cancellation = run.ledger.keys.cancelled;
  // A run can finish its work though it has lost its key.
  if (run.result->succeeded) {
    status.outcome = "Succeeded";
    return;
  }
  status.outcome = cancellation || run.stopping ? "Cancelled" : "Failed";
  if (cancellation) status.cancelled_by = cancellation->by;
}

std::vector<ChildJob> jobs_of(const ClusterView& cluster, const RunRef& run) {
  std::vector<ChildJob> found;
  for (const auto& [resource, jobs] : cluster.jobs) {
    for (const auto& [key, job] : jobs) {
      if (job.run_uid != run.uid) continue;
      found.push_back(job);
      if (const auto fault = cluster.cache.queues().fault(run.ns, job.queue); fault && cluster.knows_queues())
        found.back().why = wait::QueueCannotAdmit{*fault};
    }
  }
  return found;
}

std::vector<PlaceInLine> places_of(const ClusterView& cluster, const Run& run, const Plan& planned) {
  std::vector<PlaceInLine> places;
  if (!cluster.knows_queues()) {
    for (const auto& [queue, notice] : read_notices(run.notices)) places.push_back({queue, notice});
    return places;
  }
  for (const auto& [queue, standing] : planned.report.line.standings) {
    if (line::waiting_since(standing)) places.push_back({queue, standing.notice});
  }
  return places;
}

void add_uses(const ClusterView& cluster, const Snapshot& snapshot, const Plan& planned, RunStatus& status) {
  for (const auto* workloads : {&snapshot.workloads, &snapshot.jobs}) {
    for (const Workload* each : *workloads) {
      const auto* admission = cluster.cache.usage().of(status.workloads.emplace_back(each->ns + "/" + each->name));
      if (admission != nullptr) add(status.uses[admission->cluster_queue].held, admission->amounts);
      if (each->reserved || !each->open()) continue;
      auto& priority = status.uses[cluster.queue_name(each->ns, each->queue)].priority;
      priority = std::max(priority, std::optional(each->priority));
    }
  }
  for (const auto& [queue, standing] : planned.report.line.standings) {
    for (const line::Batch& batch : standing.batches)
      status.uses[queue].priority = std::max(status.uses[queue].priority, std::optional(batch.kind.priority));
  }
}

// Gives `coordinator` what the loop's has from the last plans of all runs, apart from the lines.
void report_all_runs(const ClusterView& cluster, Coordinator& coordinator, Time now) {
  const auto holds_lock = [](const Node& node) { return !node.held_locks.empty(); };
  std::vector<RunKey> runs = cluster.cache.run_keys();
  std::erase_if(runs, [&](const RunKey& key) {
    const Run* run = cluster.cache.find_run(key);
    return run == nullptr || run->ended ||
           (!may_have_budgets(*run, cluster.cache.site(run->ref.ns)) && std::ranges::none_of(run->nodes, holds_lock));
  });
  // A template contends for its key only once its run has its own, which takes a second pass.
  for (int pass = 0; pass < 2 && (pass == 0 || coordinator.keys_in_use() > 0); ++pass) {
    for (const RunKey& key : runs) {
      Snapshot snapshot = cluster.cache.snapshot(key);
      snapshot.shared = coordinator.view_of(key, snapshot.family.makers);
      RunReport report = plan(snapshot, now).report;
      report.line = {};
      coordinator.report(key, std::move(report), now);
    }
    // The Leases are in Gangway's namespace, which few may read.
    coordinator.guess_holders();
  }
}

// The loop cannot say this itself: whatever refuses the end of the hold refuses the annotation too.
std::optional<Wait> overdue_end_of_hold(const Snapshot& snapshot, const Plan& planned, Time now) {
  const auto* write = planned.actions.empty() ? nullptr : std::get_if<action::WriteRun>(&planned.actions.front());
  if (write == nullptr || write->held != false || snapshot.run->ended) return std::nullopt;
  std::optional<Time> admitted;
  for (const Workload* workload : snapshot.workloads) admitted = std::max(admitted, workload->admitted_at);
  if (!admitted || now < *admitted + kLoopOverdue) return std::nullopt;
  return Wait{wait::HoldNotEnded(), std::string(kTheRun), "", *admitted};
}

// Null unless the action lets a pod go on.
const action::Target* pod_that_awaits(const Action& each) {
  if (const auto* enqueue = std::get_if<action::Enqueue>(&each)) return &enqueue->pod;
  if (const auto* ungate = std::get_if<action::Ungate>(&each)) return &ungate->pod;
  if (const auto* exempt = std::get_if<action::Exempt>(&each)) return &exempt->pod;
  const auto* pay = std::get_if<action::Pay>(&each);
  return pay != nullptr ? &pay->pod : nullptr;
}

// Nor can the loop say that it is down. It acts within a moment of the last change to a run's pods and Workloads.
std::optional<Wait> overdue_start(const Snapshot& snapshot, const Plan& planned, Time now) {
  auto pods = static_cast<int>(std::ranges::count_if(planned.actions, pod_that_awaits));
  for (const auto& [name, standing] : planned.report.line.standings) {
    // The loop would have given a reason by now, and it leaves no queue empty while something waits in its line.
    const ClusterQueue& queue = snapshot.queues.cluster.at(name);
    const bool is_idle =
        queue.pending == 0 && queue.used.empty() && queue.cohort.empty() && !queue.stopped && queue.inactive.empty();
    if (!standing.sent.empty() || (!is_idle && !snapshot.run->waiting.empty())) continue;
    for (const line::Batch& batch : standing.batches) pods += static_cast<int>(batch.held.size());
  }
  Time last_change;
  for (const Pod* pod : snapshot.pods) last_change = std::max({last_change, pod->created, pod->ended_at});
  for (const Workload* workload : snapshot.workloads)
    last_change = std::max(last_change, workload->admitted_at.value_or(Time()));
  if (pods == 0 || now < last_change + kLoopOverdue) return std::nullopt;
  return Wait{wait::ForGangway(), std::string(kTheRun), "", last_change, pods};
}

// The loop says this only of a run that it holds, to spare a write to every other.
std::optional<Wait> wait_for_engine(const Snapshot& snapshot) {
  const Run& run = *snapshot.run;
  if (!snapshot.site.is_on_for(&run) || run.ended || run.managed_elsewhere || run.hold == Hold::kAuthors)
    return std::nullopt;
  if (!snapshot.pods.empty() || (run.noticed && run.ready)) return std::nullopt;
  return Wait{wait::RunNotReady{run[kRoot].awaited_lock.value_or(Lock()).name}, std::string(kTheRun), "", run.created};
}

// These two pass by themselves or are the author's wish, so the loop spends no write on them either.
std::vector<Wait> waits_within_engine(const Snapshot& snapshot) {
  const Run& run = *snapshot.run;
  std::vector<Wait> waits;
  if (run.ended || run.stopping || !snapshot.site.is_on_for(&run)) return waits;
  std::unordered_map<std::string_view, const Pod*> last_pods;
  for (const Pod* pod : snapshot.pods) last_pods[pod->origin.path] = pod;
  for (NodeId id = kRoot; id < run.size(); ++id) {
    const Node& node = run[id];
    const std::string subject = "step " + node.name;
    if (node.kind == Node::Kind::kWait && node.progress == Progress::kRunning)
      waits.push_back({wait::AtSuspendStep(), subject, "", node.wanted.value_or(run.created)});
    if (node.kind != Node::Kind::kStep || has_ended(node.progress)) continue;
    const auto past = std::find_if(run.ledger.attempts.rbegin(), run.ledger.attempts.rend(),
                                   [&](const PastAttempt& each) { return each.path == node.path; });
    if (const auto last = last_pods.find(node.path); last != last_pods.end()) {
      const Pod& pod = *last->second;
      const auto stop =
          pod.live() ? std::nullopt : stop_of(pod, step_policy(run, id, &pod, snapshot.site), pod.started);
      if (stop && stop->runs_again && (pod.end_hidden || !pod.ended()))
        waits.push_back({wait::BetweenAttempts{planner::naming_preemptor(snapshot, stop->message)}, subject, "",
                         std::max(pod.deleted_at, pod.ended_at), 1});
    } else if (past != run.ledger.attempts.rend()) {
      waits.push_back({wait::BetweenAttempts{past->message}, subject, "", past->ended, 1});
    }
  }
  return merge_waits(std::move(waits));
}

RunStatus status_of_run(const ClusterView& cluster, const Coordinator& coordinator, const RunKey& key, Time now) {
  Snapshot snapshot = cluster.cache.snapshot(key);
  snapshot.shared = coordinator.view_of(key, snapshot.family.makers);
  const Run& run = *snapshot.run;
  Plan planned = plan(snapshot, now);
  if (auto overdue = overdue_end_of_hold(snapshot, planned, now)) planned.waits.push_back(std::move(*overdue));
  const auto overdue_pods = cluster.knows_queues() ? overdue_start(snapshot, planned, now) : std::nullopt;
  RunStatus status{.ref = run.ref,
                   .created = run.created,
                   .gangs = std::move(planned.gangs),
                   .jobs = jobs_of(cluster, run.ref),
                   .places = places_of(cluster, run, planned)};
  add_uses(cluster, snapshot, planned, status);
  auto shown = waits_to_show(cluster, run, std::move(planned.waits));
  const auto is_in_line = [](const Wait& wait) { return std::holds_alternative<wait::ForQuota>(wait.why); };
  if (overdue_pods && std::ranges::all_of(shown, is_in_line) && (shown.empty() || run.hold != Hold::kOurs))
    shown = {*overdue_pods};
  if (auto engine = wait_for_engine(snapshot); engine && shown.empty()) shown.push_back(std::move(*engine));
  if (shown.empty()) shown = waits_within_engine(snapshot);
  for (const Wait& wait : shown) status.waits.push_back({wait, explain(wait, snapshot.queues, run.ref.ns)});
  std::erase_if(status.gangs, [](const GangStatus& gang) { return gang.waiting + gang.running + gang.failed == 0; });
  for (const Pod* pod : snapshot.pods) {
    status.running += pod->running() && !pod->hindrance ? 1 : 0;
    status.waiting += pod->waiting() || pod->hindrance ? 1 : 0;
  }
  const bool waits = status.waiting > 0 || !status.waits.empty() || run.hold == Hold::kOurs;
  status.state = waits && status.running == 0 ? "Waiting" : "Running";
  if (run.hold == Hold::kAuthors) status.state = "Suspended";
  if (snapshot.site.ns.mode == Mode::kObserve && !waits) status.state = "Observed";
  if (run.ledger.pause || snapshot.family.makers_pause) status.state = "Paused";
  if (run.ended) note_end(run, status);
  return status;
}

std::string show(const ClusterView& cluster, const Flags& flags, std::string_view wanted, Time shown_at) {
  const auto runs = status_of(cluster, wanted, wall_clock());
  if (flags.format == Format::kJson) return status_as_json(runs);
  return runs.empty() ? "" : status_as_text(runs, flags.all_namespaces, shown_at, Style::of_stdout());
}

// Until it is interrupted, or the named run has ended. Returns whether that has succeeded.
bool follow_status(Session& session, ClusterView& cluster, const Flags& flags) {
  const RunKey key = flags.run.empty() ? "" : cluster.find(flags.run);
  const auto is_deleted = [&] { return !key.empty() && cluster.cache.find_run(key) == nullptr; };
  follow(session, cluster, flags,
         {.show = [&](Time shown_at) { return is_deleted() ? "" : show(cluster, flags, flags.run, shown_at); },
          .empty = "No runs.\n",
          .is_over = [&] { return is_deleted() || (!key.empty() && cluster.cache.find_run(key)->ended); }});
  if (is_deleted()) complain("The run was deleted.");
  return !is_deleted() && cluster.cache.find_run(key)->result.value_or(RunResult()).succeeded;
}

std::string nothing_to_show(const ClusterView& cluster) {
  const auto ended = std::ranges::count_if(cluster.cache.run_keys(), [&](const RunKey& key) {
    const Run* run = cluster.cache.find_run(key);
    return run != nullptr && run->ended;
  });
  if (ended == 0) return fmt::format("No runs found{}.", cluster.in_namespace());
  return fmt::format("No runs are under way{}, and {} ended.", cluster.in_namespace(), counted(ended, "run"));
}

}  // namespace

std::vector<RunStatus> status_of(const ClusterView& cluster, std::string_view wanted, Time now) {
  Coordinator coordinator(cluster.cache.queues(), cluster.cache.usage());
  report_all_runs(cluster, coordinator, now);
  if (!wanted.empty()) return {status_of_run(cluster, coordinator, cluster.find(wanted), now)};
  std::vector<const Run*> under_way;
  for (const RunKey& key : cluster.cache.run_keys()) {
    if (const Run* run = cluster.cache.find_run(key); run != nullptr && !run->ended) under_way.push_back(run);
  }
  // The time of creation is in whole seconds, so it cannot order a burst of runs.
  std::ranges::sort(under_way, {}, [](const Run* run) { return std::tie(run->ref.ns, run->submitted, run->ref.name); });
  std::vector<RunStatus> runs;
  for (const Run* run : under_way) {
    RunStatus status = status_of_run(cluster, coordinator, run_key(run->ref), now);
    // What was held before a namespace opted out still counts.
    const Site site = cluster.cache.site(run->ref.ns);
    if (site.ns.mode != Mode::kOff || site.is_on_for(run) || status.waiting > 0 || !status.waits.empty())
      runs.push_back(std::move(status));
  }
  return runs;
}

RunStatus status_of_ended(const Run& run) {
  RunStatus status{.ref = run.ref, .created = run.created};
  note_end(run, status);
  return status;
}

int status_command(const Flags& flags) {
  if (flags.exit_status && (flags.run.empty() || !flags.watch))
    throw InputError("--exit-status is for the end of one run, so it needs RUN and --watch");
  Session session(flags);
  ClusterView cluster;
  view_cluster(session, flags, cluster);
  require_runs(cluster);
  view_jobs(session, flags, cluster);
  const bool opted_out = !cluster.ns.empty() && cluster.cache.site(cluster.ns).ns.mode == Mode::kOff;
  if (opted_out) {
    complain(
        fmt::format("Namespace {} lacks the label gangway.dev/enabled=true, so its runs are not queued. To opt in: {}",
                    cluster.ns, init_command_for(cluster.ns)));
  }
  if (flags.watch) return follow_status(session, cluster, flags) || !flags.exit_status ? 0 : 1;
  const auto observed = flags.run.empty() ? observe(session, cluster) : std::vector<Observation>();
  if (flags.format == Format::kJson) {
    auto all = status_as_data(status_of(cluster, flags.run, wall_clock()));
    if (!observed.empty()) all["observed"] = observations_as_data(observed);
    print(indented(all));
  } else if (const auto view = show(cluster, flags, flags.run, wall_clock()); !view.empty() || !observed.empty()) {
    print(view + observations_as_text(observed, Style::of_stdout()).substr(view.empty() ? 1 : 0));
  } else if (!opted_out) {
    complain(nothing_to_show(cluster));
  }
  return 0;
}

}  // namespace gangway::cli
