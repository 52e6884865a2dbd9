// What an administrator's annotations on a ClusterQueue ask of its line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_view.h"
#include "core/base/time.h"

namespace gangway {

inline constexpr std::string_view kOrderKey = "gangway.dev/order";
inline constexpr std::string_view kStarvationLimitKey = "gangway.dev/starvation-limit";

// Whose step goes next: the first that was ready; the run that holds least; the run submitted first; the run with least
// work left.
enum class Order : std::uint8_t { kStep, kFair, kOldest, kShortest };

std::string_view order_name(Order order);

struct LineTerms {
  Order order = Order::kStep;
  std::optional<Duration> starvation_limit;
  // Each names an annotation whose value is not valid, and which counts as not set.
  std::vector<std::string> faults;

  bool operator==(const LineTerms&) const = default;
};

LineTerms read_line_terms(JsonView annotations);

}  // namespace gangway
