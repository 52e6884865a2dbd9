// The Lease that records who holds a concurrency key. It lives in Gangway's own namespace, where no author can edit it.
#pragma once

#include "core/base/json_view.h"
#include "core/coordinator/keys/contender.h"

namespace gangway::keys {

struct Holder {
  RunKey run;
  std::string name;
  // As Place::path.
  std::string path;
  int limit = 1;

  bool operator==(const Holder&) const = default;
};

struct LeaseRecord {
  std::vector<Holder> holders;
  // The latest run that has ever had the key.
  std::optional<Submission> newest;

  bool operator==(const LeaseRecord&) const = default;
};

struct Lease {
  LeaseRecord record;
  // The Lease's resourceVersion. Empty if the Lease does not exist.
  std::string version;
};

KeyId key_id(std::string_view ns, bool of_run, std::string_view text);
std::string namespace_of_key(const KeyId& key);
bool is_of_run(const KeyId& key);

// What is damaged is left out.
Lease read_lease(JsonView object);
// `text` is the key itself, for administrators to read.
std::string write_lease(const KeyId& key, std::string_view text, const Lease& lease);

}  // namespace gangway::keys
