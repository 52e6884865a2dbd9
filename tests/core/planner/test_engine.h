// An engine for runs that a test builds by hand. The planner asks an engine only the questions that come first here.
#pragma once

#include <nlohmann/json.hpp>

#include "core/model/run/engine.h"

namespace gangway::testing {

class TestEngine final : public Engine {
 public:
  explicit TestEngine(bool has_own_steps) : has_own_steps_(has_own_steps) {}

  [[nodiscard]] bool steps_outlive_run() const override { return has_own_steps_; }
  [[nodiscard]] bool fails_lost_pods() const override { return !has_own_steps_; }
  [[nodiscard]] bool believes_stopped_pods() const override { return !has_own_steps_; }

  [[nodiscard]] std::span<const ApiKind> kinds() const override { return {}; }
  [[nodiscard]] std::span<const std::string_view> pod_selectors() const override { return {}; }
  [[nodiscard]] std::optional<Origin> origin_of(JsonView /*pod*/) const override { return {}; }
  [[nodiscard]] Run read_run(JsonView /*object*/, const Library& /*library*/) const override { return {}; }
  [[nodiscard]] std::vector<Mention> mentions(JsonView /*object*/) const override { return {}; }
  [[nodiscard]] bool has_variables(std::string_view /*text*/) const override { return false; }
  [[nodiscard]] nlohmann::json hold_patch(std::string_view /*kind*/, bool /*held*/) const override { return {}; }
  [[nodiscard]] nlohmann::json stop_patch(std::string_view /*kind*/, ExitHandlers /*handlers*/) const override {
    return {};
  }
  [[nodiscard]] nlohmann::json kept_from(JsonView /*before*/, JsonView /*replacement*/) const override { return {}; }
  [[nodiscard]] nlohmann::json failed_status(JsonView /*stored*/, JsonView /*written*/, const Stop& /*stop*/,
                                             Time /*now*/) const override {
    return {};
  }

 private:
  bool has_own_steps_;
};

// These answer as Argo and as Tekton do.
inline const TestEngine kPlainEngine(false);
inline const TestEngine kEngineWithOwnSteps(true);

}  // namespace gangway::testing
