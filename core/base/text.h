// Small text helpers that every layer needs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gangway {

// The whole of `text` as a decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view text);

std::string_view trim(std::string_view text);

// One line of at most `max_bytes`, cut between characters, with control characters and broken UTF-8 written as
// escapes. Users' text passes through this before it reaches a terminal, a warning or an Event.
std::string printable(std::string_view text, std::size_t max_bytes = 1024);

// Sixteen hex digits that depend on `text` alone. Stored names are built from this, so it must never change.
std::string fingerprint(std::string_view text);

std::string base64_encode(std::string_view bytes);
// Ignores line breaks. nullopt if `text` is not standard base64.
std::optional<std::string> base64_decode(std::string_view text);

}  // namespace gangway
