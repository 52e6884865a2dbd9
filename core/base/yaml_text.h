// The text of a YAML file, before and beside the parser.
#pragma once

#include <string>
#include <string_view>

namespace gangway::yaml {

// Both throw InputError.
[[noreturn]] void refuse(int line, std::string_view cause);
[[noreturn]] void refuse_depth(int line);

// As UTF-8, and without what yaml-cpp would misread. Throws InputError.
std::string for_yaml_cpp(std::string_view file);

// What pasting leaves in a file, and no editor shows. The parser may stumble only on the next line.
std::string_view likely_cause(std::string_view text, int line);

}  // namespace gangway::yaml
