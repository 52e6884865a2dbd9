#include "certs/rotation.h"

#include <algorithm>

namespace gangway::certs {
namespace {

Time renewal_of(const Certificate& certificate, Duration lifetime) { return certificate.expiry - lifetime / 3; }

RotationPlan at(Time due, RotationStep step, Time now) {
  return now >= due ? RotationPlan{.step = step} : RotationPlan{.until = due};
}

}  // namespace

std::string Authority::bundle() const {
  return (previous ? previous->pem : "") + current.certificate.pem + (next ? next->certificate.pem : "");
}

RotationPlan decide(const Authority& authority, Circumstances circumstances, const Lifetimes& lifetimes, Time now) {
  const Time expiry = authority.current.certificate.expiry;
  if (now >= expiry) return {.step = RotationStep::kReplaceExpired};
  if (authority.next) {
    if (!circumstances.published) return {.until = expiry};
    if (!authority.since) return {.step = RotationStep::kStartSettling};
    return at(std::min(*authority.since + lifetimes.settle, expiry), RotationStep::kSignWithNext, now);
  }
  if (authority.previous) {
    // A CA that merely grew old stays until its last leaf has expired, for a replica that is cut off from the Secret.
    // One that an administrator wants gone does not.
    const Time since = authority.since.value_or(Time());
    const bool grew_old = since >= renewal_of(*authority.previous, lifetimes.ca) && !circumstances.requested;
    return at(since + (grew_old ? std::max(lifetimes.leaf, lifetimes.settle) : lifetimes.settle),
              RotationStep::kDropPrevious, now);
  }
  return at(circumstances.requested ? now : renewal_of(authority.current.certificate, lifetimes.ca),
            RotationStep::kAddNext, now);
}

Authority advance(Authority authority, RotationStep step, const Lifetimes& lifetimes, Time now) {
  switch (step) {
    case RotationStep::kWait:
      break;
    case RotationStep::kReplaceExpired:
      if (authority.next && authority.next->certificate.expiry > now) return {.current = *authority.next};
      return {.current = make_ca(now, lifetimes.ca)};
    case RotationStep::kAddNext:
      return {.current = authority.current, .next = make_ca(now, lifetimes.ca)};
    case RotationStep::kStartSettling:
      authority.since = now;
      break;
    case RotationStep::kSignWithNext:
      return {.current = authority.next.value_or(authority.current),
              .previous = authority.current.certificate,
              .since = now};
    case RotationStep::kDropPrevious:
      return {.current = authority.current};
  }
  return authority;
}

std::string_view describe(RotationStep step) {
  switch (step) {
    case RotationStep::kWait:
      break;
    case RotationStep::kReplaceExpired:
      return "replaced the CA, which had expired";
    case RotationStep::kAddNext:
      return "made the next CA";
    case RotationStep::kStartSettling:
      return "the next CA is in every bundle";
    case RotationStep::kSignWithNext:
      return "the next CA signs from now on";
    case RotationStep::kDropPrevious:
      return "dropped the previous CA";
  }
  return "the CA is unchanged";
}

Time leaf_renewal(const Certificate& leaf, const Certificate& ca, const Hosts& hosts, const Lifetimes& lifetimes,
                  Time now) {
  if (!verifies(leaf, ca.pem, hosts, now)) return now;
  // A leaf that ends with its CA would be replaced by another just like it.
  return leaf.expiry >= ca.expiry ? leaf.expiry : std::max(now, renewal_of(leaf, lifetimes.leaf));
}

}  // namespace gangway::certs
