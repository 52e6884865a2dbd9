// Wall-clock time as Kubernetes writes it. Logic takes `now` as a parameter and never reads a clock.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gangway {

using Duration = std::chrono::milliseconds;
// For delays. Unlike the wall clock, its clock is never set back or forward.
using Instant = std::chrono::steady_clock::time_point;
using Time = std::chrono::sys_time<Duration>;

Time wall_clock();

// RFC 3339, with any fraction and offset.
std::optional<Time> parse_time(std::string_view text);
// 2026-01-02T03:04:05Z
std::string format_time(Time time);
// 2026-01-02T03:04:05.000000Z: Leases and Events insist on six digits.
std::string format_micro_time(Time time);

// From the first time to the second.
using TimeSpan = std::pair<Time, Time>;
// The time that at least one of the spans covers.
Duration length_of_union(std::vector<TimeSpan> spans);

// Go's syntax, such as 20s, 1h30m or 1.5h.
std::optional<Duration> parse_duration(std::string_view text);
// As parse_duration, but the text may begin with whole days: 7d, 1d12h.
std::optional<Duration> parse_age(std::string_view text);
// The two largest units, as kubectl shows ages: 45s, 3m20s, 2h5m, 3d4h.
std::string format_duration(Duration duration);

}  // namespace gangway
