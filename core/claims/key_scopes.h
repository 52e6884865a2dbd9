// Which scopes of a run hold a concurrency key.
//
// Keys extend the order of core/claims/budgets.h, so that still no set of runs can deadlock: the run's key, the run's
// own slot, a template's key, other slots, then compute. A template's key that would be taken out of that order is
// refused.
#pragma once

#include <functional>

#include "core/claims/budgets.h"

namespace gangway {

// Fills in Budgets::keys and Cover::key. `around_gangs` widens a scope until it splits no gang.
void place_keys(const Run& run, const std::function<NodeId(NodeId)>& around_gangs, Budgets& budgets);

// Whether the run as a whole has a key, even one that is not filled in yet.
bool has_run_key(const Run& run, const Budgets& budgets);

// Whether a part of the run that has yet to end has a key, or may turn out to have one.
bool has_keys_ahead(const Run& run, const Budgets& budgets);

// Whether `path` is that of the node at `scope`, or of one inside it.
bool is_within(std::string_view path, std::string_view scope);

}  // namespace gangway
