// `gangway serve`: wires the listeners, the caches, the certificates and the loop together.
#pragma once

#include <string>

#include "core/base/time.h"
#include "kube/client/credentials.h"

namespace gangway::server {

struct ServeOptions {
  std::string config_file;
  kube::CredentialFlags credentials;
  std::string listen = ":8443";
  std::string metrics_listen = ":8080";
  // Gangway's own. Empty for that of the credentials.
  std::string ns;
  // Of the Service, the Lease and the webhook configurations.
  std::string name = "gangway";
  std::string tls_dir;
  Duration drain_delay = std::chrono::seconds(10);
  Duration ca_settle = std::chrono::minutes(15);
};

// Returns once SIGTERM or SIGINT has been handled. Throws InputError if it cannot start.
void serve(const ServeOptions& options);

}  // namespace gangway::server
