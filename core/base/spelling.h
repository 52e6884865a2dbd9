// For suggesting what a mistyped word was meant to be.
#pragma once

#include <cstddef>
#include <string_view>

namespace gangway {

// Past this many typos, a word is taken for another word.
inline constexpr std::size_t kMostTypos = 2;

// How many bytes must be added, removed or changed.
std::size_t edit_distance(std::string_view from, std::string_view to);

}  // namespace gangway
