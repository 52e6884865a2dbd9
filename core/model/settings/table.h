// What there is to know about each setting, apart from what the planner does with it.
#pragma once

#include "core/model/settings/settings.h"

namespace gangway {

// Stores `text` in `policy`. Throws InputError, saying what is allowed, if the value is not valid for the key.
void apply(Key key, std::string_view text, Policy& policy);

// A valid value, for messages.
std::string_view example_for(Key key);

// The word that the config file's `allow` must list before authors may set this; empty if anyone may.
std::string_view permission_for(Key key, std::string_view value);

// Whether some setting of a run or template makes the steps inside wait for more than their own admission.
bool holds_back_steps(const Policy& scope);

}  // namespace gangway
