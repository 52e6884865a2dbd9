// Runs a kubeconfig's credential plugin. It blocks until the plugin ends, as kubectl does; pods do not use plugins.
#pragma once

#include <optional>
#include <string>

#include "core/base/time.h"
#include "kube/client/credentials.h"

namespace gangway::kube {

struct ExecCredential {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;
  std::optional<Time> expiry;
};

// Throws InputError naming the cause. The default leaves time to log in through a browser.
ExecCredential run_plugin(const ExecPlugin& plugin, Duration timeout = std::chrono::minutes(3));

}  // namespace gangway::kube
