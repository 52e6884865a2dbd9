// The commands, apart from `serve`. Each prints its result and returns its exit status. Input that cannot be used, and
// a cluster that cannot be read, throw InputError.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.h"
#include "kube/client/credentials.h"

namespace gangway::cli {

enum class Format : std::uint8_t { kText, kJson, kMermaid, kCsv };

enum class UsageBy : std::uint8_t { kNamespace, kQueue, kOrigin, kUser, kRun };
inline constexpr std::array<std::string_view, 5> kUsageBys{"namespace", "queue", "origin", "user", "run"};

struct Flags {
  kube::CredentialFlags credentials;
  // Empty for the context's.
  std::string ns;
  bool all_namespaces = false;
  std::string config;
  Format format = Format::kText;
  // A name, or <kind>/<name>.
  std::string run;
  // In place of `run`: all runs, or those that this label selector matches.
  bool all = false;
  std::string selector;
  // For `move`, where empty is what stays as it is. The first is also for `queue`.
  std::string queue;
  std::string priority_class;
  Duration timeout = std::chrono::minutes(1);
  // For `usage`.
  std::optional<Duration> since;
  UsageBy by = UsageBy::kNamespace;
  // For `ui`.
  std::string listen = "127.0.0.1:8420";
  // For `plan`.
  std::map<std::string, std::string> parameters;
  // For `review`, the input.
  std::string file = "-";
  std::vector<std::string> files;
  bool watch = false;
  bool exit_status = false;
  bool now = false;
  bool force = false;
  bool wait = false;
  bool dry_run = false;
};

int review_command(const Flags& flags);
int plan_command(const Flags& flags);
int status_command(const Flags& flags);
int queue_command(const Flags& flags);
int usage_command(const Flags& flags);
int ui_command(const Flags& flags);
int pause_command(const Flags& flags);
int resume_command(const Flags& flags);
int move_command(const Flags& flags);
int init_command(const Flags& flags);
int doctor_command(const Flags& flags);
int release_command(const Flags& flags);

}  // namespace gangway::cli
