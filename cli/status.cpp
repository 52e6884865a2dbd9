#include "cli/status.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "status/annotation.h"
#include "status/wording.h"

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;

// With less to go on than the loop has, a caller takes the loop's word over its own plan.
std::vector<Wait> waits_to_show(const ClusterView& cluster, const Run& run, std::vector<Wait> own) {
  if (cluster.knows_queues() && cluster.knows_config && !cluster.unreadable.contains(Source::Role::kNamespace))
    return own;
  if (!run.waiting.empty()) return read_waiting(run.waiting, own, run.created);
  std::erase_if(
      own, [](const Wait& wait) { return reason_of(wait) != Reason::kPaused && reason_of(wait) != Reason::kMembers; });
  return own;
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

RunStatus status_of_run(const ClusterView& cluster, const RunKey& key, Time now) {
  const Snapshot snapshot = cluster.cache.snapshot(key);
  const Run& run = *snapshot.run;
  Plan planned = plan(snapshot, now);
  RunStatus status{
      .ref = run.ref, .created = run.created, .gangs = std::move(planned.gangs), .jobs = jobs_of(cluster, run.ref)};
  for (const Wait& wait : waits_to_show(cluster, run, std::move(planned.waits)))
    status.waits.push_back({wait, explain(wait, snapshot.queues, run.ref.ns)});
  std::erase_if(status.gangs, [](const GangStatus& gang) { return gang.waiting + gang.running == 0; });
  for (const Pod* pod : snapshot.pods) {
    status.running += pod->running() ? 1 : 0;
    status.waiting += pod->waiting() ? 1 : 0;
  }
  const bool waits = status.waiting > 0 || !status.waits.empty() || run.hold == Hold::kOurs;
  status.state = waits && status.running == 0 ? "Waiting" : "Running";
  if (run.hold == Hold::kAuthors) status.state = "Suspended";
  if (snapshot.site.ns.mode == Mode::kObserve && !waits) status.state = "Observed";
  if (run.ledger.pause) status.state = "Paused";
  if (run.ended) status.state = "Ended";
  return status;
}

std::string show(const ClusterView& cluster, const Flags& flags, std::string_view wanted, Time shown_at) {
  const auto runs = status_of(cluster, wanted, wall_clock());
  if (flags.format == Format::kJson) return status_as_json(runs);
  return runs.empty() ? "" : status_as_text(runs, flags.all_namespaces, shown_at, Style::of_stdout());
}

// Draws over the last view, and cuts what would scroll.
std::string as_screen(const std::string& view, const std::string& fault) {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  std::istringstream lines((fault.empty() ? "" : Style::of_stdout().paint(Tone::kBad, fault) + "\n") +
                           (view.empty() ? "No runs.\n" : view));
  // Long lines are cut by the terminal, and wrapping is switched back on afterwards.
  std::string screen = "\x1b[H\x1b[?7l";
  int row = 0;
  for (std::string line; std::getline(lines, line);) {
    const bool last = ++row == size.ws_row - 1;
    screen += "\x1b[2K" + (last && lines.peek() != EOF ? "..." : line) + "\n";
    if (last) break;
  }
  return screen + "\x1b[?7h\x1b[J";
}

// Until it is interrupted, or the named run has ended.
void follow(Session& session, ClusterView& cluster, const Flags& flags) {
  const bool live = isatty(STDOUT_FILENO) == 1 && flags.format == Format::kText;
  const RunKey key = flags.run.empty() ? "" : cluster.find(flags.run);
  for (std::string last = "nothing yet";; session.pass(live ? 500ms : 200ms)) {
    for (const RunKey& each : cluster.cache.run_keys()) cluster.cache.refresh(each);
    const Run* run = cluster.cache.find_run(key);
    if (!key.empty() && run == nullptr) return complain("The run was deleted.");
    const std::string fault = cluster.take_trouble();
    if (live) {
      print(as_screen(show(cluster, flags, flags.run, wall_clock()), fault));
    } else if (auto view = show(cluster, flags, flags.run, Time()); view != last) {
      // Into a pipe, only changes are printed, and time passing is none.
      print(show(cluster, flags, flags.run, wall_clock()) + (flags.format == Format::kText ? "\n" : ""));
      last = std::move(view);
    }
    if (!live && !fault.empty()) complain(fault);
    if (run != nullptr && run->ended) return;
  }
}

}  // namespace

std::vector<RunStatus> status_of(const ClusterView& cluster, std::string_view wanted, Time now) {
  if (!wanted.empty()) return {status_of_run(cluster, cluster.find(wanted), now)};
  std::vector<RunStatus> runs;
  for (const RunKey& key : cluster.cache.run_keys()) {
    const Run* run = cluster.cache.find_run(key);
    if (run == nullptr || run->ended) continue;
    RunStatus status = status_of_run(cluster, key, now);
    // What was held before a namespace opted out still counts.
    if (cluster.cache.site(run->ref.ns).ns.mode != Mode::kOff || status.waiting > 0 || !status.waits.empty())
      runs.push_back(std::move(status));
  }
  std::ranges::sort(runs, {}, [](const RunStatus& run) { return std::tie(run.ref.ns, run.created, run.ref.name); });
  return runs;
}

int status_command(const Flags& flags) {
  Session session(flags);
  ClusterView cluster;
  view_cluster(session, flags, cluster);
  require_runs(cluster);
  view_jobs(session, flags, cluster);
  if (!session.ns().empty() && cluster.cache.site(session.ns()).ns.mode == Mode::kOff)
    complain(fmt::format("Namespace {} has not opted in: it has no label gangway.dev/enabled.", session.ns()));
  if (flags.watch) {
    follow(session, cluster, flags);
  } else if (const auto view = show(cluster, flags, flags.run, wall_clock()); !view.empty()) {
    print(view);
  } else {
    complain(session.ns().empty() ? "No runs found." : fmt::format("No runs found in namespace {}.", session.ns()));
  }
  return 0;
}

}  // namespace gangway::cli
