#include "core/model/stored/marks.h"

#include <fmt/format.h>

#include "core/base/file.h"
#include "tests/catch.h"

namespace gangway::mark {
namespace {

TEST_CASE("the chart calls the webhook for a change to any mark that the webhook guards") {
  const std::string hooks = read_file("charts/gangway/templates/mutating-webhooks.yaml", SIZE_MAX);
  for (const Row& row : kTable) {
    CAPTURE(row.name);
    if ((row.traits & (kKeptByLoop | kFixed)) != 0)
      CHECK(hooks.find(fmt::format("'{}'", row.name)) != std::string::npos);
  }
}

}  // namespace
}  // namespace gangway::mark
