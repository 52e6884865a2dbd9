// Where each waiting run stands, and when its next step would start if nothing new came.
#pragma once

#include <deque>

#include "core/coordinator/line/line.h"
#include "core/model/stored/daily_usage.h"

namespace gangway::line {

struct Prospect {
  RunKey run;
  // nullopt if too little is known of how long things take.
  std::optional<Duration> wait;
  bool held_back = false;
  // For the first kExactPositions.
  std::optional<Predecessor> after;
};

// The first in line first. It plays the line forward with advance(), so its time grows with the line's length.
std::vector<Prospect> forecast(const Line& line, Room room, Time now);

// Turns a forecast into a range, by how wrong a queue's last forecasts were. They cannot know of runs and steps that
// are yet to come, and how much those matter depends on the order and on the load.
class Calibration {
 public:
  void learn(Duration foreseen, Duration waited);
  [[nodiscard]] TimeRange range(Duration foreseen, Time now) const;

  // What the next leader should know, and how it is told. Of what several LocalQueues have stored, the newest counts.
  [[nodiscard]] const std::optional<ForecastSpread>& spread() const { return spread_; }
  void recall(ForecastSpread stored, Time written);

 private:
  std::deque<double> ratios_;
  // nullopt until there are enough ratios.
  std::optional<ForecastSpread> spread_;
  Time recalled_;
};

}  // namespace gangway::line
