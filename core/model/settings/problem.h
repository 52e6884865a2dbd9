// Why a step cannot be queued as its settings stand.
#pragma once

#include <string>

#include "core/model/settings/key.h"

namespace gangway {

struct Problem {
  enum class Kind : std::uint8_t {
    kBadValue,
    // The run is past a limit of core/model/run/limits.h.
    kTooLarge,
    // A template's concurrency key would be taken out of the order of core/claims/key_scopes.h.
    kKeyNesting,
    kGangDisagrees,
    kReservationDisagrees,
    kCannotReserve,
    kTurnedOff,
  };

  Kind kind = Kind::kBadValue;
  // The setting at which to point the author.
  Key key = Key::kGang;
  std::string what;
  // Empty for a bad value, whose `what` says which values are allowed.
  std::string fix;

  [[nodiscard]] std::string text() const {
    return kind == Kind::kBadValue ? std::string(key_name(key)) + ": " + what : what + "; " + fix;
  }
  bool operator==(const Problem&) const = default;
};

}  // namespace gangway
