// Kubernetes objects from files, as `kubectl apply` would read them.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/base/json_view.h"
#include "core/cache/cache.h"

namespace gangway::cli {

struct Manifest {
  std::string file;
  JsonParser parser;
  JsonView object;
  // The line of each value in the file, by JSON pointer.
  std::map<std::string, int> lines;

  // The line of a Finding::path, or of the closest thing around it that the file has.
  [[nodiscard]] int line_of(std::string_view path) const;
};

// Every document of every file, with Lists opened. "-" is standard input.
std::vector<Manifest> read_manifests(std::span<const std::string> files);

// Gives each object what the API server would: a UID, and `ns` unless it names a namespace or has none. The one
// that the reference `owner` names gets the UID in that.
void complete(std::span<Manifest> manifests, const std::string& ns, JsonView owner = {});

// The first namespace that any of them is or names. `default` if there is none.
std::string first_namespace(std::span<const Manifest> manifests);

// Leaves out kinds that Gangway does not read.
void take_in(std::span<const Manifest> manifests, Cache& cache);

// The defaults if `file` is empty.
Config read_config_file(const std::string& file);

}  // namespace gangway::cli
