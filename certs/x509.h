// Making and checking certificates, held as PEM text. Keys are ECDSA P-256.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/base/time.h"

namespace gangway::certs {

// DNS names and IP addresses.
using Hosts = std::set<std::string>;

struct Certificate {
  std::string pem;
  Time expiry;

  bool operator==(const Certificate&) const = default;
};

struct KeyPair {
  Certificate certificate;
  std::string key_pem;

  bool operator==(const KeyPair&) const = default;
};

// Both are valid from an hour before `now`, for clocks that disagree. A leaf never outlives its CA.
KeyPair make_ca(Time now, Duration lifetime);
KeyPair make_leaf(const KeyPair& ca, const Hosts& hosts, Time now, Duration lifetime);

// `pem` may be a chain, leaf first. Both throw InputError, the second also if the key is not the certificate's.
Certificate read_certificate(std::string_view pem);
KeyPair read_key_pair(std::string_view certificate_pem, std::string_view key_pem);

// Whether a client that trusts `bundle_pem` would accept `leaf`, with no intermediates, from a server of each of
// `hosts`.
bool verifies(const Certificate& leaf, std::string_view bundle_pem, const Hosts& hosts, Time now);

}  // namespace gangway::certs
