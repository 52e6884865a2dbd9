#include "core/model/kubernetes/resource_quota.h"

#include <algorithm>

namespace gangway {
namespace {

// What follows `label`, up to the next part of the message.
std::string_view part_after(std::string_view message, std::string_view label) {
  const auto at = message.find(label);
  if (at == std::string_view::npos) return {};
  message.remove_prefix(at + label.size());
  return message.substr(0, message.find(", "));
}

// Such as "pods=1,requests.cpu=500m".
Resources read_amounts(std::string_view list) {
  Resources amounts;
  while (!list.empty()) {
    const auto entry = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), entry.size() + 1));
    const auto equals = entry.find('=');
    const Amount amount = parse_quantity(entry.substr(equals + 1)).value_or(0);
    if (amount > 0) amounts.emplace(entry.substr(0, equals), amount);
  }
  return amounts;
}

}  // namespace

bool is_refusal_for_now(std::string_view message) { return message.find("exceeded quota") != std::string_view::npos; }

// "... exceeded quota: cap, requested: pods=1, used: pods=4, limited: pods=4"
std::optional<QuotaRefusal> read_quota_refusal(std::string_view message) {
  const auto quota = part_after(message, "exceeded quota: ");
  if (quota.empty()) return std::nullopt;
  return QuotaRefusal{std::string(quota), read_amounts(part_after(message, "requested: ")),
                      read_amounts(part_after(message, "limited: "))};
}

}  // namespace gangway
