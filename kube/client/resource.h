// Paths of the Kubernetes API. Names and selectors are escaped, so that no text can reach another object.
#pragma once

#include <string>
#include <string_view>

namespace gangway::kube {

struct Resource {
  std::string group;  // empty for the core group
  std::string version;
  std::string plural;
  bool namespaced = true;

  // An empty `ns` means all namespaces. Cluster-scoped resources ignore it.
  [[nodiscard]] std::string collection(std::string_view ns = {}) const;
  [[nodiscard]] std::string object(std::string_view ns, std::string_view name, std::string_view subresource = {}) const;
  // /api/v1 or /apis/GROUP/VERSION
  [[nodiscard]] std::string api_path() const;
  // As kubectl names it: pods, workflows.argoproj.io.
  [[nodiscard]] std::string name() const;

  bool operator==(const Resource&) const = default;
};

// Which objects of a resource to list or watch.
struct ListOptions {
  std::string ns;
  std::string labels;
  std::string fields;
  bool metadata_only = false;
  int page_size = 500;
};

// Percent-encoded, for a part of a URL or of a header's name.
std::string escaped(std::string_view text);

// Adds `key=value` to the query of `path`, unless `value` is empty.
std::string with_query(std::string path, std::string_view key, std::string_view value);

}  // namespace gangway::kube
