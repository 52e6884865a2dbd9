#include "webhooks/copies.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/claims/budgets.h"
#include "core/coordinator/keys/lease.h"
#include "core/model/stored/marks.h"

namespace gangway::webhooks {
namespace {

// The API server cuts a generateName to the first, and adds so many characters.
constexpr std::size_t kLongestPrefix = 58;
constexpr std::size_t kRandomCharacters = 5;
constexpr std::string_view kRandomAlphabet = "bcdfghjklmnpqrstvwxz2456789";

constexpr std::string_view kSetAside = "gangway-restored";

bool has_marked_name(JsonView metadata) {
  const auto name = metadata["name"].str();
  auto marked = metadata["annotations"][mark::kName].str();
  if (!marked.ends_with('*')) return !name.empty() && (marked.empty() || marked == name);
  marked.remove_suffix(1);
  return name.starts_with(marked) && name.size() == marked.size() + kRandomCharacters &&
         name.find_first_not_of(kRandomAlphabet, marked.size()) == std::string_view::npos;
}

}  // namespace

std::string name_mark(JsonView run) {
  const JsonView metadata = run["metadata"];
  return metadata["name"].str().empty() ? metadata["generateName"].text().substr(0, kLongestPrefix) + '*'
                                        : metadata["name"].text();
}

std::optional<Time> first_submitted(JsonView object) {
  const JsonView marks = object["metadata"]["annotations"];
  return parse_time((marks[mark::kOriginal] ? marks[mark::kOriginal] : marks[mark::kSubmitted]).str());
}

std::optional<Time> original_of(JsonView run, const Engine& engine, Time now) {
  const auto marked = first_submitted(run);
  const auto began = engine.began_elsewhere(run);
  // A part of a run has that run's marks.
  const bool is_marked = marked && (has_marked_name(run["metadata"]) || engine.former_owner(run));
  if (engine.is_resubmission(run) || (!began && !is_marked)) return std::nullopt;
  return std::min(now, marked ? *marked : began.value_or(now));
}

void note_newer_runs(const Run& copy, const Site& site, std::span<const std::shared_ptr<const Run>> ended,
                     Ledger& ledger) {
  const auto key_of = [&](const Run& run) {
    const Budgets budgets = find_budgets(run, site);
    const auto key = budgets.keys.find(kRoot);
    const bool has_one = key != budgets.keys.end() && key->second.on_conflict != OnConflict::kSkip;
    return has_one ? keys::key_id(run.ref.ns, true, key->second.text) : keys::KeyId();
  };
  const keys::KeyId key = key_of(copy);
  if (key.empty()) return;
  for (const auto& run : ended) {
    const bool is_newer = run->original.value_or(run->submitted) > copy.original;
    if (is_newer && !run->ledger.keys.superseded.contains(key) && key_of(*run) == key)
      ledger.keys.superseded.emplace(key, run->ref.name);
  }
}

void set_aside(JsonView stray, const Engine& engine, JsonPatch& patch) {
  const std::string_view label = engine.pod_selectors().front();
  if (stray["metadata"]["labels"][label].str() == kSetAside) return;
  const auto name = fmt::format("{:.200}-{}", stray["metadata"]["name"].str(), kSetAside);
  patch.merge(stray, {{"metadata", {{"name", name}, {"labels", {{label, kSetAside}}}}}});
  // Argo finds a step's pod by an annotation too.
  for (const auto [key, value] : stray["metadata"]["annotations"].members()) {
    if (key.starts_with(label.substr(0, label.find('/')))) patch.remove(json_pointer({"metadata", "annotations", key}));
  }
}

nlohmann::json undo_replacement(const ReviewRequest& request, const Engine& engine) {
  const JsonView before = request.old_object["metadata"];
  const JsonView after = request.object["metadata"];
  const bool drops_marks = before["annotations"][mark::kSubmitted] && !after["annotations"][mark::kSubmitted];
  if (!drops_marks || request.field_manager == mark::kFieldManager) return nlohmann::json::object();
  nlohmann::json changes = engine.kept_from(request.old_object, request.object);
  // The field that holds a run may also cancel it.
  if (before["annotations"][mark::kHeld] && !request.object["spec"]["status"] &&
      !changes.contains("/spec/status"_json_pointer))
    changes.merge_patch(engine.hold_patch(request.object["kind"].str(), true));
  for (const auto key : mark::kWith<mark::kFixed>) changes["metadata"]["annotations"][key] = nullptr;
  for (const char* map : {"labels", "annotations"}) {
    for (const auto key : mark::kWith<mark::kOnRun>) {
      if (before[map][key]) changes["metadata"][map][key] = before[map][key].text();
    }
  }
  // `gangway move` writes these.
  for (const auto key : {key_name(Key::kQueue), key_name(Key::kPriorityClass)}) {
    if (before["labels"][key] && !after["labels"][key])
      changes["metadata"]["labels"][key] = before["labels"][key].text();
  }
  return changes;
}

}  // namespace gangway::webhooks
