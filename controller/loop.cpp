#include "controller/loop.h"

#include <algorithm>
#include <set>

#include "base/log.h"
#include "controller/missing_run.h"
#include "status/wording.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;

constexpr int kRunsAtOnce = 8;
// A plan from a cache that lags for longer than this is still safe: every write has a precondition.
constexpr Duration kLongestCacheLag = 5s;
// A pod is often in the cache a moment before its run. After this long, the API server is asked.
constexpr Duration kRunOverdue = 1s;
constexpr Duration kFirstRetry = 50ms;
constexpr Duration kLongestRetry = 30s;
// A run gets at most about a tenth of the thread, so its cost grows with how long it runs, not with its events.
constexpr int kRestFactor = 10;
constexpr Duration kLongestRest = 2s;
// A failure is reported on the run once the same request has failed this often in a row, which takes a few seconds.
constexpr int kLastingError = 6;
constexpr int kLastingConflict = 9;
constexpr Duration kLongestSleep = 5s;
constexpr Duration kStuckAfter = 1min;

kube::ObjectReference reference_to(const RunRef& run) { return {run.api_version, run.kind, run.ns, run.name, run.uid}; }

}  // namespace

Loop::Loop(Environment& environment, Cache& cache, Observer& observer)
    : environment_(environment),
      cache_(cache),
      observer_(observer),
      alarm_(environment.executor()),
      last_turn_(now()) {}

bool Loop::is_stuck() const { return now() - last_turn_.load() > kStuckAfter; }

void Loop::notice(const RunKey& key) {
  RunState& state = states_[key];
  state.was_cached |= cache_.find_run(key) != nullptr;
  if (state.busy) {
    state.changed = true;
  } else {
    schedule(key, std::max(now(), state.not_before));
  }
}

void Loop::schedule(const RunKey& key, Instant due) {
  const auto before = queue_.next_due();
  queue_.add(key, due);
  if (queue_.next_due() != before) alarm_.ring();
}

void Loop::lead(bool leading) {
  leading_ = leading;
  // Slots join their queue in the order in which they are made.
  auto keys = cache_.run_keys();
  std::ranges::stable_sort(keys, {}, [&](const RunKey& key) {
    const Run* run = cache_.find_run(key);
    return run != nullptr ? run->created : Time();
  });
  for (const auto& key : keys) notice(key);
}

kube::Task<> Loop::run() {
  while (true) {
    const auto due = start_due_runs();
    const Duration until_due = due ? std::chrono::ceil<Duration>(*due - now()) : kLongestSleep;
    co_await alarm_.sleep(std::clamp<Duration>(until_due, 0ms, kLongestSleep));
  }
}

std::optional<Instant> Loop::start_due_runs() {
  last_turn_ = now();
  while (busy_ < kRunsAtOnce) {
    auto key = queue_.take(now());
    if (!key) return queue_.next_due();
    RunState& state = states_[*key];
    if (std::exchange(state.busy, true)) {
      state.changed = true;
      continue;
    }
    ++busy_;
    kube::spawn(environment_.executor(), reconcile(std::move(*key)));
  }
  return std::nullopt;
}

kube::Task<> Loop::reconcile(RunKey key) {
  RunState& state = states_[key];
  state.changed = false;
  try {
    co_await act(key, state);
  } catch (const std::exception& error) {
    observer_.reconciled(true);
    retry(key, state, {}, {"the plan", error.what()});
  }
  state.busy = false;
  if (state.changed) {
    notice(key);
  } else if (!cache_.knows(key) && state.waits.empty()) {
    states_.erase(key);
  }
  if (busy_-- == kRunsAtOnce) alarm_.ring();
}

kube::Task<> Loop::act(const RunKey& key, RunState& state) {
  const Instant started = now();
  cache_.refresh(key);
  if (!leading_ || !cache_.knows(key)) {
    record_waits(state, {});
    record_shares(key, {});
    co_return;
  }
  if (!caches_have_caught_up(key, state)) co_return;
  if (cache_.find_run(key) != nullptr) {
    state.gone = false;
    state.missing_since.reset();
  } else if (!state.gone) {
    co_await look_for_run(key, state);
    co_return;
  }

  Snapshot snapshot = cache_.snapshot(key);
  snapshot.gone = snapshot.run == nullptr;
  for (const auto& [other, shares] : shares_) {
    if (other != key) snapshot.other_shares.insert(snapshot.other_shares.end(), shares.begin(), shares.end());
  }
  const Time wall_time = environment_.wall_time();
  Plan planned = plan(snapshot, wall_time);
  Context context{.run = {.ns = key.substr(0, key.find('/'))}, .schedulers = snapshot.queues.schedulers};
  if (const Run* run = snapshot.run) context = {run->ref, run->version, run->hold, snapshot.queues.schedulers};
  record_waits(state, std::move(planned.waits));
  record_shares(key, std::move(planned.shares));
  // The plan's time is of the wall clock, which may be set meanwhile. It is looked at again at least this often.
  if (planned.wake) schedule(key, now() + std::min<Duration>(*planned.wake - wall_time, 1min));
  state.not_before = now() + std::min<Instant::duration>(kLongestRest, (now() - started) * kRestFactor);

  Outcome outcome;
  if (!planned.actions.empty()) outcome = co_await carry_out(environment_, leading_, context, planned.actions);
  observer_.reconciled(outcome.failure && (!outcome.failure->is_conflict || state.repeats >= kLastingConflict));
  report(context.run, planned.actions, outcome);
  state.expectations = std::move(outcome.expectations);
  state.expectations_end = now() + kLongestCacheLag;
  // What was written may have shown up already, or have changed nothing.
  state.changed |= !state.expectations.empty();
  if (outcome.failure) {
    retry(key, state, context.run, *outcome.failure);
  } else {
    state.failures = state.repeats = 0;
  }
}

bool Loop::caches_have_caught_up(const RunKey& key, RunState& state) {
  auto& expected = state.expectations;
  while (!expected.empty() && is_met(expected.back(), cache_)) expected.pop_back();
  if (expected.empty() || now() >= state.expectations_end) {
    expected.clear();
    return true;
  }
  schedule(key, state.expectations_end);
  return false;
}

kube::Task<> Loop::look_for_run(const RunKey& key, RunState& state) {
  const Snapshot snapshot = cache_.snapshot(key);
  if (std::ranges::none_of(snapshot.pods, &Pod::managed) && snapshot.workloads.empty()) co_return;
  const std::optional<RunRef> run = run_named_in(snapshot);
  // With no name to ask for, the cache gets longer to catch up.
  const Duration patience = !run ? kLongestRetry : kRunOverdue;
  state.missing_since = state.missing_since.value_or(now());
  const Instant due = *state.missing_since + (state.was_cached ? 0ms : patience);
  if (now() < due) {
    schedule(key, due);
    co_return;
  }
  state.gone = true;
  if (run) state.gone = co_await is_gone(environment_, *run);
  state.changed |= state.gone;
  if (!state.gone) schedule(key, now() + kLongestCacheLag);
}

void Loop::record_waits(RunState& state, std::vector<Wait> waits) {
  const auto count = [&](const std::vector<Wait>& all, int sign) {
    std::set<std::pair<std::string_view, Reason>> seen;
    for (const Wait& wait : all) {
      const Reason reason = reason_of(wait);
      observer_.waiting(wait.queue, reason_name(reason), sign * wait.pods,
                        seen.emplace(wait.queue, reason).second ? sign : 0);
    }
  };
  count(waits, 1);
  count(state.waits, -1);
  std::set<std::string_view> subjects;
  for (const Wait& wait : waits) subjects.insert(wait.subject);
  for (const Wait& old : state.waits) {
    if (leading_ && subjects.insert(old.subject).second) observer_.waited(environment_.wall_time() - old.since);
  }
  state.waits = std::move(waits);
}

void Loop::record_shares(const RunKey& key, std::vector<LockShare> shares) {
  const auto known = shares_.find(key);
  if (known == shares_.end() ? shares.empty() : known->second == shares) return;
  shares_.erase(key);
  for (const auto& other : shares_) notice(other.first);
  if (!shares.empty()) shares_.emplace(key, std::move(shares));
}

void Loop::report(const RunRef& run, const std::vector<Action>& actions, const Outcome& outcome) {
  for (std::size_t index = 0; index < actions.size(); ++index) {
    const Action& each = actions[index];
    const auto* change = std::get_if<action::ChangeStatus>(&each);
    const auto* removal = std::get_if<action::RemoveFinalizers>(&each);
    // Removing our own finalizer is routine.
    const bool sweeps = (removal != nullptr && (removal->queue_finalizer || removal->gates)) ||
                        (change != nullptr && change->change == StatusChange::kFinish);
    if (sweeps && outcome.done[index]) observer_.swept();
    // An Event goes with the write to the run, which is what keeps the next plan from having it again.
    const auto* event = std::get_if<action::RecordEvent>(&each);
    if (event == nullptr || !outcome.recorded) continue;
    if (event->eviction) observer_.evicted(event->reason);
    if (event->requeue) observer_.requeued(cause_name(*event->requeue));
    log::info(event->note, {{"reason", event->reason}, {"namespace", run.ns}, {"run", run.name}});
    environment_.record({reference_to(run), event->warning, event->reason, "", event->note, event->key});
  }
}

void Loop::retry(const RunKey& key, RunState& state, const RunRef& run, const Failure& failure) {
  schedule(key, now() + std::min(kLongestRetry, kFirstRetry * (1 << std::min(state.failures++, 16))));
  const bool is_repeat = std::exchange(state.failing_request, failure.request) == failure.request;
  // Conflicts on different objects are only a busy run. Errors add up whatever they are about.
  state.repeats = is_repeat || !failure.is_conflict ? state.repeats + 1 : 1;
  const bool is_lasting = state.repeats >= (failure.is_conflict ? kLastingConflict : kLastingError);
  if (failure.is_conflict && !is_lasting) return;
  const std::string error = failure.request + ": " + failure.message;
  log::warning("cannot carry out a plan", {{"run", key}, {"name", run.name}, {"error", error}});
  if (is_lasting && !run.uid.empty()) environment_.record({reference_to(run), true, "WriteFailed", "", error, error});
}

}  // namespace gangway::controller
