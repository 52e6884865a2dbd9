// The API server's refusal of a pod that would exceed a ResourceQuota. Engines keep the text, and try again.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/kubernetes/resources.h"

namespace gangway {

struct QuotaRefusal {
  std::string quota;
  // Of the resources that would be exceeded, by the quota's names for them, such as requests.cpu.
  Resources requested;
  Resources limited;
};

// nullopt if the message is about anything else.
std::optional<QuotaRefusal> read_quota_refusal(std::string_view message);

// Both engines try again to make a pod whose refusal has these words: a ResourceQuota's, or that of Gangway's policy.
bool is_refusal_for_now(std::string_view message);

}  // namespace gangway
