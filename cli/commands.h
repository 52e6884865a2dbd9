// The commands, apart from `serve`. Each prints its result and returns its exit status. Input that cannot be used, and
// a cluster that cannot be read, throw InputError.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kube/credentials.h"

namespace gangway::cli {

enum class Format : std::uint8_t { kText, kJson, kMermaid };

struct Flags {
  kube::CredentialFlags credentials;
  // Empty for the context's.
  std::string ns;
  bool all_namespaces = false;
  std::string config;
  Format format = Format::kText;
  // A name, or <kind>/<name>.
  std::string run;
  // For `review`, the input.
  std::string file = "-";
  std::vector<std::string> files;
  bool watch = false;
  bool now = false;
  bool force = false;
  bool dry_run = false;
};

int review_command(const Flags& flags);
int plan_command(const Flags& flags);
int status_command(const Flags& flags);
int pause_command(const Flags& flags);
int resume_command(const Flags& flags);
int doctor_command(const Flags& flags);
int release_command(const Flags& flags);

}  // namespace gangway::cli
