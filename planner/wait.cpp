#include <array>

#include "planner/plan.h"

namespace gangway {

std::string_view reason_name(Wait::Reason reason) {
  constexpr std::array<std::string_view, 10> kNames{"Paused",         "Blocked", "SizeUnknown", "Slot",    "Quota",
                                                    "AdmissionCheck", "Backoff", "Room",        "Members", "Engine"};
  return kNames.at(static_cast<std::size_t>(reason));
}

}  // namespace gangway
