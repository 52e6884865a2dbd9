// Reading whole files, with a limit on their size.
#pragma once

#include <filesystem>
#include <string>

#include "core/base/json_view.h"

namespace gangway {

// "-" is standard input. Throws InputError, which names the file and the cause.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace gangway
