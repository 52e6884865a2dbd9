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

void keep_past(const Run& copy, JsonView marks, const Site& site, const CacheReader& reader, json& annotations) {
  if (marks[mark::kUsage]) annotations[mark::kUsage] = marks[mark::kUsage].text();
  Ledger ledger = ledger_for_copy(marks[mark::kLedger].str());
  if (!copy.ended && !copy.stopping)
    note_newer_runs(copy, site, reader.briefly([&](const Cache& cache) { return cache.ended_runs(copy.ref.ns); }),
                    ledger);
  if (ledger != Ledger()) annotations[mark::kLedger] = write_ledger(ledger, kAnyRun);
}

// A resubmission in a namespace that is leaving would otherwise pass for a run that began under Gangway.
json without_marks(const Run& run, const Engine& engine) {
  json changes = run.hold == Hold::kOurs ? engine.hold_patch(run.ref.kind, false) : json::object();
  for (const auto key : mark::kWith<mark::kReleased>) changes["metadata"]["annotations"][key] = nullptr;
  changes["metadata"]["annotations"][mark::kUsage] = nullptr;
  changes["metadata"]["labels"][mark::kNewcomer] = nullptr;
  return changes;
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

// For a run whose hold was `before` this update: what to tell its author, if it must be held again.
std::optional<std::string> why_hold_again(const Run& run, Hold before, const CacheReader& reader) {
  const SiteCopy copy = reader.copy_site(run.ref.ns);
  const Site site = copy.site();
  // Whoever takes our mark off with the hold is the loop, or `gangway release`.
  const bool bypasses = before == Hold::kOurs && run.hold == Hold::kBypassed;
  const bool author_lets_go = before == Hold::kAuthors && run.hold == Hold::kNone;
  if (!site.is_on_for(&run) || (!bypasses && !author_lets_go) || run.ended || run.stopping || !run.can_hold)
    return std::nullopt;
  if (run.ledger.pause) return "this run is paused; continue it with `gangway resume`";

  const Budgets budgets = budgets_of(run, site, reader);
  // Only the leader knows who holds a key. It ends the hold again if this run does.
  const auto has_begun = [](const Node& node) { return node.progress != Progress::kNotStarted; };
  if (budgets.keys.contains(kRoot) && (bypasses || std::ranges::none_of(run.nodes, has_begun)))
    return "this run starts when it has its concurrency key; see `gangway status`";
  const auto lacks = [&](const Claim& claim) {
    return std::get<Budget>(claim.demand).scope == kRoot && reader.briefly([&](const Cache& cache) {
      const Workload* workload = cache.find_workload(run.ref.ns, claim.id);
      return workload == nullptr || !workload->admitted();
    });
  };
  if (std::ranges::any_of(budgets.claims, lacks)) return "this run starts when Kueue admits it; see `gangway status`";
  return std::nullopt;
}

}  // namespace

Verdict admit_run(const ReviewRequest& request, const Engine& engine, const CacheReader& reader) {
  const SiteCopy copy = reader.copy_site(request.ns);
  const Site site = copy.site();
  if (site.ns.mode != Mode::kOn && !site.ns.is_leaving) return {};
  const auto creator = [&](const Cache& cache) { return find_creator(request, cache).run; };
  if (site.ns.mode != Mode::kOn && !site.is_on_for(reader.briefly(creator).get())) {
    if (!first_submitted(request.object)) return {};
    return {patch_of(request.object, without_marks(engine.read_run(request.object, reader), engine))};
  }
  json changes = json::object();
  if (const auto owner = engine.former_owner(request.object)) {
    const auto whole =
        reader.briefly([&](const Cache& cache) { return cache.share_run(request.ns, owner->kind, owner->name); });
    const bool has_returned = whole && whole->original && whole->original == first_submitted(request.object);
    changes = engine.adoption_patch(has_returned ? whole.get() : nullptr);
    if (has_returned) return {patch_of(request.object, changes)};
  }
  Run run = engine.read_run(request.object, reader);
  run.ref.ns = request.ns;
  const auto original = run.original = original_of(request.object, engine, request.now);
  // What had finished must not run again.
  if (original && engine.forgets_ends() && (run.ended || is_final(run.receipt))) {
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
  if (original)
    keep_past(run, request.object["metadata"]["annotations"], site, reader, changes["metadata"]["annotations"]);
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
  if (request.operation != "CREATE") return {};
  const auto [configured, mode] = reader.briefly([&](const Cache& cache) {
    return std::pair(cache.config().tekton_default_timeout, cache.site(request.ns).ns.mode);
  });
  // In a namespace that is leaving, only what has Gangway's marks is still its own.
  if (mode == Mode::kOff && !first_submitted(request.object)) return {};
  return {engine.take_over_timeout(request.object, configured)};
}

Verdict keep_hold(const ReviewRequest& request, const Engine& engine, const CacheReader& reader) {
  json changes = undo_replacement(request, engine);
  JsonParser parser;
  JsonView whole = request.object;
  if (!changes.empty()) {
    json object = json::parse(request.object.dump());
    object.merge_patch(changes);
    whole = parser.parse(to_text(object));
  } else if (JsonPatch undo = undo_changed_marks(request); !undo.empty()) {
    return {std::move(undo)};
  }
  Verdict verdict;
  const Run run = engine.read_run(whole, reader);
  if (const auto why = why_hold_again(run, engine.read_run(request.old_object, reader).hold, reader)) {
    verdict.warnings = {*why};
    changes.merge_patch(hold(run, engine));
  }
  verdict.patch.merge(request.object, changes);
  return verdict;
}

}  // namespace gangway::webhooks
