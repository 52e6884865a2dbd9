#include "server/metrics.h"

#include "tests/catch.h"

namespace gangway::server {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a series of usage goes when it has not grown for a day") {
  Metrics metrics;
  const auto has = [&](const char* ns) { return metrics.text().find(ns) != std::string::npos; };
  const Cost cost{.held = {{"cpu", 1}}, .lost = {{"cpu", 1}}};
  metrics.drop_idle_usage(Instant(100h));
  metrics.spent("deleted-team", "main", cost);
  metrics.spent("busy-team", "main", cost);
  metrics.drop_idle_usage(Instant(123h));
  metrics.spent("busy-team", "main", cost);
  CHECK(has("deleted-team"));
  metrics.drop_idle_usage(Instant(125h));
  CHECK(!has("deleted-team"));
  CHECK(has("busy-team"));
}

}  // namespace
}  // namespace gangway::server
