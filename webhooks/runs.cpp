#include "webhooks/runs.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/claims/budgets.h"
#include "core/claims/key_scopes.h"
#include "core/model/stored/marks.h"
#include "core/model/stored/receipt.h"
#include "webhooks/copies.h"
#include "webhooks/maker.h"

namespace gangway::webhooks {
namespace {

using nlohmann::json;

json hold(const Run& run, const Engine& engine) {
  json changes = engine.hold_patch(run.ref.kind, true);
  changes["metadata"]["annotations"][mark::kHeld] = "true";
  return changes;
}

// An engine may write back the annotations that it read at the start of its pass, over those we have written since.
// And nobody may give a run a maker, since it would then need no slot, or another time of submission.
JsonPatch undo_changed_marks(const ReviewRequest& request) {
  JsonPatch patch;
  const unsigned guarded = request.field_manager.empty() ? mark::kFixed | mark::kKeptByLoop : mark::kFixed;
  for (const auto& [key, traits] : mark::kTable) {
    if ((traits & guarded) == 0) continue;
    const JsonView written = request.object["metadata"]["annotations"][key];
    const JsonView ours = request.old_object["metadata"]["annotations"][key];
    if (written && !ours) patch.remove(json_pointer({"metadata", "annotations", key}));
    if (written && ours && written.str() != ours.str())
      patch.add(json_pointer({"metadata", "annotations", key}), ours.str());
  }
  return patch;
}

JsonPatch patch_of(JsonView object, const json& changes) {
  JsonPatch patch;
  patch.merge(object, changes);
  return patch;
}

void keep_past(JsonView copy, json& annotations) {
  const JsonView marks = copy["metadata"]["annotations"];
  if (marks[mark::kUsage]) annotations[mark::kUsage] = marks[mark::kUsage].text();
  if (auto ledger = ledger_for_copy(marks[mark::kLedger].str()); !ledger.empty())
    annotations[mark::kLedger] = std::move(ledger);
}

Budgets budgets_of(const Run& run, const Site& site, const CacheReader& reader) {
  return find_budgets(run, site, reader.briefly([&](const Cache& cache) { return cache.lent_to(run); }));
}

// Another replica's clock may be a little ahead. One that is far ahead would put this stamp out of Run::submitted's
// bounds.
Time time_of_submission(const ReviewRequest& request, const CacheReader& reader) {
  const Time last = reader.briefly([](const Cache& cache) { return cache.last_submission(); });
  return std::clamp(last + Duration(1), request.now, request.now + std::chrono::seconds(10));
}

}  // namespace

Verdict admit_run(const ReviewRequest& request, const Engine& engine, const CacheReader& reader) {
  const SiteCopy copy = reader.copy_site(request.ns);
  const Site site = copy.site();
  if (site.ns.mode != Mode::kOn) return {};
  json changes = json::object();
  if (const auto owner = engine.former_owner(request.object)) {
    const auto whole =
        reader.briefly([&](const Cache& cache) { return cache.share_run(request.ns, owner->kind, owner->name); });
    changes = engine.adoption_patch(whole.get());
    if (whole) return {patch_of(request.object, changes)};
  }
  Run run = engine.read_run(request.object, reader);
  run.ref.ns = request.ns;
  const auto original = original_of(request.object, engine, request.now);
  // A restore that drops a run's status must not run again what had finished.
  if (original && is_final(run.receipt) && !run.ended && !engine.began_elsewhere(request.object)) {
    changes.update(engine.stop_patch(run.ref.kind, ExitHandlers::kSkip));
    run.stopping = true;
  }
  run.maker = maker_mark(request, reader, site);
  const Budgets budgets = budgets_of(run, site, reader);
  const bool has_key = !run.managed_elsewhere && has_run_key(run, budgets);
  const bool must_wait = (has_key || holds_whole_run(budgets)) && !run.ended && !run.stopping && !run.managed_elsewhere;
  if (must_wait && (run.hold != Hold::kAuthors || run.foreign_hold)) changes.merge_patch(hold(run, engine));
  // A resubmitted run comes with a copy of its original's annotations.
  for (const auto key : mark::kWith<mark::kNotCopied>) changes["metadata"]["annotations"][key] = nullptr;
  changes["metadata"]["annotations"][mark::kOriginal] = original ? json(format_micro_time(*original)) : json();
  if (original) keep_past(request.object, changes["metadata"]["annotations"]);
  changes["metadata"]["annotations"][mark::kName] = name_mark(request.object);
  changes["metadata"]["annotations"][mark::kMaker] = run.maker.empty() ? json() : json(run.maker);
  changes["metadata"]["annotations"][mark::kSubmitted] = format_micro_time(time_of_submission(request, reader));
  if (const auto user = request.user["username"].str(); !user.empty())
    changes["metadata"]["annotations"][mark::kSubmitter] = user;
  if (has_key || run.newcomer) changes["metadata"]["labels"][mark::kNewcomer] = has_key ? json("true") : json();
  const std::string kept = engine.template_settings(request.object, reader);
  changes["metadata"]["annotations"][mark::kTemplateSettings] = kept.empty() ? json() : json(kept);
  return {patch_of(request.object, changes)};
}

Verdict take_over_timeout(const ReviewRequest& request, const Engine& engine, const CacheReader& reader) {
  const auto configured = reader.briefly([](const Cache& cache) { return cache.config().tekton_default_timeout; });
  return {request.operation == "CREATE" ? engine.take_over_timeout(request.object, configured) : JsonPatch()};
}

Verdict keep_hold(const ReviewRequest& request, const Engine& engine, const CacheReader& reader) {
  const SiteCopy copy = reader.copy_site(request.ns);
  const Site site = copy.site();
  if (const json kept = undo_replacement(request, engine); !kept.empty()) return {patch_of(request.object, kept)};
  if (JsonPatch undo = undo_changed_marks(request); !undo.empty()) return {std::move(undo)};
  const Hold before = engine.read_run(request.old_object, reader).hold;
  const Run run = engine.read_run(request.object, reader);
  // Whoever takes our mark off with the hold is the loop, or `gangway release`.
  const bool bypasses = before == Hold::kOurs && run.hold == Hold::kBypassed;
  const bool author_lets_go = before == Hold::kAuthors && run.hold == Hold::kNone;
  if (!site.is_on_for(&run) || (!bypasses && !author_lets_go) || run.ended || run.stopping || !run.can_hold) return {};

  const auto lacks = [&](const Claim& claim) {
    return std::get<Budget>(claim.demand).scope == kRoot && reader.briefly([&](const Cache& cache) {
      const Workload* workload = cache.find_workload(request.ns, claim.id);
      return workload == nullptr || !workload->admitted();
    });
  };
  const Budgets budgets = budgets_of(run, site, reader);
  // Only the leader knows who holds a key. It ends the hold again if this run does.
  const auto has_begun = [](const Node& node) { return node.progress != Progress::kNotStarted; };
  const bool lacks_key = budgets.keys.contains(kRoot) && (bypasses || std::ranges::none_of(run.nodes, has_begun));
  if (!run.ledger.pause && !lacks_key && std::ranges::none_of(budgets.claims, lacks)) return {};
  const char* warning = lacks_key ? "this run starts when it has its concurrency key; see `gangway status`"
                                  : "this run starts when Kueue admits it; see `gangway status`";
  Verdict verdict{.warnings = {run.ledger.pause ? "this run is paused; continue it with `gangway resume`" : warning}};
  verdict.patch.merge(request.object, hold(run, engine));
  return verdict;
}

}  // namespace gangway::webhooks
