#include "core/model/run/engine.h"

#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/model/stored/names.h"

namespace gangway {

nlohmann::json Engine::adoption_patch(const Run* /*run*/) const { return nlohmann::json::object(); }

nlohmann::json Engine::end_patch(Time /*now*/) const { return nlohmann::json::object(); }

nlohmann::json Engine::message_patch(const std::string& /*message*/) const { return nlohmann::json::object(); }

std::string Engine::trim(JsonView object) const {
  std::string metadata;
  for (const auto [key, value] : object["metadata"].members()) {
    if (key != "managedFields")
      metadata += fmt::format("{}{}:{}", metadata.empty() ? "" : ",", to_text(key), value.dump());
  }
  return fmt::format(R"({{"apiVersion":{},"kind":{},"metadata":{{{}}},"spec":{},"status":{}}})",
                     object["apiVersion"].dump(), object["kind"].dump(), metadata, object["spec"].dump(),
                     object["status"].dump());
}

Work read_work(JsonView pod, const std::function<bool(std::string_view)>& is_work) {
  Work work;
  bool any_failed = false;
  bool unfinished = false;
  std::optional<Time> last_exit;
  for (const JsonView container : pod["status"]["containerStatuses"].items()) {
    if (!is_work(container["name"].str())) continue;
    const JsonView end = container["state"]["terminated"];
    unfinished |= !end;
    if (!end) continue;
    const bool has_succeeded = end["exitCode"].integer() == 0;
    work.successes += has_succeeded ? 1 : 0;
    any_failed |= !has_succeeded;
    last_exit = std::max(last_exit, parse_time(end["finishedAt"].str()));
  }
  if (!any_failed && (unfinished || work.successes == 0)) return work;
  work.state = any_failed ? Work::State::kFailed : Work::State::kSucceeded;
  work.goes_on = unfinished;
  if (!unfinished) work.ended = last_exit;
  return work;
}

nlohmann::json without_successes(JsonView pod, const std::function<bool(std::string_view)>& is_work) {
  auto statuses = nlohmann::json::array();
  for (const JsonView container : pod["status"]["containerStatuses"].items()) {
    nlohmann::json& status = statuses.emplace_back(nlohmann::json::parse(container.dump()));
    if (!is_work(container["name"].str()) || container["state"]["terminated"]["exitCode"].integer() != 0) continue;
    status["state"]["terminated"].merge_patch(
        {{"exitCode", kExitTerminated}, {"reason", "Error"}, {"message", nullptr}});
  }
  return statuses;
}

bool has_finalizer(JsonView object, std::string_view name) {
  for (const JsonView finalizer : object["metadata"]["finalizers"].items()) {
    if (finalizer.str() == name) return true;
  }
  return false;
}

std::optional<Origin> origin_of_stray(JsonView pod, RunRef run, const Engine& engine) {
  if (!pod["metadata"]["labels"][mark::kManaged] || pod["metadata"]["ownerReferences"].size() > 0) return std::nullopt;
  run.ns = pod["metadata"]["namespace"].text();
  return Origin{.run = shared(std::move(run)), .stray = true, .engine = &engine};
}

void keep_metadata(JsonView before, JsonView replacement, std::string_view prefix, nlohmann::json& changes) {
  const JsonView old = before["metadata"];
  const JsonView fresh = replacement["metadata"];
  if (old["finalizers"] && !fresh["finalizers"])
    changes["metadata"]["finalizers"] = nlohmann::json::parse(old["finalizers"].dump());
  for (const char* map : {"labels", "annotations"}) {
    for (const auto [key, value] : old[map].members()) {
      if (key.starts_with(prefix) && !fresh[map][key]) changes["metadata"][map][key] = value.text();
    }
  }
}

void read_provisioning(JsonView metadata, const Substitute& fill, Template& spec) {
  for (const auto [key, value] : metadata["annotations"].members()) {
    if (!key.starts_with("provreq.kueue.x-k8s.io/")) continue;
    if (auto filled = fill(value.text())) spec.provisioning.emplace(key, std::move(*filled));
  }
}

JsonView controller_of(JsonView object) {
  for (const JsonView owner : object["metadata"]["ownerReferences"].items()) {
    if (owner["controller"].is_true()) return owner;
  }
  return {};
}

}  // namespace gangway
