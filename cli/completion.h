// Shell completion. Each script only asks `gangway __complete WORDS...`, so it never goes out of date.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::cli {

// What may follow a command's name, and what may follow each of its flags that takes a value. The key "" has the
// first; it has the commands too, for the command "". An empty list leaves it to the shell to offer files.
using Grammar = std::map<std::string, std::map<std::string, std::vector<std::string>>>;

// For the last of `words`, which follow the program's name.
std::vector<std::string> completions(const Grammar& grammar, std::span<const std::string> words);

// `shell` is bash, zsh or fish.
std::string_view completion_script(std::string_view shell);

}  // namespace gangway::cli
