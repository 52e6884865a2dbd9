// Something that a person should know about a manifest or an installation.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gangway {

enum class Severity : std::uint8_t {
  // Worth knowing, and never a reason to refuse.
  kNote,
  // The run may work, but could change or surprise.
  kWarning,
  // The run can never work.
  kError,
};

struct Finding {
  Severity severity = Severity::kWarning;
  // A stable word, such as gang-too-wide. docs/commands.md lists them.
  std::string code;
  // A field, such as spec.templates[1].metadata.labels[gangway.dev/gang], or an object.
  std::string path;
  std::string message;
  std::string fix;
  auto operator<=>(const Finding&) const = default;
};

std::string_view severity_name(Severity severity);

// /spec/templates/1 as spec.templates[1]. An empty pointer gives `spec`.
std::string field_path(std::string_view pointer);

// For the task at `pointer`, which is to run after one that its graph does not have.
Finding missing_dependency(std::string_view pointer, std::string_view task, std::string_view dependency);

}  // namespace gangway
