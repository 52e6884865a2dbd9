#include "kube/client/resource.h"

#include <fmt/format.h>

namespace gangway::kube {

std::string escaped(std::string_view text) {
  const bool names_a_folder = text == "." || text == "..";
  std::string out;
  for (const char c : text) {
    const bool alphanumeric = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (alphanumeric || c == '-' || c == '_' || (c == '.' && !names_a_folder)) {
      out += c;
    } else {
      out += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return out;
}

std::string Resource::api_path() const {
  return group.empty() ? "/api/" + escaped(version) : fmt::format("/apis/{}/{}", escaped(group), escaped(version));
}

std::string Resource::collection(std::string_view ns) const {
  const std::string scope = namespaced && !ns.empty() ? "/namespaces/" + escaped(ns) : "";
  return fmt::format("{}{}/{}", api_path(), scope, escaped(plural));
}

std::string Resource::object(std::string_view ns, std::string_view name, std::string_view subresource) const {
  // With no name the path would be the collection's, and a DELETE would take every object in it. No object is named "
  // ".
  const std::string path = collection(ns) + '/' + escaped(name.empty() ? " " : name);
  return subresource.empty() ? path : path + '/' + escaped(subresource);
}

std::string Resource::name() const { return group.empty() ? plural : plural + '.' + group; }

std::string with_query(std::string path, std::string_view key, std::string_view value) {
  if (value.empty()) return path;
  path += path.find('?') == std::string::npos ? '?' : '&';
  return path.append(key).append("=").append(escaped(value));
}

}  // namespace gangway::kube
