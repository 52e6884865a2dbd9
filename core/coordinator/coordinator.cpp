#include "core/coordinator/coordinator.h"

#include <algorithm>
#include <utility>

namespace gangway {
namespace {

// A plan that is due may belong at the head of a line, so the lines wait this long for it.
constexpr Duration kLongestWaitForPlans = std::chrono::milliseconds(100);
constexpr Duration kLongestWaitForFirstPlans = std::chrono::seconds(10);
// Time alone can starve a gang.
constexpr Duration kLineTick = std::chrono::seconds(1);

}  // namespace

void Coordinator::start_over(Instant now) {
  keys_ = {};
  due_ = {};
  wake_.clear();
  ++epoch_;
  lines_barrier_.reset();
  first_advance_by_ = now + kLongestWaitForFirstPlans;
}

void Coordinator::report(const RunKey& run, RunReport report, Time time) {
  circles_.record(run, std::move(report.stall), report.is_under_way);
  lines_.record(run, std::move(report.line), time);
  // A plan that began before the Leases were read cannot say whether its run still needs a key.
  if (report.epoch != epoch_) {
    wake_.insert(run);
    return;
  }
  const bool has_keys = !report.keys.contenders.empty() || report.keys.has_keys_ahead;
  due_.note_report(run, {.lines = report.is_under_way, .keys = has_keys});
  keys_.report(run, std::move(report.keys));
}

void Coordinator::note_missing(const RunKey& run, Time time, Instant now) {
  circles_.record(run, {}, false);
  lines_.record(run, {.cut_short = true}, time);
  due_.forget(run);
  keys_.note_missing(run, now);
}

void Coordinator::answer(const CoordinatorRequest& request, CoordinatorAnswer answer, Instant now) {
  const bool knew_holders = keys_.knows_holders();
  for (const RunKey& run : keys_.answer(request, std::move(answer), now)) {
    // The next round must wait for the run's new report, even if it begins before the driver has woken the run.
    due_.expect(run, now);
    wake_.insert(run);
  }
  if (knew_holders != keys_.knows_holders()) ++epoch_;
}

Effects Coordinator::advance(Time time, Instant now) {
  Effects effects{.wake = std::exchange(wake_, {})};
  keys_.advance(due_, now, effects);
  advance_circles(now, effects);
  advance_lines(time, now, effects);
  return effects;
}

void Coordinator::guess_holders() {
  keys_.guess();
  circles_.advance({}, [](const RunKey& /*run*/) { return true; });
}

void Coordinator::advance_circles(Instant now, Effects& effects) {
  if (const auto due = circles_.next_look(); due && *due <= now) {
    effects.wake.merge(circles_.advance(now, [&](const RunKey& run) { return due_.is_due(run, now); }));
    lines_.set_standstill(circles_.standstill());
  }
  if (const auto due = circles_.next_look()) effects.advance_again_at(*due);
}

void Coordinator::advance_lines(Time time, Instant now, Effects& effects) {
  if (now >= next_tick_) {
    next_tick_ = now + kLineTick;
    lines_.note_time();
  }
  if (lines_.has_tickets()) effects.advance_again_at(next_tick_);
  if (!lines_.has_news()) return;
  if (!lines_barrier_)
    lines_barrier_ = due_.barrier(&Interests::lines, "", now, std::max(now + kLongestWaitForPlans, first_advance_by_));
  if (!due_.is_open(*lines_barrier_, now)) return effects.advance_again_at(lines_barrier_->deadline);
  lines_barrier_.reset();
  first_advance_by_ = {};
  effects.wake.merge(lines_.advance(time));
  effects.lines_have_advanced = true;
}

SharedView Coordinator::view_of(const RunKey& run, std::span<const keys::Lender> makers) const {
  return {circles_.findings_of(run),    lines_.turns_of(run),  keys_.statuses_of(run),
          keys_.missing_key_of(makers), keys_.knows_holders(), epoch_};
}

}  // namespace gangway
