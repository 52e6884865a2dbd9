#include "engines/tekton/shape.h"

#include <initializer_list>

namespace gangway::tekton {
namespace {

// Zeros are kept: a request of zero stops the limit from standing in.
void lay_over(JsonView map, Resources& amounts) {
  for (const auto [name, value] : map.members()) amounts[std::string(name)] = parse_quantity(value.text()).value_or(0);
}

void add_amounts(Resources& sum, Resources amounts, std::int64_t times = 1) {
  std::erase_if(amounts, [](const auto& entry) { return entry.second == 0; });
  add(sum, amounts, times);
}

// Later `layers` win.
Resources merged_requests(std::initializer_list<JsonView> layers) {
  Resources amounts;
  for (const std::string_view bound : {"limits", "requests"}) {
    for (const JsonView layer : layers) lay_over(layer["computeResources"][bound], amounts);
  }
  return amounts;
}

JsonView named_like(JsonView container, JsonView list) {
  for (const JsonView each : list.items()) {
    if (each["name"].str() == container["name"].str()) return each;
  }
  return {};
}

// The task's requests are divided among its steps and rounded down. Its limits go to each step whole.
Resources share_of(JsonView resources, std::int64_t steps) {
  Resources shares;
  lay_over(resources[resources["requests"] ? "requests" : "limits"], shares);
  for (auto& [name, amount] : shares) {
    amount /= steps;
    if (name == "memory" || name == "ephemeral-storage") amount -= amount % kOne;
  }
  shares.merge(read_resources(resources["limits"]));
  return shares;
}

Resources step_requests(JsonView task, JsonView step, JsonView overrides) {
  return merged_requests({task["stepTemplate"], step, named_like(step, overrides["stepSpecs"])});
}

bool is_set_as_whole(JsonView overrides) {
  return overrides["computeResources"]["requests"] || overrides["computeResources"]["limits"];
}

}  // namespace

bool is_sum_of_steps(JsonView task, JsonView overrides) {
  int asking = 0;
  for (const JsonView step : task["steps"].items()) asking += step_requests(task, step, overrides).empty() ? 0 : 1;
  return asking > 1 && !is_set_as_whole(overrides);
}

Resources task_requests(JsonView task, JsonView overrides) {
  Resources sum;
  const auto steps = static_cast<std::int64_t>(task["steps"].size());
  if (steps > 0 && is_set_as_whole(overrides)) {
    add_amounts(sum, share_of(overrides["computeResources"], steps), steps);
  } else {
    for (const JsonView step : task["steps"].items()) add_amounts(sum, step_requests(task, step, overrides));
  }
  for (const JsonView sidecar : task["sidecars"].items()) {
    add_amounts(sum, merged_requests({sidecar, named_like(sidecar, overrides["sidecarSpecs"])}));
  }
  return sum;
}

}  // namespace gangway::tekton
