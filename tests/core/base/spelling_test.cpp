#include "core/base/spelling.h"

#include <string>

#include "tests/catch.h"

namespace gangway {
namespace {

TEST_CASE("the edit distance counts each added, removed or changed byte, in either direction") {
  const auto [from, to, distance] = GENERATE(table<std::string, std::string, std::size_t>({{"", "", 0},
                                                                                           {"", "ui", 2},
                                                                                           {"plan", "plan", 0},
                                                                                           {"pln", "plan", 1},
                                                                                           {"plam", "plan", 1},
                                                                                           {"stauts", "status", 2}}));
  CHECK(edit_distance(from, to) == distance);
  CHECK(edit_distance(to, from) == distance);
}

}  // namespace
}  // namespace gangway
