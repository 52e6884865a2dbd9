#include "kube/client/exec_plugin.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <array>
#include <csignal>

#include "core/base/json_view.h"
#include "core/base/text.h"

namespace gangway::kube {
namespace {

// A shell's status for a program that is not found. POSIX lets posix_spawn say it that way too.
constexpr int kNotFoundStatus = 127;

[[noreturn]] void refuse(const ExecPlugin& plugin, std::string_view cause) {
  throw InputError(fmt::format("credential plugin {}: {}", printable(plugin.command), cause));
}

[[noreturn]] void refuse_start(const ExecPlugin& plugin, int error) {
  refuse(plugin, trim(fmt::format("{}. {}", std::generic_category().message(error), printable(plugin.install_hint))));
}

std::vector<std::string> environment_for(const ExecPlugin& plugin, bool interactive) {
  nlohmann::json info{
      {"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", interactive}}}};
  if (!plugin.cluster_json.empty()) info["spec"]["cluster"] = nlohmann::json::parse(plugin.cluster_json);
  auto added = plugin.env;
  added.emplace_back("KUBERNETES_EXEC_INFO", info.dump());

  std::vector<std::string> variables;
  for (char** each = environ; *each != nullptr; ++each) variables.emplace_back(*each);
  for (const auto& [name, value] : added) {
    const std::string prefix = name + '=';
    std::erase_if(variables, [&](const std::string& each) { return each.starts_with(prefix); });
    variables.push_back(prefix + value);
  }
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& each) { return each.data(); });
  return pointers;
}

// Returns 0, or why the plugin did not start.
int start(const ExecPlugin& plugin, int output, pid_t& child) {
  const bool interactive = plugin.may_prompt && isatty(STDIN_FILENO) == 1;
  auto variables = environment_for(plugin, interactive);
  auto words = plugin.args;
  words.insert(words.begin(), plugin.command);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!interactive) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // Asio's sockets survive exec, and a plugin may leave a daemon behind.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  const int error = posix_spawnp(&child, plugin.command.c_str(), &actions, nullptr, null_terminated(words).data(),
                                 null_terminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// nullopt if the output does not end within the limits.
std::optional<std::string> read_to_end(int descriptor, Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::string output;
  std::array<char, 4096> piece{};
  while (output.size() <= kMaxCredentialBytes) {
    const auto left = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
    if (left <= Duration::zero()) break;
    pollfd waiting{.fd = descriptor, .events = POLLIN};
    if (poll(&waiting, 1, static_cast<int>(left.count())) <= 0) continue;
    const auto count = read(descriptor, piece.data(), piece.size());
    if (count == 0) return output;
    if (count > 0) output.append(piece.data(), static_cast<std::size_t>(count));
  }
  return std::nullopt;
}

std::string output_of(const ExecPlugin& plugin, Duration timeout) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) refuse(plugin, std::generic_category().message(errno));
  pid_t child = 0;
  const int error = start(plugin, ends[1], child);
  close(ends[1]);
  auto output = read_to_end(ends[0], timeout);
  close(ends[0]);
  if (error != 0) refuse_start(plugin, error);
  if (!output) kill(child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!output) refuse(plugin, "it took too long or printed too much");
  if (WIFSIGNALED(status)) refuse(plugin, fmt::format("it ended with signal {}", WTERMSIG(status)));
  if (WEXITSTATUS(status) == kNotFoundStatus) refuse_start(plugin, ENOENT);
  if (status != 0) refuse(plugin, fmt::format("it exited with status {}", WEXITSTATUS(status)));
  return std::move(*output);
}

}  // namespace

ExecCredential run_plugin(const ExecPlugin& plugin, Duration timeout) {
  JsonParser parser;
  const JsonView answer = parser.try_parse(output_of(plugin, timeout));
  if (answer["kind"].str() != "ExecCredential" || answer["apiVersion"].str() != plugin.api_version) {
    refuse(plugin, "it did not print an ExecCredential of " + plugin.api_version);
  }
  const JsonView status = answer["status"];
  ExecCredential credential{.token = status["token"].text(),
                            .certificate_pem = status["clientCertificateData"].text(),
                            .key_pem = status["clientKeyData"].text(),
                            .expiry = parse_time(status["expirationTimestamp"].str())};
  if (credential.token.empty() && (credential.certificate_pem.empty() || credential.key_pem.empty())) {
    refuse(plugin, "it printed neither a token nor a certificate with its key");
  }
  return credential;
}

}  // namespace gangway::kube
