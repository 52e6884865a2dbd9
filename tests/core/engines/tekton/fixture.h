// Reads Tekton objects, written as YAML, as the cache would.
#pragma once

#include <fmt/format.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/yaml.h"
#include "core/engines/tekton/tekton.h"

namespace gangway::tekton {

class Yaml {
 public:
  explicit Yaml(std::string_view text) : view_(parser_.parse(read_yaml(text).at(0).json)) {}
  JsonView operator*() const { return view_; }

 private:
  JsonParser parser_;
  JsonView view_;
};

class Shelf final : public Library {
 public:
  void put(std::string_view text) {
    const Yaml object(text);
    objects_[(*object)["kind"].text() + (*object)["metadata"]["name"].text()] = document(*object);
  }

  // A TaskRun of the PipelineRun "run". `more` has its other top-level fields.
  void put_part(std::string_view task, std::string_view name, std::string_view more, std::string_view labels = "") {
    const Yaml object(fmt::format(
        "{{kind: TaskRun, metadata: {{name: {}, ownerReferences: [{{apiVersion: tekton.dev/v1, kind: PipelineRun, "
        "uid: u, controller: true}}], labels: {{tekton.dev/pipelineRun: run, tekton.dev/pipelineRunUID: u, "
        "tekton.dev/pipelineTask: {}, {}}}}}, {}}}",
        name, task, labels, more));
    parts_[std::string(name)] = document(*object);
  }

  [[nodiscard]] Run read(std::string_view text) const { return engine().read_run(*Yaml(text), *this); }

  // `spec` and `status` are the insides of flow maps.
  [[nodiscard]] Run run(std::string_view spec, std::string_view status = "", std::string_view metadata = "") const {
    return read(
        fmt::format("{{apiVersion: tekton.dev/v1, kind: PipelineRun, metadata: {{name: run, uid: u, "
                    "creationTimestamp: '2026-01-01T00:00:00Z', {}}}, spec: {{{}}}, status: {{{}}}}}",
                    metadata, spec, status));
  }

  [[nodiscard]] Run tasks(std::string_view tasks, std::string_view status = "") const {
    return run(fmt::format("pipelineSpec: {{tasks: [{}]}}", tasks), status);
  }

  [[nodiscard]] Document find(std::string_view kind, std::string_view /*ns*/, std::string_view name) const override {
    const auto found = objects_.find(fmt::format("{}{}", kind, name));
    return found == objects_.end() ? nullptr : found->second;
  }

  [[nodiscard]] std::vector<Document> parts(const RunRef& /*run*/) const override {
    std::vector<Document> all;
    all.reserve(parts_.size());
    for (const auto& part : parts_) all.push_back(part.second);
    return all;
  }

 private:
  static Document document(JsonView object) { return std::make_shared<const std::string>(engine().trim(object)); }

  std::map<std::string, Document> objects_;
  std::map<std::string, Document> parts_;
};

inline const Node& at(const Run& run, const std::string& path) {
  return run.nodes.at(static_cast<std::size_t>(run.find(path)));
}

// "absent", "open", or the value.
inline std::string value_of(const Settings& settings, Key key) {
  const Setting* setting = settings.find(key);
  return setting == nullptr ? "absent" : setting->value.value_or("open");
}

}  // namespace gangway::tekton
