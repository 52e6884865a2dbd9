// The API server stores some JSON that simdjson refuses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gangway {

// `json` with integers past 64 bits as floats, and with null for values that are nested more than `deepest` levels.
std::string within_limits(std::string_view json, std::size_t deepest = INT32_MAX);

}  // namespace gangway
