// The settings that exist. core/model/settings/table.cpp has a row for each.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gangway {

enum class Key : std::uint8_t {
  // Inherited by steps.
  kQueue,
  kPriorityClass,
  kMaxExecTime,
  kGang,
  kGangSize,
  kGangMin,
  kGangRest,
  kOnMemberFailure,
  kStartTimeout,
  kPlacement,
  kRendezvous,
  kOnEviction,
  kMaxRequeues,
  kFallbackAfter,
  kSkip,
  kExpectedDuration,
  // For the run or template that carries them.
  kAdmit,
  kSlots,
  kSlotQueue,
  kRequests,
  kMaxRunTime,
  kKeepPlace,
  kConcurrencyKey,
  kConcurrencyLimit,
  kOnConflict,
};
inline constexpr std::size_t kKeyCount = static_cast<std::size_t>(Key::kOnConflict) + 1;

constexpr bool is_inherited(Key key) { return key < Key::kAdmit; }
std::string_view key_name(Key key);
std::optional<Key> find_key(std::string_view name);

}  // namespace gangway
