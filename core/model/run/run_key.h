// The one name by which Gangway knows a run.
#pragma once

#include <string>

#include "core/model/run/run.h"
#include "core/model/stored/names.h"

namespace gangway {

// "<namespace>/<run tag>". A run, its pods and the names of its Workloads all give the same key. Leases store it.
using RunKey = std::string;

inline RunKey run_key(const RunRef& run) { return run.ns + "/" + run_tag(run.uid); }

// Also for a key of the form "<namespace>/<name>".
inline std::string namespace_of(const std::string& key) { return key.substr(0, key.find('/')); }

}  // namespace gangway
