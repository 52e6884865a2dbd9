// Where the API server is and how to prove who we are: from a pod's service account, or from kubeconfig files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gangway::kube {

constexpr std::size_t kMaxCredentialBytes = std::size_t{1} << 20;

// A program that prints an ExecCredential, as the cloud providers' kubeconfig files name.
struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  std::vector<std::pair<std::string, std::string>> env;
  std::string install_hint;
  bool may_prompt = false;
  std::string cluster_json;  // handed to the plugin unless empty
};

// Whom to act as. Empty for oneself.
struct Impersonation {
  std::string user;
  std::string uid;
  std::vector<std::string> groups;
  std::vector<std::pair<std::string, std::string>> extra;

  // Whole lines. Throws InputError for a value that no header can hold, and for any without a user.
  [[nodiscard]] std::string headers() const;
};

struct Credentials {
  std::string server;  // such as https://10.0.0.1:6443
  std::string default_namespace = "default";
  std::string proxy_url;

  std::string ca_pem;  // with no ca_file either, the system's roots
  std::filesystem::path ca_file;
  std::string tls_server_name;
  bool skip_tls_verify = false;

  std::string certificate_pem;
  std::string key_pem;
  std::string token;
  std::filesystem::path token_file;  // beats `token`. Like ca_file, it is read again as it rotates
  std::optional<ExecPlugin> exec;
  Impersonation as;
};

struct CredentialFlags {
  std::string kubeconfig;
  std::string context;
  // Each part that is given replaces the kubeconfig's.
  Impersonation as;
};

// Looks where kubectl does: --kubeconfig, $KUBECONFIG, ~/.kube/config, then the pod's service account.
// A kubeconfig with no proxy-url follows HTTPS_PROXY and NO_PROXY.
// Like the two below, throws InputError naming the cause, such as a field that is not supported.
Credentials find_credentials(const CredentialFlags& flags);

// The first definition of a name wins. An empty `context_name` means the current one.
Credentials read_kubeconfig(const std::vector<std::filesystem::path>& files, const std::string& context_name);

Credentials read_service_account(const std::filesystem::path& folder, const std::string& host, const std::string& port);

}  // namespace gangway::kube
