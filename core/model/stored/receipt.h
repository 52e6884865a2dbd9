// What a run has cost, as the annotation mark::kUsage has it.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/time.h"
#include "core/model/kubernetes/resources.h"

namespace gangway {

// By resource: its base unit, such as a CPU or a byte, times seconds.
using ResourceSeconds = std::map<std::string, double, std::less<>>;

void add(ResourceSeconds& sum, const ResourceSeconds& more);
void add(ResourceSeconds& sum, const Resources& amounts, Duration duration);

struct Cost {
  ResourceSeconds held;
  // The part of that which attempts had held that were then disrupted.
  ResourceSeconds lost;

  Cost& operator+=(const Cost& more);
  bool operator==(const Cost&) const = default;
};

struct Receipt {
  // By LocalQueue.
  std::map<std::string, Cost> costs;
  // For how long something of the run waited.
  Duration waited{};
  int requeues = 0;
  // Gangway has missed some pod, slot or reservation, so the true figures are higher.
  bool partial = false;
  // The run is under way again, and this is of its earlier attempts.
  bool retried = false;

  [[nodiscard]] Cost total() const;
  bool operator==(const Receipt&) const = default;
};

// Zero for what is no figure, or would overflow a sum.
double read_amount(JsonView value);
// nullopt if there is none, or it is damaged.
std::optional<Receipt> read_receipt(std::string_view annotation);
// There is one, and it is not Receipt::retried.
bool is_final(std::string_view annotation);
std::string write_receipt(const Receipt& receipt);
// To a thousandth, and whole numbers without a fraction.
nlohmann::json as_json(const ResourceSeconds& amounts);

}  // namespace gangway
