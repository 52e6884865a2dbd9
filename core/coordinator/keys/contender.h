// What a run's plan says of its concurrency keys, and what it is answered.
#pragma once

#include <array>
#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/claims/key_scopes.h"
#include "core/model/run/run_key.h"

namespace gangway::keys {

// The name of the key's Lease: "<namespace>.run-<hash>", or the same with "template".
using KeyId = std::string;

struct Submission {
  Time at;
  RunKey run;
  std::string name;
  // As Run::original. A copy takes its turn as a newcomer, and is as old as its original in every other way.
  std::optional<Time> original;

  [[nodiscard]] Submission as_first_submitted() const { return {original.value_or(at), run, name}; }
  // A copy has its original's time and name under another UID, and is no older than that.
  [[nodiscard]] bool was_before(const std::optional<Submission>& other) const {
    return other && as_first_submitted() < *other && !(original == other->at && name == other->name);
  }
  auto operator<=>(const Submission&) const = default;
};

// A key, and the Node::path of the scope that takes it. That is empty for a whole run.
struct Place {
  KeyId key;
  std::string path;

  auto operator<=>(const Place&) const = default;
};

// A run that has started another, by itself or through further runs.
struct Lender {
  RunKey run;
  // The path of the step that did. nullopt if that is not known.
  std::optional<std::string> step;

  // Whether the step is inside the scope at `path`.
  [[nodiscard]] bool lends(const std::string& path) const { return !step || is_within(*step, path); }
  bool operator==(const Lender&) const = default;
};

struct Contender {
  enum class State : std::uint8_t {
    kReady,
    // The run's engine is about to take it up, and the contenders behind it wait for that.
    kNotReady,
    // The contender is paused, or lacks something that comes before the key. Those behind it pass.
    kAside,
    // The contender needs the key only until its pods have stopped.
    kLeaving,
    // The run has failed, and could be retried. It only wants to hear that a newer one has had the key.
    kEnded,
  };

  Place place;
  ConcurrencyKey terms;
  State state = State::kReady;
  // Something of it has quota or is enqueued, which shows a holder to whoever cannot read the Lease.
  bool under_way = false;
  // It shares a key that is held around the step which has started it, since that step waits for it.
  std::vector<Lender> makers;

  // If it is a holder, it stays one.
  [[nodiscard]] bool keeps_key() const { return state != State::kEnded && (state != State::kAside || under_way); }
  // The contender ends older runs, and newer ones may end it.
  [[nodiscard]] bool supersedes() const {
    return terms.on_conflict == OnConflict::kReplace || terms.on_conflict == OnConflict::kCancel;
  }

  bool operator==(const Contender&) const = default;
};

// Empty for a run that has nothing to do with any key.
struct KeyReport {
  Submission submission;
  // In the order in which they want their turns.
  std::vector<Contender> contenders;
  // The run may contend for further keys later.
  bool has_keys_ahead = false;

  bool operator==(const KeyReport&) const = default;
};

// Why a run is to be ended.
struct Loss {
  enum class Kind : std::uint8_t { kReplaced, kCancelled, kSuperseded, kSkipped };

  Kind kind = Kind::kReplaced;
  // The name of the run that won.
  std::string winner;

  bool operator==(const Loss&) const = default;
};

// By Loss::Kind, for Events and metrics.
inline constexpr std::array<std::string_view, 4> kLossNames{"Replaced", "Cancelled", "Superseded", "Skipped"};

struct KeyStatus {
  bool holds = false;
  // It holds the key by a loan from a run that started it.
  bool is_lent = false;
  // Among those that wait, from 1. Zero until that has been decided.
  int position = 0;
  // The name of the oldest run that holds the key. With none, that of the run that is first in line.
  std::string ahead;
  int holders = 0;
  std::optional<Loss> loss;
  // Why Gangway cannot decide or record the turns.
  std::string trouble;

  bool operator==(const KeyStatus&) const = default;
};

using KeyStatuses = std::map<Place, KeyStatus>;

struct MissingKey {
  KeyId key;
  ConcurrencyKey terms;
  KeyStatus status;
};

}  // namespace gangway::keys
