// What an unquoted YAML scalar means to kubectl, which follows YAML 1.1: `no` is false, `0o17` and `017` are 15, and
// `1_000` is 1000.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gangway {

// The boolean or number as JSON. nullopt if `text` is a string.
std::optional<std::string> yaml_literal(std::string_view text);

}  // namespace gangway
