#include "cli/status.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;
using Reason = Wait::Reason;

// The lines that the loop wrote on the run, each with the times and counts of the same subject's wait in `own`.
std::vector<Wait> waits_as_written(const Run& run, const std::vector<Wait>& own) {
  std::vector<Wait> waits;
  std::istringstream lines(run.waiting);
  for (std::string line; std::getline(lines, line);) {
    const auto colon = line.find(": ");
    if (colon == std::string::npos) continue;
    const auto same = std::ranges::find(own, line.substr(0, colon), &Wait::subject);
    Wait& wait = waits.emplace_back(
        same != own.end() ? *same : Wait{Reason::kQuota, line.substr(0, colon), "", "", run.created});
    if (wait.why == line.substr(colon + 2)) continue;
    wait.why = line.substr(colon + 2);
    wait.need.clear();
    if (wait.reason == Reason::kBlocked && wait.why.starts_with("waiting for")) wait.reason = Reason::kQuota;
  }
  return waits;
}

RunStatus status_of_run(const Survey& survey, const RunKey& key, Time now) {
  const Snapshot snapshot = survey.inventory.snapshot(key);
  const Run& run = *snapshot.run;
  Plan planned = plan(snapshot, now);
  RunStatus status{
      .ref = run.ref, .created = run.created, .waits = std::move(planned.waits), .gangs = std::move(planned.gangs)};
  // With less to go on than the loop has, its word counts for more than ours.
  const bool informed =
      survey.knows_queues() && survey.knows_config && !survey.unreadable.contains(Source::Role::kNamespace);
  if (!informed && !run.waiting.empty()) {
    status.waits = waits_as_written(run, status.waits);
  } else if (!informed) {
    std::erase_if(status.waits,
                  [](const Wait& wait) { return wait.reason != Reason::kPaused && wait.reason != Reason::kMembers; });
  }
  for (Wait& wait : status.waits) wait.why = explain(wait, snapshot.queues, run.ref.ns);
  std::erase_if(status.gangs, [](const GangState& gang) { return gang.waiting + gang.running == 0; });
  for (const Pod* pod : snapshot.pods) {
    status.running += pod->running() ? 1 : 0;
    status.waiting += pod->waiting() ? 1 : 0;
  }
  for (const auto& [name, job] : survey.jobs) {
    if (job.run_uid != run.ref.uid) continue;
    ChildJob& shown = status.jobs.emplace_back(job);
    if (auto fault = snapshot.queues.fault(run.ref.ns, job.queue); survey.knows_queues() && !fault.empty())
      shown.why = std::move(fault);
  }
  const bool waits = status.waiting > 0 || !status.waits.empty() || run.hold == Hold::kOurs;
  status.state = waits && status.running == 0 ? "Waiting" : "Running";
  if (run.hold == Hold::kAuthors) status.state = "Suspended";
  if (snapshot.site.ns.mode == Mode::kObserve && !waits) status.state = "Observed";
  if (run.ledger.pause) status.state = "Paused";
  if (run.ended) status.state = "Ended";
  return status;
}

std::string show(const Survey& survey, const Flags& flags, std::string_view wanted, Time shown_at) {
  const auto runs = status_of(survey, wanted, wall_clock());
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
void follow(Session& session, Survey& survey, const Flags& flags) {
  const bool live = isatty(STDOUT_FILENO) == 1 && flags.format == Format::kText;
  const RunKey key = flags.run.empty() ? "" : survey.find(flags.run);
  for (std::string last = "nothing yet";; session.pass(live ? 500ms : 200ms)) {
    for (const RunKey& each : survey.inventory.run_keys()) survey.inventory.refresh(each);
    const Run* run = survey.inventory.find_run(key);
    if (!key.empty() && run == nullptr) return complain("The run was deleted.");
    const std::string fault = std::exchange(survey.watch_fault, "");
    if (live) {
      print(as_screen(show(survey, flags, flags.run, wall_clock()), fault));
    } else if (auto view = show(survey, flags, flags.run, Time()); view != last) {
      // Into a pipe, only changes are printed, and time passing is none.
      print(show(survey, flags, flags.run, wall_clock()) + (flags.format == Format::kText ? "\n" : ""));
      last = std::move(view);
    }
    if (!live && !fault.empty()) complain(fault);
    if (run != nullptr && run->ended) return;
  }
}

}  // namespace

std::string explain(const Wait& wait, const Queues& queues, std::string_view ns) {
  const ClusterQueue* quota = queues.behind(ns, wait.queue);
  if (quota == nullptr || wait.need.empty() || (wait.reason != Reason::kQuota && wait.reason != Reason::kSlot))
    return wait.why;
  for (const auto& [resource, amount] : wait.need) {
    const Amount free = std::max<Amount>(0, amount_of(quota->nominal, resource) - amount_of(quota->used, resource));
    if (amount <= free) continue;
    return fmt::format("needs {} {}; queue {} has {} free", format_quantity(amount), resource, wait.queue,
                       free == 0 ? "none" : format_quantity(free));
  }
  // The sums have room, so the cause is one that only Kueue knows: a flavor, or the order of the queue.
  return wait.queue_says.empty() ? wait.why : fmt::format("{}; Kueue says: {}", wait.why, wait.queue_says);
}

std::vector<RunStatus> status_of(const Survey& survey, std::string_view wanted, Time now) {
  if (!wanted.empty()) return {status_of_run(survey, survey.find(wanted), now)};
  std::vector<RunStatus> runs;
  for (const RunKey& key : survey.inventory.run_keys()) {
    const Run* run = survey.inventory.find_run(key);
    if (run == nullptr || run->ended) continue;
    RunStatus status = status_of_run(survey, key, now);
    // What was held before a namespace opted out still counts.
    if (survey.inventory.site(run->ref.ns).ns.mode != Mode::kOff || status.waiting > 0 || !status.waits.empty())
      runs.push_back(std::move(status));
  }
  std::ranges::sort(runs, {}, [](const RunStatus& run) { return std::tie(run.ref.ns, run.created, run.ref.name); });
  return runs;
}

int status_command(const Flags& flags) {
  // The watches write to it for as long as the session lasts.
  Survey survey;
  Session session(flags);
  take_survey(session, flags, survey);
  require_runs(survey);
  survey_jobs(session, flags, survey);
  if (!session.ns().empty() && survey.inventory.site(session.ns()).ns.mode == Mode::kOff)
    complain(fmt::format("Namespace {} has not opted in: it has no label gangway.dev/enabled.", session.ns()));
  if (flags.watch) {
    follow(session, survey, flags);
  } else if (const auto view = show(survey, flags, flags.run, wall_clock()); !view.empty()) {
    print(view);
  } else {
    complain(session.ns().empty() ? "No runs found." : fmt::format("No runs found in namespace {}.", session.ns()));
  }
  return 0;
}

}  // namespace gangway::cli
