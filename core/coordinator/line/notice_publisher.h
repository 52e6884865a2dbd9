// Which forecasts are worth a write to their runs. However long the lines are, writes keep to a fixed rate.
#pragma once

#include "core/coordinator/line/forecast.h"

namespace gangway::line {

// Shared by all lines.
class WriteAllowance {
 public:
  static constexpr Duration kInterval = std::chrono::milliseconds(200);
  static constexpr int kBurst = 50;

  bool take(Time now);

 private:
  // Token bucket: when it will be full again.
  Time repaid_;
};

// For one line.
class NoticePublisher {
 public:
  // The calibration must outlive it.
  explicit NoticePublisher(Calibration& calibration) : calibration_(calibration) {}

  // `prospects` were made at `asked`. Returns the runs that have a new notice.
  std::vector<RunKey> publish(const Line& line, std::span<const Prospect> prospects, Time asked,
                              WriteAllowance& allowance);
  // Call with each change of a run. `standing` is null if it has left the line.
  void observe(const RunKey& run, const Standing* standing);

  // Null unless one has been published during its present wait.
  [[nodiscard]] const Notice* notice_of(const RunKey& run) const;

 private:
  struct Entry {
    Notice notice;
    // The first forecast of this wait, and when it was made.
    std::optional<std::pair<Duration, Time>> first;
  };
  std::unordered_map<RunKey, Entry> entries_;
  Calibration& calibration_;
};

// Beyond kExactPositions it is rounded to its first digit, so that a long line does not change with each start.
int rounded_position(std::size_t position);

}  // namespace gangway::line
