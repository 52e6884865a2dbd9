#include "kube/client/credentials.h"

#include "core/base/file.h"
#include "kube/client/exec_plugin.h"
#include "kube/client/keyring.h"
#include "tests/catch.h"
#include "tests/core/base/scratch.h"

namespace gangway::kube {
namespace {

using namespace std::chrono_literals;
using testing::Scratch;

std::string kubeconfig(const std::string& cluster, const std::string& user) {
  return "current-context: here\ncontexts: [{name: here, context: {cluster: c, user: u}}]\n"
         "clusters: [{name: c, cluster: {server: 'https://first', " +
         cluster + "}}]\nusers: [{name: u, user: {" + user + "}}]\n";
}

TEST_CASE_METHOD(Scratch, "the first definition of a name wins, and paths start at its file") {
  write("one/ca.pem", "the CA");
  const auto first = write("one/config", kubeconfig("certificate-authority: ca.pem", "tokenFile: token"));
  const auto second = write("two/config", R"(
current-context: there
contexts: [{name: there, context: {cluster: c, user: v, namespace: team}}]
clusters: [{name: c, cluster: {server: 'https://second', tls-server-name: other}}]
users: [{name: v, user: {client-certificate-data: Y2VydA==, client-key-data: a2V5}}]
)");
  const Credentials here = read_kubeconfig({write("empty", ""), first, second}, "");
  CHECK(here.default_namespace == "default");
  CHECK(here.ca_pem == "the CA");
  CHECK(here.token_file == path() / "one/token");

  const Credentials there = read_kubeconfig({first, second}, "there");
  CHECK(there.server == "https://first");
  CHECK(there.tls_server_name.empty());
  CHECK(there.default_namespace == "team");
  CHECK(there.certificate_pem == "cert");
  CHECK(there.key_pem == "key");
  CHECK_THROWS_WITH(find_credentials({.kubeconfig = first, .context = "nope"}), Contains("no context \"nope\""));
}

TEST_CASE_METHOD(Scratch, "what a kubeconfig cannot mean here is refused by name") {
  const auto [cluster, user, message] = GENERATE(table<std::string, std::string, std::string>({
      {"", "auth-provider: {name: oidc}", "auth-provider is not supported"},
      {"", "username: me", "username is not supported"},
      {"certificate-authority: a, certificate-authority-data: YQ==", "", "are both set"},
      {"insecure-skip-tls-verify: true, certificate-authority-data: YQ==", "", "are both set"},
      {"certificate-authority-data: '!'", "", "certificate-authority-data is not base64"},
      {"", "client-key-data: a2V5", "must be set together"},
      {"", "exec: {apiVersion: v0, command: a}", "exec.apiVersion \"v0\" is not supported"},
      {"", "token: [", "config: line 4"},
  }));
  CHECK_THROWS_WITH(read_kubeconfig({write("config", kubeconfig(cluster, user))}, ""), Contains(message));
}

TEST_CASE_METHOD(Scratch, "a kubeconfig names a proxy and whom to impersonate, and flags replace each part") {
  const auto file =
      write("config", kubeconfig("proxy-url: 'socks5://proxy'",
                                 "as: ann, as-uid: '7', as-groups: [a, b], as-user-extra: {x.io/y: [1z]}"));
  const Credentials credentials = find_credentials({.kubeconfig = file});
  CHECK(credentials.proxy_url == "socks5://proxy");
  CHECK(credentials.as.headers() ==
        "Impersonate-User: ann\r\nImpersonate-Uid: 7\r\nImpersonate-Group: a\r\nImpersonate-Group: b\r\n"
        "Impersonate-Extra-x.io%2Fy: 1z\r\n");
  const Impersonation flagged = find_credentials({.kubeconfig = file, .as = {.groups = {"c"}}}).as;
  CHECK(flagged.user == "ann");
  CHECK(flagged.groups == std::vector<std::string>{"c"});
}

TEST_CASE("an impersonation that cannot be sent is refused") {
  CHECK(Impersonation().headers().empty());
  CHECK_THROWS_WITH(Impersonation{.user = "a\r\nHeader: b"}.headers(), Contains("control character"));
  CHECK_THROWS_WITH(Impersonation{.groups = {"admins"}}.headers(), Contains("without a user"));
}

TEST_CASE_METHOD(Scratch, "a pod's token is read again each minute, and kept if that fails") {
  write("namespace", "gangway-system\n");
  write("ca.crt", "first CA");
  write("token", "one\n");
  const Credentials credentials = read_service_account(path(), "fd00::1", "443");
  CHECK(credentials.server == "https://[fd00::1]:443");
  CHECK(credentials.default_namespace == "gangway-system");

  Keyring keyring(credentials);
  const Time start;
  CHECK(keyring.keys(start).token == "one");
  write("token", "two");
  write("ca.crt", "second CA");
  CHECK(keyring.keys(start + 59s).token == "one");
  CHECK(keyring.keys(start + 60s) == Keys{.tls = {.ca_pem = "second CA"}, .token = "two"});
  write("token", GENERATE("", "a\r\nHeader: b"));
  CHECK(keyring.keys(start + 120s).token == "two");
}

TEST_CASE_METHOD(Scratch, "a plugin gets its settings, and runs again only when its answer has expired") {
  write_script("login", R"(
echo "$KUBERNETES_EXEC_INFO" > "$0.info"
echo >> "$0.runs"
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
       "status": {"token": "'"$1-$HOME"'", "expirationTimestamp": "1970-01-01T01:00:00Z"}}')");
  const std::string exec =
      "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, args: [arg], "
      "env: [{name: HOME, value: set}], interactiveMode: Never, provideClusterInfo: true}";
  CHECK_FALSE(read_kubeconfig({write("config", kubeconfig("", "token: own, " + exec))}, "").exec);

  Keyring keyring(read_kubeconfig({write("config", kubeconfig("", exec))}, ""));
  const auto runs = [&] { return read_file(path() / "login.runs", 100).size(); };
  CHECK(keyring.keys(Time()).token == "arg-set");
  CHECK_THAT(read_file(path() / "login.info", 1000), Contains(R"("server":"https://first")"));
  keyring.keys(Time() + 59min);
  CHECK(runs() == 1);
  keyring.keys(Time() + 60min);
  CHECK(runs() == 2);
}

TEST_CASE_METHOD(Scratch, "a plugin's failure names its cause") {
  const auto failure = [&](const std::string& commands, Duration timeout = 1min) {
    return run_plugin({.api_version = "v", .command = write_script("plugin", commands)}, timeout);
  };
  CHECK_THROWS_WITH(failure("exit 3"), Contains("exited with status 3"));
  CHECK_THROWS_WITH(failure("exec /missing 2>/dev/null"), Contains("No such file or directory"));
  CHECK_THROWS_WITH(failure("echo hello"), Contains("did not print an ExecCredential of v"));
  CHECK_THROWS_WITH(failure(R"(echo '{"apiVersion":"v","kind":"ExecCredential"}')"), Contains("neither a token"));
  CHECK_THROWS_WITH(failure("exec yes"), Contains("printed too much"));
  CHECK_THROWS_WITH(failure("exec sleep 600", 50ms), Contains("took too long"));
  CHECK_THROWS_WITH(run_plugin({.command = path() / "missing", .install_hint = "Install it."}),
                    Contains("No such file or directory. Install it."));
}

}  // namespace
}  // namespace gangway::kube
