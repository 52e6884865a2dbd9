// The Secret that holds the CA and the webhook configurations that hold its bundle, read and written. No I/O.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "certs/rotation.h"
#include "core/base/json_view.h"

namespace gangway::certs {

// Any value, on the Secret, starts a rotation of the CA. It is removed when the rotation starts.
constexpr std::string_view kRotateAnnotation = "gangway.dev/rotate-ca";

struct CaSecret {
  std::string json;                    // as stored; empty if there is no Secret
  std::optional<Authority> authority;  // nothing if the Secret is empty or damaged
  bool rotation_requested = false;

  // Throws InputError for a format that this version does not know, which must not be overwritten.
  static CaSecret read(JsonView secret);
  // The body of a create, or of an update that fails if the Secret has changed since it was read.
  [[nodiscard]] std::string with(const std::string& name, const Authority& changed, bool request_met) const;
};

struct WebhookConfiguration {
  struct Webhook {
    std::string name;
    std::string bundle;
  };
  std::string resource_version;
  std::vector<Webhook> webhooks;
  Hosts url_hosts;

  static WebhookConfiguration read(JsonView configuration);
  [[nodiscard]] bool holds(std::string_view bundle) const;
  [[nodiscard]] bool trusts(const Certificate& leaf, Time now) const;
  // A strategic merge patch, which fails if the configuration has changed since it was read.
  [[nodiscard]] std::string patch_for(std::string_view bundle) const;
};

}  // namespace gangway::certs
