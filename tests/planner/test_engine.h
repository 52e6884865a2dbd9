// An engine for runs that a test builds by hand. The planner asks an engine only whether its steps outlive their run.
#pragma once

#include <nlohmann/json.hpp>

#include "model/engine.h"

namespace gangway::testing {

class TestEngine final : public Engine {
 public:
  explicit TestEngine(bool steps_outlive_run) : steps_outlive_run_(steps_outlive_run) {}

  [[nodiscard]] bool steps_outlive_run() const override { return steps_outlive_run_; }

  [[nodiscard]] std::span<const ApiKind> kinds() const override { return {}; }
  [[nodiscard]] std::span<const std::string_view> pod_selectors() const override { return {}; }
  [[nodiscard]] std::optional<Origin> origin_of(JsonView /*pod*/) const override { return {}; }
  [[nodiscard]] Run read_run(JsonView /*object*/, const Library& /*library*/) const override { return {}; }
  [[nodiscard]] std::vector<Mention> mentions(JsonView /*object*/) const override { return {}; }
  [[nodiscard]] bool has_variables(std::string_view /*text*/) const override { return false; }
  [[nodiscard]] nlohmann::json hold_patch(std::string_view /*kind*/, bool /*held*/) const override { return {}; }
  [[nodiscard]] bool can_run_again(const Template& /*step*/) const override { return true; }
  void explain_stop(const StatusWrite& /*write*/, JsonPatch& /*patch*/) const override {}

 private:
  bool steps_outlive_run_;
};

inline const TestEngine kPlainEngine(false);
inline const TestEngine kEngineWithOwnSteps(true);

}  // namespace gangway::testing
