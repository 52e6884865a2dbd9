// What the page asks for, as JSON. It is made of what the commands show.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/cluster_view.h"

namespace gangway::cli {

// `path` is one of queues, runs, runs/<namespace>/<kind>/<name> and usage/<by>/<since>. Null if there is no such thing.
// `ns` is empty for all namespaces, and `runs` are all that status_of gives.
nlohmann::json page_data(const ClusterView& cluster, const std::string& ns, std::span<const RunStatus> runs,
                         std::string_view path, Time now);

// Whether a browser that asked for this Host has come to the right place. A name that an attacker controls can be made
// to point at loopback, and then that site's scripts could read the page. `listen` is as given to `--listen`.
bool is_own_host(std::string_view host, std::string_view listen);

}  // namespace gangway::cli
