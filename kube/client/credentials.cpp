#include "kube/client/credentials.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <sstream>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/base/yaml.h"
#include "kube/client/proxy.h"
#include "kube/client/resource.h"

namespace gangway::kube {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kServiceAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// A cluster, user or context.
struct KubeconfigEntry {
  JsonView fields;
  fs::path folder;
  std::string title;

  [[noreturn]] void refuse(std::string_view cause) const { throw InputError(fmt::format("{}: {}", title, cause)); }

  void refuse_if_set(std::initializer_list<std::string_view> names) const {
    for (const auto name : names) {
      const JsonView value = fields[name];
      if (!value.str().empty() || value.size() > 0) refuse(fmt::format("{} is not supported", name));
    }
  }

  [[nodiscard]] fs::path path(std::string_view name) const {
    return fields[name].str().empty() ? fs::path() : folder / fields[name].str();
  }

  // From the file in `name`, or the base64 in `name`-data.
  [[nodiscard]] std::string pem(const std::string& name) const {
    const auto data = fields[name + "-data"].str();
    if (data.empty()) return path(name).empty() ? "" : read_file(path(name), kMaxCredentialBytes);
    if (!path(name).empty()) refuse(fmt::format("{0} and {0}-data are both set", name));
    auto decoded = base64_decode(data);
    if (!decoded) refuse(name + "-data is not base64");
    return std::move(*decoded);
  }
};

class Kubeconfig {
 public:
  explicit Kubeconfig(const std::vector<fs::path>& paths) {
    for (const auto& path : paths) {
      const std::string text = read_file(path, kMaxYamlBytes);
      try {
        const auto documents = read_yaml(text);
        if (!documents.empty()) files_.push_back({path, parsers_.emplace_back().parse(documents.front().json)});
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", printable(path.native()), error.what()));
      }
    }
  }

  [[nodiscard]] std::string current_context() const {
    for (const File& file : files_) {
      if (auto name = file.root["current-context"].text(); !name.empty()) return name;
    }
    throw InputError("the kubeconfig has no current-context: choose one with --context");
  }

  [[nodiscard]] KubeconfigEntry find(const std::string& kind, const std::string& name) const {
    for (const File& file : files_) {
      for (const JsonView each : file.root[kind + "s"].items()) {
        if (each["name"].text() != name) continue;
        return {each[kind], fs::absolute(file.path).parent_path(),
                fmt::format("{}: {} \"{}\"", printable(file.path.native()), kind, printable(name))};
      }
    }
    throw InputError(fmt::format("the kubeconfig has no {} \"{}\"", kind, printable(name)));
  }

 private:
  struct File {
    fs::path path;
    JsonView root;
  };
  std::deque<JsonParser> parsers_;
  std::vector<File> files_;
};

void read_cluster(const KubeconfigEntry& cluster, Credentials& credentials) {
  credentials.proxy_url = cluster.fields["proxy-url"].str();
  credentials.server = cluster.fields["server"].str();
  if (credentials.server.empty()) cluster.refuse("server is not set");
  credentials.ca_pem = cluster.pem("certificate-authority");
  credentials.ca_file = cluster.path("certificate-authority");
  credentials.tls_server_name = cluster.fields["tls-server-name"].str();
  credentials.skip_tls_verify = cluster.fields["insecure-skip-tls-verify"].is_true();
  if (credentials.skip_tls_verify && !credentials.ca_pem.empty()) {
    cluster.refuse("insecure-skip-tls-verify and a certificate authority are both set");
  }
}

std::string describe_for_plugin(const KubeconfigEntry& cluster, const Credentials& credentials) {
  nlohmann::json info{{"server", credentials.server},
                      {"tls-server-name", credentials.tls_server_name},
                      {"insecure-skip-tls-verify", credentials.skip_tls_verify},
                      {"certificate-authority-data", base64_encode(credentials.ca_pem)}};
  if (!credentials.proxy_url.empty()) info["proxy-url"] = credentials.proxy_url;
  for (const JsonView each : cluster.fields["extensions"].items()) {
    if (each["name"].str() != "client.authentication.k8s.io/exec") continue;
    info["config"] = nlohmann::json::parse(each["extension"].dump());
  }
  return info.dump();
}

ExecPlugin read_plugin(const KubeconfigEntry& user) {
  const JsonView exec = user.fields["exec"];
  ExecPlugin plugin{.api_version = exec["apiVersion"].text(),
                    .command = exec["command"].text(),
                    .install_hint = exec["installHint"].text(),
                    .may_prompt = exec["interactiveMode"].str() != "Never"};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    user.refuse(fmt::format("exec.apiVersion \"{}\" is not supported", printable(plugin.api_version)));
  }
  if (plugin.command.empty()) user.refuse("exec.command is not set");
  if (plugin.command.find('/') != std::string::npos) plugin.command = user.folder / plugin.command;
  for (const JsonView arg : exec["args"].items()) plugin.args.push_back(arg.text());
  for (const JsonView each : exec["env"].items()) plugin.env.emplace_back(each["name"].text(), each["value"].text());
  return plugin;
}

Impersonation read_impersonation(JsonView user) {
  Impersonation as{.user = user["as"].text(), .uid = user["as-uid"].text()};
  for (const JsonView group : user["as-groups"].items()) as.groups.push_back(group.text());
  for (const auto& [key, values] : user["as-user-extra"].members()) {
    for (const JsonView value : values.items()) as.extra.emplace_back(key, value.text());
  }
  return as;
}

void read_user(const KubeconfigEntry& user, const KubeconfigEntry& cluster, Credentials& credentials) {
  user.refuse_if_set({"auth-provider", "username", "password"});
  credentials.as = read_impersonation(user.fields);
  credentials.certificate_pem = user.pem("client-certificate");
  credentials.key_pem = user.pem("client-key");
  if (credentials.certificate_pem.empty() != credentials.key_pem.empty()) {
    user.refuse("client-certificate and client-key must be set together");
  }
  credentials.token = user.fields["token"].text();
  credentials.token_file = user.path("tokenFile");

  const bool has_own = !credentials.token.empty() || !credentials.token_file.empty() || !credentials.key_pem.empty();
  if (has_own || !user.fields["exec"]) return;
  credentials.exec = read_plugin(user);
  if (user.fields["exec"]["provideClusterInfo"].is_true()) {
    credentials.exec->cluster_json = describe_for_plugin(cluster, credentials);
  }
}

std::vector<fs::path> kubeconfig_files() {
  std::vector<fs::path> files;
  std::istringstream list(environment("KUBECONFIG"));
  for (std::string each; std::getline(list, each, ':');) files.emplace_back(each);
  if (files.empty() && !environment("HOME").empty()) files.push_back(fs::path(environment("HOME")) / ".kube/config");
  std::error_code ignored;
  std::erase_if(files, [&](const fs::path& file) { return !fs::exists(file, ignored); });
  return files;
}

ProxyVariables proxy_variables() {
  const auto either = [](const char* upper, const char* lower) {
    return environment(environment(upper).empty() ? lower : upper);
  };
  return {either("HTTPS_PROXY", "https_proxy"), either("HTTP_PROXY", "http_proxy"), either("NO_PROXY", "no_proxy")};
}

Credentials find_own_credentials(const CredentialFlags& flags) {
  const auto files = flags.kubeconfig.empty() ? kubeconfig_files() : std::vector<fs::path>{flags.kubeconfig};
  if (!files.empty() || !flags.context.empty()) {
    Credentials credentials = read_kubeconfig(files, flags.context);
    const auto server = Endpoint::parse(credentials.server);
    if (server && credentials.proxy_url.empty()) credentials.proxy_url = proxy_for(*server, proxy_variables());
    return credentials;
  }
  const std::string host = environment("KUBERNETES_SERVICE_HOST");
  if (host.empty()) {
    const std::string named = environment("KUBECONFIG");
    throw InputError("no cluster to talk to: no kubeconfig file exists at " +
                     (named.empty() ? "~/.kube/config" : named + ", which $KUBECONFIG names") + "; try --kubeconfig");
  }
  // Some clusters put HTTPS_PROXY into every pod. It is meant for what lies outside, and Gangway calls nothing there.
  return read_service_account(kServiceAccountFolder, host, environment("KUBERNETES_SERVICE_PORT"));
}

}  // namespace

std::string Impersonation::headers() const {
  std::string lines;
  const auto add = [&](const std::string& name, const std::string& value) {
    if (std::ranges::any_of(value, [](unsigned char c) { return c < ' '; }))
      throw InputError(fmt::format("cannot impersonate \"{}\": it holds a control character", printable(value)));
    if (!value.empty()) lines += fmt::format("Impersonate-{}: {}\r\n", name, value);
  };
  add("User", user);
  add("Uid", uid);
  for (const std::string& group : groups) add("Group", group);
  for (const auto& [key, value] : extra) add("Extra-" + escaped(key), value);
  if (user.empty() && !lines.empty())
    throw InputError("cannot impersonate a group, UID or extra without a user; add --as");
  return lines;
}

Credentials read_kubeconfig(const std::vector<fs::path>& files, const std::string& context_name) {
  const Kubeconfig config(files);
  const JsonView context =
      config.find("context", context_name.empty() ? config.current_context() : context_name).fields;
  Credentials credentials;
  if (const auto ns = context["namespace"].text(); !ns.empty()) credentials.default_namespace = ns;
  const KubeconfigEntry cluster = config.find("cluster", context["cluster"].text());
  read_cluster(cluster, credentials);
  if (const auto user = context["user"].text(); !user.empty())
    read_user(config.find("user", user), cluster, credentials);
  return credentials;
}

Credentials read_service_account(const fs::path& folder, const std::string& host, const std::string& port) {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return {.server = is_ipv6 ? fmt::format("https://[{}]:{}", host, port) : fmt::format("https://{}:{}", host, port),
          .default_namespace = std::string(trim(read_file(folder / "namespace", kMaxCredentialBytes))),
          .ca_file = folder / "ca.crt",
          .token_file = folder / "token"};
}

Credentials find_credentials(const CredentialFlags& flags) {
  Credentials credentials = find_own_credentials(flags);
  if (!flags.as.user.empty()) credentials.as.user = flags.as.user;
  if (!flags.as.uid.empty()) credentials.as.uid = flags.as.uid;
  if (!flags.as.groups.empty()) credentials.as.groups = flags.as.groups;
  return credentials;
}

}  // namespace gangway::kube
