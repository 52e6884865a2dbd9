// YAML or JSON files into JSON, as kubectl reads them: YAML 1.1 scalars, anchors, merge keys, several documents, any
// line ending, and UTF-8 or UTF-16 with or without a byte order mark.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_view.h"

namespace gangway {

constexpr std::size_t kMaxYamlBytes = std::size_t{8} << 20;
constexpr std::size_t kMaxYamlDepth = 100;
// How many values the aliases of one file may stand for between them.
constexpr std::size_t kMaxYamlAliasValues = 100'000;

struct YamlDocument {
  std::string json;
  // The 1-based line of each value, by JSON pointer. A map's entry has the line of its key; the root's pointer is "".
  std::map<std::string, int> lines;
};

// Drops empty documents. Throws InputError, whose message starts with "line N: " where a line is to blame.
// A key that a map has twice is such an error, unless there is a set of `repeats` to note it in. Then the last counts.
std::vector<YamlDocument> read_yaml(std::string_view text, std::set<std::string>* repeats = nullptr);

// One document in block style, which kubectl reads as `value`.
std::string write_yaml(JsonView value);

}  // namespace gangway
