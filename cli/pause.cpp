// `pause` and `resume` only write to the run's ledger. The loop does the rest.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/json_patch.h"
#include "cli/cluster_view.h"
#include "cli/terminal.h"
#include "engines/engines.h"
#include "model/assign.h"
#include "model/names.h"

namespace gangway::cli {
namespace {

// False if `change` left the ledger as it was.
bool change_ledger(Session& session, const RunRef& run, const std::function<void(Ledger&)>& change) {
  const auto path = resource_of(find_kind(run.api_version, run.kind).value().api).object(run.ns, run.name);
  for (int tries = 1;; ++tries) {
    const auto current = session.send(kube::get(path));
    if (!current.ok()) throw InputError(current.message());
    const JsonView metadata = session.parse(current)["metadata"];
    if (metadata["uid"].str() != run.uid)
      throw InputError(fmt::format("{} has just been replaced by another run", run.name));
    const Ledger before = read_ledger(metadata["annotations"][mark::kLedger].str(), run.uid);
    Ledger after = before;
    change(after);
    if (after == before) return false;

    nlohmann::json patch;
    patch["metadata"]["resourceVersion"] = metadata["resourceVersion"].str();
    const std::string text = write_ledger(after, run.uid);
    patch["metadata"]["annotations"][mark::kLedger] = text.empty() ? nlohmann::json() : nlohmann::json(text);
    const auto response = session.send(kube::patch(path, kube::Patch::kMerge, to_text(patch)));
    if (response.ok()) return true;
    if (response.status != kube::kConflict || tries == kMostTries) throw InputError(response.message());
  }
}

void require_retries(const Snapshot& snapshot) {
  const Run& run = *snapshot.run;
  for (const Pod* pod : snapshot.pods) {
    // A waiting pod may be released before the loop sees the pause.
    if (!pod->live() || !pod->managed || pod->origin.helper) continue;
    const Claim claim = claim_for(run, *pod, snapshot.site);
    if (claim.policy.on_eviction == OnEviction::kRetry) continue;
    throw InputError(fmt::format(
        "--now would fail {}, which does not have gangway.dev/on-eviction: retry; let it finish, or add --force",
        claim.title));
  }
}

Snapshot find_live_run(Session& session, const Flags& flags, ClusterView& cluster) {
  view_cluster(session, flags, cluster);
  require_runs(cluster);
  Snapshot snapshot = cluster.cache.snapshot(cluster.find(flags.run));
  if (snapshot.run->ended) throw InputError(fmt::format("{} has ended", snapshot.run->ref.name));
  return snapshot;
}

void report(const RunRef& run, std::string_view outcome) {
  print(Style().paint(Tone::kPlain, fmt::format("{} {} {}", run.kind, run.name, outcome)) + "\n");
}

}  // namespace

int pause_command(const Flags& flags) {
  Session session(flags);
  ClusterView cluster;
  const Snapshot snapshot = find_live_run(session, flags, cluster);
  const RunRef& run = snapshot.run->ref;
  if (snapshot.site.ns.mode != Mode::kOn)
    throw InputError(
        fmt::format("Gangway holds nothing in namespace {}, which lacks the label gangway.dev/enabled=true", run.ns));
  if (flags.now && !flags.force) require_retries(snapshot);
  const bool changed = change_ledger(session, run, [&](Ledger& ledger) {
    if (!ledger.pause) ledger.pause = Pause{"someone ran `gangway pause`", wall_clock()};
    ledger.pause->stops_steps |= flags.now;
  });
  report(run, !changed    ? "is already paused"
              : flags.now ? "paused; its running steps are being stopped"
                          : "paused; its running steps finish first");
  return 0;
}

int resume_command(const Flags& flags) {
  Session session(flags);
  ClusterView cluster;
  const RunRef run = find_live_run(session, flags, cluster).run->ref;
  report(run, change_ledger(session, run, [](Ledger& ledger) { ledger.pause.reset(); }) ? "resumed" : "is not paused");
  return 0;
}

}  // namespace gangway::cli
