#include "core/model/kubernetes/limit_range.h"

#include <algorithm>

namespace gangway {
namespace {

void narrow(LimitRange::Bounds& bounds, const LimitRange::Bounds& other) {
  raise(bounds.min, other.min);
  for (const auto& [name, amount] : other.max) {
    Amount& most = bounds.max.try_emplace(name, amount).first->second;
    most = std::min(most, amount);
  }
}

}  // namespace

bool LimitRange::Bounds::allow(const Resources& requests) const {
  return std::ranges::all_of(requests, [&](const auto& request) {
    const auto& [name, amount] = request;
    return amount >= amount_of(min, name) && (!max.contains(name) || amount <= amount_of(max, name));
  });
}

bool LimitRange::leaves_alone(const Resources& requests) const {
  return container.allow(requests) &&
         std::ranges::all_of(default_requests, [&](const auto& entry) { return requests.contains(entry.first); });
}

void LimitRange::merge(const LimitRange& other) {
  default_requests.insert(other.default_requests.begin(), other.default_requests.end());
  narrow(container, other.container);
  narrow(pod, other.pod);
}

LimitRange read_limit_range(JsonView object) {
  LimitRange all;
  for (const JsonView item : object["spec"]["limits"].items()) {
    const LimitRange::Bounds bounds{read_resources(item["min"]), read_resources(item["max"])};
    if (item["type"].str() == "Pod") all.merge({.pod = bounds});
    if (item["type"].str() != "Container") continue;
    // The API server fills in a missing default request from these, in this order. A file has not been through it.
    Resources defaults;
    for (const char* field : {"min", "max", "default", "defaultRequest"}) {
      for (const auto [name, value] : item[field].members())
        defaults[std::string(name)] = parse_quantity(value.text()).value_or(0);
    }
    std::erase_if(defaults, [](const auto& entry) { return entry.second == 0; });
    all.merge({.default_requests = std::move(defaults), .container = bounds});
  }
  return all;
}

}  // namespace gangway
