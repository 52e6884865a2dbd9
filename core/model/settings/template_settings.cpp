#include "core/model/settings/template_settings.h"

#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/model/settings/settings.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

// Kubernetes allows 256 KiB for all of an object's annotations.
constexpr std::size_t kLongestSettingsMark = std::size_t{32} << 10;

// A name that is not a valid key has a variable in it, and may turn out to be a setting's.
bool may_be_setting(std::string_view name) {
  return find_key(name.starts_with(kKeptPrefix) ? name.substr(kKeptPrefix.size()) : name) || !is_qualified_name(name);
}

}  // namespace

TemplateSettings::TemplateSettings(std::string_view mark) {
  if (!mark.empty()) mark_ = parser_.emplace().try_parse(mark);
}

// A run that is being submitted has no UID yet, and any mark on it is a copy of another run's.
TemplateSettings::TemplateSettings(JsonView run)
    : TemplateSettings(
          run["metadata"]["uid"].str().empty() ? "" : run["metadata"]["annotations"][mark::kTemplateSettings].str()) {}

TemplateSettings TemplateSettings::inherited_by(JsonView run) {
  return TemplateSettings(run["metadata"]["annotations"][mark::kTemplateSettings].str());
}

std::optional<JsonView> TemplateSettings::find(std::string_view title, std::string_view part) const {
  return mark_[title].is_object() ? std::optional(mark_[title][part]) : std::nullopt;
}

void TemplateSettingsWriter::add(const std::string& title, const std::string& part, JsonView metadata,
                                 bool all_labels) {
  Metadata kept;
  for (const std::string map : {"labels", "annotations"}) {
    for (const auto [name, value] : metadata[map].members()) {
      if (may_be_setting(name) || (all_labels && map == "labels")) kept[map].emplace(name, value.text());
    }
  }
  // What is left are other queues' annotations, which are read as our own.
  for (const auto& [key, value] : read_settings(metadata)) {
    const auto name = key_name(key);
    if (!metadata["labels"][name] && !metadata["annotations"][name])
      kept["annotations"].emplace(name, value.value_or(""));
  }
  auto& parts = objects_[title];
  if (!kept.empty()) parts.emplace(part, std::move(kept));
}

std::string TemplateSettingsWriter::text() const {
  std::string mark = objects_.empty() ? "" : to_text(objects_);
  return mark.size() > kLongestSettingsMark ? "" : mark;
}

}  // namespace gangway
