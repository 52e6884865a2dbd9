#include "core/coordinator/line/history.h"

#include <algorithm>
#include <numeric>

namespace gangway::line {
namespace {

// A queue of slots covers nothing that steps request, and there all steps weigh the same.
constexpr double kLeastShare = 1e-9;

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
  estimate = {std::reduce(samples.begin(), samples.end()) / std::ssize(samples), std::ranges::max(samples)};
  if (recent_.size() <= kMostSeries) return;
  by_name_.erase(recent_.back().name);
  recent_.pop_back();
}

std::optional<Estimate> History::estimate(const Timing& timing) const {
  const auto known = by_name_.find(timing.series);
  if (!timing.declared && !timing.limit && known == by_name_.end()) return std::nullopt;
  const Duration limit = timing.limit.value_or(Duration::max());
  const Duration stated = timing.declared.value_or(limit);
  const Estimate found = known != by_name_.end() ? known->second->estimate : Estimate{stated, stated};
  return Estimate{std::min(found.usual, limit), std::min(found.longest, limit)};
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
