#include "webhooks/copies.h"

#include <nlohmann/json.hpp>

#include "core/model/stored/marks.h"

namespace gangway::webhooks {
namespace {

// The API server cuts a generateName to the first, and adds so many characters.
constexpr std::size_t kLongestPrefix = 58;
constexpr std::size_t kRandomCharacters = 5;

bool has_marked_name(JsonView metadata) {
  const auto name = metadata["name"].str();
  auto marked = metadata["annotations"][mark::kName].str();
  if (!marked.ends_with('*')) return !name.empty() && (marked.empty() || marked == name);
  marked.remove_suffix(1);
  return name.starts_with(marked) && name.size() == marked.size() + kRandomCharacters;
}

}  // namespace

std::string name_mark(JsonView run) {
  const JsonView metadata = run["metadata"];
  return metadata["name"].str().empty() ? metadata["generateName"].text().substr(0, kLongestPrefix) + '*'
                                        : metadata["name"].text();
}

std::optional<Time> original_of(JsonView run, const Engine& engine, Time now) {
  const JsonView marks = run["metadata"]["annotations"];
  const auto marked = parse_time((marks[mark::kOriginal] ? marks[mark::kOriginal] : marks[mark::kSubmitted]).str());
  const auto began = engine.began_elsewhere(run);
  if (!began && (!marked || !has_marked_name(run["metadata"]))) return std::nullopt;
  return std::min(now, marked ? *marked : began.value_or(now));
}

nlohmann::json undo_replacement(const ReviewRequest& request, const Engine& engine) {
  const JsonView before = request.old_object["metadata"];
  const JsonView after = request.object["metadata"];
  const bool drops_marks = before["annotations"][mark::kSubmitted] && !after["annotations"][mark::kSubmitted];
  if (!drops_marks || request.field_manager == mark::kFieldManager) return nlohmann::json::object();
  nlohmann::json changes = engine.kept_from(request.old_object, request.object);
  if (before["annotations"][mark::kHeld] && !changes.contains("/spec/status"_json_pointer))
    changes.merge_patch(engine.hold_patch(request.object["kind"].str(), true));
  for (const char* map : {"labels", "annotations"}) {
    for (const auto key : mark::kWith<mark::kOnRun>) {
      if (before[map][key]) changes["metadata"][map][key] = before[map][key].text();
    }
  }
  return changes;
}

}  // namespace gangway::webhooks
