#include "server/controller/line_keeper.h"

#include "core/base/log.h"
#include "core/objects/kueue_keys.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;

// Runs that are due may come first in a line, so they are heard first, but for no longer than this.
constexpr Duration kLongestHearing = 100ms;
constexpr Duration kFirstHearing = 10s;
constexpr Duration kTick = 1s;
constexpr Duration kLeastBetweenStudies = 2s;
// Advancing gets at most a tenth of the loop's thread. Forecasts get a hundredth of a core, on all threads together.
constexpr int kRestAfterAdvance = 10;
constexpr int kRestAfterStudy = 100;

}  // namespace

void LineKeeper::check_terms(const std::string& cluster_queue) {
  const auto queue = cache_.queues().cluster.find(cluster_queue);
  if (queue == cache_.queues().cluster.end()) return;
  const std::string& uid = queue->second.uid;
  for (const std::string& fault : queue->second.line.faults) {
    if (!reported_.insert(uid + fault).second) continue;
    log::warning(fault, {{"clusterQueue", cluster_queue}});
    const std::string api_version = std::string(kueue::kGroup) + "/" + std::string(kueue::kVersion);
    environment_.record({{api_version, "ClusterQueue", "", cluster_queue, uid}, true, "BadSetting", "", fault, fault});
  }
}

void LineKeeper::start_over() {
  overdue_ = environment_.steady_time() + kFirstHearing;
  has_advanced_ = false;
  for (const auto& entry : cache_.queues().cluster) check_terms(entry.first);
}

std::optional<Instant> LineKeeper::work(bool settled, bool plans_large_runs) {
  const Instant now = environment_.steady_time();
  if (now >= next_tick_) {
    next_tick_ = now + kTick;
    board_.note_time();
  }
  if (!board_.has_news()) return board_.has_tickets() ? std::optional(next_tick_) : std::nullopt;

  overdue_ = overdue_.value_or(now + kLongestHearing);
  const bool has_heard_all = settled && (has_advanced_ || !plans_large_runs);
  if (const Instant due = has_heard_all ? rest_until_ : std::max(rest_until_, *overdue_); now < due) return due;
  advance(now);
  if (now >= next_study_ && studying_ == 0) study(now);
  return next_tick_;
}

void LineKeeper::advance(Instant now) {
  overdue_.reset();
  has_advanced_ = true;
  for (const RunKey& key : board_.advance(environment_.wall_time())) notice_(key);
  rest_until_ = now + (environment_.steady_time() - now) * kRestAfterAdvance;
}

void LineKeeper::study(Instant now) {
  for (line::LineTable::ForecastJob& each : board_.forecast_jobs(environment_.wall_time())) {
    const auto study = std::make_shared<line::LineTable::ForecastJob>(std::move(each));
    const auto took = std::make_shared<Instant::duration>();
    const auto run = [this, study, took] {
      const Instant began = environment_.steady_time();
      study->run();
      *took = environment_.steady_time() - began;
    };
    ++studying_;
    // No namespace has this name, so forecasts share one turn in the background.
    environment_.in_background("/line", run, [this, study, took] {
      --studying_;
      next_study_ += *took * kRestAfterStudy;
      for (const RunKey& key : board_.publish(*study)) notice_(key);
    });
  }
  next_study_ = now + kLeastBetweenStudies + (environment_.steady_time() - now) * kRestAfterStudy;
}

}  // namespace gangway::controller
