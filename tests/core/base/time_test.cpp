#include "core/base/time.h"

#include "tests/catch.h"

namespace gangway {
namespace {

using namespace std::chrono_literals;

constexpr Time kMoment = std::chrono::sys_days(2026y / 1 / 2) + 3h + 4min + 5s;

TEST_CASE("times are read with any fraction and offset") {
  CHECK(parse_time("2026-01-02T03:04:05Z") == kMoment);
  CHECK(parse_time("2026-01-02T03:04:05.250000Z") == kMoment + 250ms);
  CHECK(parse_time("2026-01-02T05:34:05+02:30") == kMoment);
  for (const auto* text : {"", "2026-01-02", "2026-01-02T03:04:05", "2026-01-02T03:04:05Zx", "2026-13-02T03:04:05Z"}) {
    CHECK_FALSE(parse_time(text));
  }
}

TEST_CASE("times are written as the API server wants them") {
  CHECK(format_time(kMoment + 999ms) == "2026-01-02T03:04:05Z");
  CHECK(format_micro_time(kMoment + 7ms) == "2026-01-02T03:04:05.007000Z");
}

TEST_CASE("durations follow Go's syntax") {
  CHECK(parse_duration("20s") == 20s);
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration("1m500ms") == 60500ms);
  for (const auto* text : {"", "20", "s", "-1s", "1d", "1 s", "1..5s", "9999999h"}) CHECK_FALSE(parse_duration(text));
}

TEST_CASE("durations are shown in their two largest units") {
  CHECK(format_duration(-5s) == "0s");
  CHECK(format_duration(59999ms) == "59s");
  CHECK(format_duration(60s) == "1m");
  CHECK(format_duration(2h + 5min + 9s) == "2h5m");
  CHECK(format_duration(76h) == "3d4h");
}

}  // namespace
}  // namespace gangway
