#include "cli/usage/usage.h"

#include "cli/ui/page_data.h"
#include "tests/catch.h"

namespace gangway::cli {
namespace {

TEST_CASE("a name stays text in a spreadsheet") {
  const std::map<std::string, std::string> cells{{"train-1", R"("train-1")"}, {"=1+1", R"("'=1+1")"},
                                                 {"1e5", R"("'1e5")"},        {"mar-1", R"("'mar-1")"},
                                                 {"true", R"("'true")"},      {"a,\"b\"", R"("a,""b""")"}};
  for (const auto& [name, cell] : cells) {
    const UsageRow row{.ns = "ns", .name = name, .totals = {.runs = 1, .cost = {{{"cpu", 1.5}}}}};
    CHECK(usage_as_csv({&row, 1}, UsageBy::kRun) ==
          "namespace,run,runs,partial,waited,requeues,\"held cpu\",\"lost cpu\"\r\n\"ns\"," + cell +
              ",1,0,0,0,1.5,0\r\n");
  }
}

TEST_CASE("an age may have days") {
  using namespace std::chrono_literals;
  CHECK(parse_age("7d") == 168h);
  CHECK(parse_age("1d12h") == 36h);
  CHECK(parse_age("90m") == 90min);
  for (const char* bad : {"", "d", "1h1d", "7days", "-1d"}) CHECK(parse_age(bad) == std::nullopt);
}

TEST_CASE("the page answers to addresses, to localhost and to the name that it listens on") {
  for (const char* host : {"127.0.0.1:8420", "[::1]:8420", "LocalHost", "10.0.0.1", "desk:1"})
    CHECK(is_own_host(host, "desk:8420"));
  for (const char* host : {"", "example.com", "localhost.example.com", "127.0.0.1.example.com:8420"})
    CHECK(!is_own_host(host, ":8420"));
}

}  // namespace
}  // namespace gangway::cli
