// When to change the CA and the leaf. No I/O. A CA is replaced in phases, so that at every moment the API server trusts
// whatever any replica serves:
//
//   steady ──▶ the next CA joins the bundle ──(settle)──▶ it signs ──(settle)──▶ the previous CA leaves the bundle
#pragma once

#include <optional>
#include <string>

#include "certs/x509.h"

namespace gangway::certs {

// Certificates are renewed with a third of their life left.
struct Lifetimes {
  Duration ca = std::chrono::days(365);
  Duration leaf = std::chrono::days(7);
  // The wait between phases. Nothing acknowledges a new bundle, and a dead watch can go unnoticed for ten minutes.
  Duration settle = std::chrono::minutes(15);
};

// What the replicas share. At most one of `next` and `previous` is set.
struct Authority {
  KeyPair current;
  std::optional<KeyPair> next;
  std::optional<Certificate> previous;
  std::optional<Time> since;  // when `next` was seen in every bundle, or when `previous` stopped signing

  [[nodiscard]] std::string bundle() const;
  bool operator==(const Authority&) const = default;
};

enum class RotationStep { kWait, kReplaceExpired, kAddNext, kStartSettling, kSignWithNext, kDropPrevious };

struct RotationPlan {
  RotationStep step = RotationStep::kWait;
  Time until = Time::max();  // for kWait: when to decide again if nothing else changes

  bool operator==(const RotationPlan&) const = default;
};

struct Circumstances {
  bool requested = false;  // an administrator asked for a new CA
  bool published = false;  // every webhook holds the authority's bundle
};

RotationPlan decide(const Authority& authority, Circumstances circumstances, const Lifetimes& lifetimes, Time now);
Authority advance(Authority authority, RotationStep step, const Lifetimes& lifetimes, Time now);
// For the log.
std::string_view describe(RotationStep step);

// When `leaf` should be replaced by one that `ca` signs for `hosts`: `now`, if it is not such a leaf.
Time leaf_renewal(const Certificate& leaf, const Certificate& ca, const Hosts& hosts, const Lifetimes& lifetimes,
                  Time now);

}  // namespace gangway::certs
