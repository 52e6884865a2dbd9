#include "webhooks/runs.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/budgets.h"
#include "model/names.h"

namespace gangway::webhooks {
namespace {

using nlohmann::json;

json hold(const Run& run, const Engine& engine) {
  json changes = engine.hold_patch(run.ref.kind, true);
  changes["metadata"]["annotations"][mark::kHeld] = "true";
  return changes;
}

// An engine may write back the annotations that it read at the start of its pass, over those we have written since.
JsonPatch undo_stale_marks(const Request& request) {
  JsonPatch patch;
  if (!request.field_manager.empty()) return patch;
  for (const auto key : {mark::kHeld, mark::kLedger, mark::kWaiting}) {
    const JsonView written = request.object["metadata"]["annotations"][key];
    const JsonView ours = request.old_object["metadata"]["annotations"][key];
    if (written && !ours) patch.remove(json_pointer({"metadata", "annotations", key}));
    if (written && ours && written.str() != ours.str())
      patch.add(json_pointer({"metadata", "annotations", key}), ours.str());
  }
  return patch;
}

}  // namespace

Verdict admit_run(const Request& request, const Engine& engine, const Cache& cache) {
  const Site site = cache.site(request.ns);
  if (site.ns.mode != Mode::kOn) return {};
  const Run run = engine.read_run(request.object, cache);
  const bool must_wait = holds_whole_run(find_budgets(run, site)) && !run.ended && !run.stopping;
  json changes = must_wait && (run.hold != Hold::kAuthors || run.foreign_hold) ? hold(run, engine) : json::object();
  // A resubmitted run comes with a copy of its original's annotations.
  changes["metadata"]["annotations"][mark::kLedger] = nullptr;
  changes["metadata"]["annotations"][mark::kWaiting] = nullptr;
  Verdict verdict;
  verdict.patch.merge(request.object, changes);
  engine.keep_settings(request.object, verdict.patch);
  return verdict;
}

Verdict keep_hold(const Request& request, const Engine& engine, const Cache& cache) {
  const Site site = cache.site(request.ns);
  if (JsonPatch undo = undo_stale_marks(request); !undo.empty()) return {std::move(undo)};
  const Hold before = engine.read_run(request.old_object, cache).hold;
  const Run run = engine.read_run(request.object, cache);
  // Whoever takes our mark off with the hold is the loop, or `gangway release`.
  const bool bypasses = before == Hold::kOurs && run.hold == Hold::kBypassed;
  const bool author_lets_go = before == Hold::kAuthors && run.hold == Hold::kNone;
  if (site.ns.mode != Mode::kOn || (!bypasses && !author_lets_go) || run.ended || run.stopping || !run.can_hold)
    return {};

  const auto lacks = [&](const Claim& claim) {
    const Workload* workload = cache.find_workload(request.ns, claim.id);
    return std::get<Budget>(claim.demand).scope == kRoot && (workload == nullptr || !workload->admitted());
  };
  if (!run.ledger.pause && std::ranges::none_of(find_budgets(run, site).claims, lacks)) return {};
  Verdict verdict{.warnings = {run.ledger.pause ? "this run is paused; continue it with `gangway resume`"
                                                : "this run starts when Kueue admits it; see `gangway status`"}};
  verdict.patch.merge(request.object, hold(run, engine));
  return verdict;
}

}  // namespace gangway::webhooks
