#include "core/coordinator/line/history.h"

#include <algorithm>
#include <numeric>

namespace gangway::line {
namespace {

// A queue of slots covers nothing that steps request, and there all steps weigh the same.
constexpr double kLeastShare = 1e-9;
constexpr int kErraticFactor = 10;
constexpr Duration kErraticSlack = std::chrono::minutes(1);

}  // namespace

void History::learn(const std::string& series, Duration took) {
  if (const auto known = by_name_.find(series); known != by_name_.end()) {
    recent_.splice(recent_.begin(), recent_, known->second);
  } else {
    recent_.push_front({series});
    by_name_.emplace(recent_.front().name, recent_.begin());
  }
  auto& [name, samples, estimate] = recent_.front();
  if (samples.size() == kMostSamples) samples.erase(samples.begin());
  samples.push_back(std::max(took, Duration(0)));
  const auto [shortest, longest] = std::ranges::minmax(samples);
  estimate = {std::reduce(samples.begin(), samples.end()) / std::ssize(samples), longest,
              longest > kErraticFactor * shortest + kErraticSlack};
  if (recent_.size() <= kMostSeries) return;
  by_name_.erase(recent_.back().name);
  recent_.pop_back();
}

StepDurations History::recent(std::string_view prefix, std::size_t most) const {
  StepDurations found;
  for (auto series = recent_.begin(); series != recent_.end() && found.size() < most; ++series) {
    if (series->name.starts_with(prefix)) found.emplace(series->name, series->samples);
  }
  return found;
}

void History::recall(const StepDurations& stored) {
  for (const auto& [series, samples] : stored) {
    if (by_name_.contains(series)) continue;
    for (const Duration took : samples) learn(series, took);
  }
}

std::optional<Estimate> History::estimate(const Timing& timing) const {
  const auto known = by_name_.find(timing.series);
  if (!timing.declared && !timing.limit && known == by_name_.end()) return std::nullopt;
  const Duration limit = timing.limit.value_or(Duration::max());
  const Duration stated = timing.declared.value_or(limit);
  const Estimate found = known != by_name_.end() ? known->second->estimate : Estimate{stated, stated};
  return Estimate{std::min(found.usual, limit), std::min(found.longest, limit), found.is_erratic};
}

std::optional<double> History::work_left(std::span<const RemainingWork> work, const Resources& whole) const {
  double known_work = 0;
  double known_seconds = 0;
  double known_steps = 0;
  double unknown_shares = 0;
  for (const auto& [timing, requests, count] : work) {
    const double shares = count * std::max(kLeastShare, dominant_share(requests, whole));
    const auto found = estimate(timing);
    if (!found) {
      unknown_shares += shares;
      continue;
    }
    const double seconds = std::chrono::duration<double>(found->usual).count();
    known_work += shares * seconds;
    known_seconds += count * seconds;
    known_steps += count;
  }
  if (known_steps == 0) return std::nullopt;
  return known_work + unknown_shares * known_seconds / known_steps;
}

}  // namespace gangway::line
