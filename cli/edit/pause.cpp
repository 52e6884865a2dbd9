// `pause` and `resume` only write to the run's ledger. The loop does the rest.
#include "cli/edit/pause.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "cli/cluster_view.h"
#include "cli/run_edit.h"
#include "cli/terminal.h"
#include "core/claims/assign.h"
#include "core/model/stored/names.h"
#include "core/planner/view.h"

namespace gangway::cli {
namespace {

// False if `change` left the ledger as it was.
bool change_ledger(Session& session, const RunRef& run, const std::function<void(Ledger&)>& change) {
  return edit_run(session, run, [&](JsonView object) {
    const Ledger before = read_ledger(object["metadata"]["annotations"][mark::kLedger].str(), run.uid);
    Ledger after = before;
    change(after);
    nlohmann::json patch;
    if (after == before) return patch;
    const std::string text = write_ledger(after, run.uid);
    patch["metadata"]["annotations"][mark::kLedger] = text.empty() ? nlohmann::json() : nlohmann::json(text);
    return patch;
  });
}

std::string pause_run(Session& session, const Flags& flags, const Snapshot& snapshot) {
  const RunRef& run = snapshot.run->ref;
  require_opted_in(snapshot);
  if (const auto step = flags.now && !flags.force ? step_without_retry(snapshot) : std::nullopt) {
    throw InputError(fmt::format("--now would fail {}, which cannot run again; let it finish, or add --force", *step));
  }
  const bool changed = change_ledger(session, run, [&](Ledger& ledger) {
    if (!ledger.pause) ledger.pause = Pause{"someone ran `gangway pause`", wall_clock()};
    ledger.pause->stops_steps |= flags.now;
  });
  if (!changed) return "is already paused";
  return flags.now ? "paused; its running steps are being stopped" : "paused; its running steps finish first";
}

std::string resume_run(Session& session, const Flags& flags, const Snapshot& snapshot) {
  const bool changed = change_ledger(session, snapshot.run->ref, [](Ledger& ledger) { ledger.pause.reset(); });
  // Among many runs, its maker may be resumed next.
  if (snapshot.family.makers_pause && !flags.run.empty())
    return "stays paused with the run that started it; resume that one";
  return changed ? "resumed" : "is not paused";
}

// The API server evaluates the selector, so it means just what it does to kubectl.
std::optional<std::set<std::string>> selected_uids(Session& session, const Flags& flags, const ClusterView& cluster) {
  if (flags.selector.empty()) return std::nullopt;
  std::set<std::string> uids;
  for (const Source* source : cluster.served) {
    if (source->role != Source::Role::kRun) continue;
    const Objects runs =
        session.list(resource_of(source->api), {.ns = session.ns(), .labels = flags.selector, .metadata_only = true});
    if (!runs.failure.empty()) throw InputError(runs.failure);
    for (const JsonView run : runs.items) uids.insert(run["metadata"]["uid"].text());
  }
  return uids;
}

struct Verb {
  // Returns the outcome in words.
  std::string (*act)(Session&, const Flags&, const Snapshot&);
  // Which of many runs it is for.
  std::function<bool(const Snapshot&)> concerns;
  std::string_view none_found;
};

int act_on_runs(const Flags& flags, const Verb& verb) {
  Session session(flags);
  ClusterView cluster;
  view_cluster(session, flags, cluster);
  require_runs(cluster);
  if (!flags.run.empty()) {
    const Snapshot snapshot = cluster.cache.snapshot(cluster.find_live(flags.run));
    print_line(fmt::format("{} {}", title_of(snapshot.run->ref, false), verb.act(session, flags, snapshot)));
    return 0;
  }
  if (const auto why = cluster.unreadable.find(Source::Role::kRun); why != cluster.unreadable.end())
    complain("warning: some kinds of run are left out: " + why->second);
  bool found = false;
  bool failed = false;
  for (const RunKey& key : live_runs(cluster.cache, selected_uids(session, flags, cluster))) {
    const Snapshot snapshot = cluster.cache.snapshot(key);
    if (!verb.concerns(snapshot)) continue;
    found = true;
    const std::string title = title_of(snapshot.run->ref, flags.all_namespaces);
    try {
      print_line(fmt::format("{} {}", title, verb.act(session, flags, snapshot)));
    } catch (const RunGone&) {
      print_line(title + " is gone");
    } catch (const InputError& error) {
      complain(fmt::format("error: {}: {}", title, error.what()));
      failed = true;
    }
  }
  if (!found)
    complain(fmt::format("{}{}{}.", verb.none_found, session.ns().empty() ? "" : " in namespace ", session.ns()));
  return failed ? 1 : 0;
}

}  // namespace

std::vector<RunKey> live_runs(const Cache& cache, const std::optional<std::set<std::string>>& uids) {
  std::vector<RunKey> keys = cache.run_keys();
  std::erase_if(keys, [&](const RunKey& key) {
    const Run* run = cache.find_run(key);
    return run == nullptr || run->ended || (uids && !uids->contains(run->ref.uid));
  });
  std::ranges::sort(keys, {}, [&](const RunKey& key) {
    const RunRef& run = cache.find_run(key)->ref;
    return std::tie(run.ns, run.name, run.kind);
  });
  return keys;
}

std::optional<std::string> step_without_retry(const Snapshot& snapshot) {
  for (const Pod* pod : snapshot.pods) {
    // A waiting pod may be released before the loop sees the pause.
    if (!pod->live() || !pod->managed || pod->origin.helper) continue;
    const Claim claim = claim_for(*snapshot.run, *pod, snapshot.site);
    // A step that only waits for its job goes on waiting, and the job is stopped in its place.
    if (planner::is_launcher(claim)) continue;
    if (!would_run_again(*snapshot.run, steps_of(claim).front(), claim.policy, Cause::kPaused)) return claim.title;
  }
  return std::nullopt;
}

int pause_command(const Flags& flags) {
  // In a namespace that was asked for by name, not having opted in is an error.
  const auto concerns = [&](const Snapshot& each) { return !flags.all_namespaces || each.site.is_on_for(each.run); };
  return act_on_runs(flags, {pause_run, concerns, "No runs found"});
}

int resume_command(const Flags& flags) {
  const auto concerns = [](const Snapshot& each) { return each.run->ledger.pause.has_value(); };
  return act_on_runs(flags, {resume_run, concerns, "No paused runs found"});
}

}  // namespace gangway::cli
