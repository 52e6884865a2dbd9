#include "core/base/file.h"

#include "tests/catch.h"
#include "tests/core/base/scratch.h"

namespace gangway {
namespace {

TEST_CASE("a file is read whole, up to the limit") {
  testing::Scratch scratch;
  const std::string content = std::string(40000, 'x') + '\0' + "\r\n";
  const auto file = scratch.write("file", content);
  CHECK(read_file(file, content.size()) == content);
  CHECK_THROWS_WITH(read_file(file, content.size() - 1), Contains("larger than 40002 bytes"));
}

TEST_CASE("a file that cannot be read is named, with the cause") {
  const testing::Scratch scratch;
  CHECK_THROWS_WITH(read_file(scratch.path() / "gone", 10), Contains("gone: No such file"));
  CHECK_THROWS_WITH(read_file(scratch.path(), 10), Contains("Is a directory"));
}

}  // namespace
}  // namespace gangway
