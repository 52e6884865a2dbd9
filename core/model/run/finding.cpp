#include "core/model/run/finding.h"

#include <array>

#include "core/base/text.h"

namespace gangway {

std::string_view severity_name(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames{"note", "warning", "error"};
  return kNames.at(static_cast<std::size_t>(severity));
}

std::string field_path(std::string_view pointer) {
  std::string path;
  while (!pointer.empty()) {
    const auto part = pointer.substr(1, pointer.find('/', 1) - 1);
    pointer.remove_prefix(part.size() + 1);
    if (parse_integer(part)) {
      path.append("[").append(part).append("]");
    } else {
      path.append(path.empty() ? "" : ".").append(part);
    }
  }
  return path.empty() ? "spec" : path;
}

Finding missing_dependency(std::string_view pointer, std::string_view task, std::string_view dependency) {
  return {Severity::kError, "dependency-missing", field_path(pointer),
          std::string(task).append(" depends on ").append(dependency).append(", which is no task of its graph"),
          "name a task that exists"};
}

}  // namespace gangway
