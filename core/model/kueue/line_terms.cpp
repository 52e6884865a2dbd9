#include "core/model/kueue/line_terms.h"

#include <fmt/format.h>

#include <array>

#include "core/model/settings/values.h"

namespace gangway {
namespace {

constexpr std::array<std::string_view, 4> kOrders{"step", "fair", "oldest", "shortest"};

}  // namespace

std::string_view order_name(Order order) { return kOrders.at(static_cast<std::size_t>(order)); }

LineTerms read_line_terms(JsonView annotations) {
  LineTerms terms;
  const auto read = [&](std::string_view key, const auto& take) {
    try {
      if (annotations[key]) take(annotations[key].text());
    } catch (const InputError& error) {
      terms.faults.push_back(fmt::format("{}: {}, so it counts as not set", key, error.what()));
    }
  };
  read(kOrderKey, [&](const std::string& text) { terms.order = value::one_of<Order>(text, kOrders); });
  read(kStarvationLimitKey, [&](const std::string& text) { terms.starvation_limit = value::duration(text); });
  return terms;
}

}  // namespace gangway
