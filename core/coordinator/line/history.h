// How long the last steps of each template took, and how wrong the last forecasts were. Its memory is bounded, and
// losing it loses only accuracy.
#pragma once

#include <list>
#include <span>
#include <unordered_map>

#include "core/coordinator/line/forecast.h"
#include "core/model/stored/daily_usage.h"

namespace gangway::line {

class History {
 public:
  // Some 4 MB in all.
  static constexpr std::size_t kMostSeries = 10'000;
  static constexpr std::size_t kMostSamples = 16;

  void learn(const std::string& series, Duration took);

  // What the next leader should know of the series that begin with `prefix`, and how it is told.
  [[nodiscard]] StepDurations recent(std::string_view prefix, std::size_t most) const;
  void recall(const StepDurations& stored);
  // History counts before what is declared. nullopt with neither, and no limit.
  [[nodiscard]] std::optional<Estimate> estimate(const Timing& timing) const;
  // As Standing::work_left. Steps with no estimate count as the mean of the others.
  [[nodiscard]] std::optional<double> work_left(std::span<const RemainingWork> work, const Resources& whole) const;

  Calibration& calibration_of(const std::string& cluster_queue) { return calibrations_[cluster_queue]; }
  void forget_queue(const std::string& cluster_queue) { calibrations_.erase(cluster_queue); }

 private:
  struct Series {
    std::string name;
    std::vector<Duration> samples;
    Estimate estimate;
  };
  // The one that was last added to comes first.
  std::list<Series> recent_;
  std::unordered_map<std::string_view, std::list<Series>::iterator> by_name_;
  std::map<std::string, Calibration> calibrations_;
};

}  // namespace gangway::line
