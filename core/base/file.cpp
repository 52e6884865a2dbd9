#include "core/base/file.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "core/base/text.h"

namespace gangway {
namespace {

[[noreturn]] void refuse(std::string_view name, std::string_view cause) {
  throw InputError(fmt::format("cannot read {}: {}", printable(name), cause));
}

std::string read_stream(std::FILE* stream, std::string_view name, std::size_t max_bytes) {
  std::string content;
  std::array<char, 16384> piece{};
  while (const auto count = std::fread(piece.data(), 1, piece.size(), stream)) {
    if (count > max_bytes - content.size()) refuse(name, fmt::format("it is larger than {} bytes", max_bytes));
    content.append(piece.data(), count);
  }
  if (std::ferror(stream) != 0) refuse(name, std::generic_category().message(errno));
  return content;
}

}  // namespace

std::string read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  if (path == "-") return read_stream(stdin, "standard input", max_bytes);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), &std::fclose);
  if (!file) refuse(path.native(), std::generic_category().message(errno));
  return read_stream(file.get(), path.native(), max_bytes);
}

}  // namespace gangway
