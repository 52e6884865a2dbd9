// The settings that a run takes from other objects, or that its engine will write over, as they were when it was
// submitted. They are kept in mark::kTemplateSettings, so that editing or deleting such an object does not change the
// run.
//
// The mark maps an object's title, such as "WorkflowTemplate train", to its parts that have settings, and each part to
// its labels and annotations. The part "" is the object's own metadata.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/json_view.h"

namespace gangway {

class TemplateSettings {
 public:
  explicit TemplateSettings(JsonView run);
  // For a run that is being submitted: the mark of the run that it was made from.
  static TemplateSettings inherited_by(JsonView run);

  // The metadata that was kept, which is absent if the part had no settings. nullopt if the object was not kept.
  [[nodiscard]] std::optional<JsonView> find(std::string_view title, std::string_view part = "") const;

 private:
  explicit TemplateSettings(std::string_view mark);

  std::optional<JsonParser> parser_;
  JsonView mark_;
};

class TemplateSettingsWriter {
 public:
  // Keeps the settings in `metadata`. `all_labels` is for a step's, since rules may match any of them.
  void add(const std::string& title, const std::string& part, JsonView metadata, bool all_labels = false);
  // Empty if nothing was added, or if the mark would take too much of the room that a run has for annotations.
  [[nodiscard]] std::string text() const;

 private:
  using Map = std::map<std::string, std::string>;
  using Metadata = std::map<std::string, Map>;
  std::map<std::string, std::map<std::string, Metadata>> objects_;
};

}  // namespace gangway
