#include "core/model/stored/receipt.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "core/base/json_patch.h"

namespace gangway {
namespace {

// Anyone who may edit a run can write its receipt, so no figure in one may overflow a sum.
constexpr double kMostResourceSeconds = 1e30;
constexpr std::int64_t kMostCount = INT32_MAX;

ResourceSeconds read_amounts(JsonView map) {
  ResourceSeconds amounts;
  for (const auto [resource, value] : map.members()) {
    if (const double amount = read_amount(value); amount > 0) amounts.emplace(resource, amount);
  }
  return amounts;
}

Cost read_cost(JsonView stored) { return {read_amounts(stored["held"]), read_amounts(stored["lost"])}; }

}  // namespace

void add(ResourceSeconds& sum, const ResourceSeconds& more) {
  for (const auto& [resource, amount] : more) sum[resource] += amount;
}

void add(ResourceSeconds& sum, const Resources& amounts, Duration duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  for (const auto& [resource, amount] : amounts) {
    if (seconds > 0) sum[resource] += static_cast<double>(amount) / kOne * seconds;
  }
}

Cost& Cost::operator+=(const Cost& more) {
  add(held, more.held);
  add(lost, more.lost);
  return *this;
}

Cost Receipt::total() const {
  Cost sum;
  for (const auto& entry : costs) sum += entry.second;
  return sum;
}

nlohmann::json as_json(const ResourceSeconds& amounts) {
  auto map = nlohmann::json::object();
  for (const auto& [resource, amount] : amounts) {
    const double rounded = amount < 1000 ? std::round(amount * 1000) / 1000 : std::round(amount);
    const bool is_whole = rounded == std::round(rounded) && rounded < 1e18;
    map[resource] = is_whole ? nlohmann::json(static_cast<std::int64_t>(rounded)) : nlohmann::json(rounded);
  }
  return map;
}

double read_amount(JsonView value) {
  const double amount = std::strtod(value.text().c_str(), nullptr);
  return amount > 0 && amount < kMostResourceSeconds ? amount : 0;
}

std::optional<Receipt> read_receipt(std::string_view annotation) {
  if (annotation.empty()) return std::nullopt;
  JsonParser parser;
  const JsonView stored = parser.try_parse(annotation);
  if (!stored["held"].is_object()) return std::nullopt;
  const auto count = [&](const char* field) {
    return std::clamp<std::int64_t>(stored[field].integer().value_or(0), 0, kMostCount);
  };
  Receipt receipt{.waited = std::chrono::seconds(count("waited")),
                  .requeues = static_cast<int>(count("requeues")),
                  .partial = stored["partial"].is_true(),
                  .retried = stored["retried"].is_true()};
  for (const auto [queue, cost] : stored["byQueue"].members()) receipt.costs.emplace(queue, read_cost(cost));
  for (const JsonView queue : stored["queues"].items()) {
    if (receipt.costs.empty()) receipt.costs.emplace(queue.text(), read_cost(stored));
  }
  return receipt;
}

bool is_final(std::string_view annotation) {
  return !annotation.empty() && !read_receipt(annotation).value_or(Receipt()).retried;
}

std::string write_receipt(const Receipt& receipt) {
  using nlohmann::json;
  const auto cost_as_json = [](const Cost& cost) {
    return json{{"held", as_json(cost.held)}, {"lost", as_json(cost.lost)}};
  };
  json stored = cost_as_json(receipt.total());
  stored.update({{"version", 1},
                 {"queues", json::array()},
                 {"waited", std::chrono::round<std::chrono::seconds>(receipt.waited).count()},
                 {"requeues", receipt.requeues},
                 {"partial", receipt.partial}});
  if (receipt.retried) stored["retried"] = true;
  for (const auto& [queue, cost] : receipt.costs) {
    stored["queues"].push_back(queue);
    if (receipt.costs.size() > 1) stored["byQueue"][queue] = cost_as_json(cost);
  }
  return to_text(stored);
}

}  // namespace gangway
