#include "controller/loop.h"

#include <algorithm>
#include <set>

#include "base/log.h"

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

}  // namespace

Loop::Loop(kube::Client client, Inventory& inventory, kube::Reporter reporter, Observer& observer)
    : client_(std::move(client)),
      inventory_(inventory),
      events_(client_, std::move(reporter)),
      observer_(observer),
      alarm_(client_.executor()) {
  kube::spawn(client_.executor(), dispatch());
}

void Loop::notice(const RunKey& key) {
  RunState& state = states_[key];
  state.was_cached |= inventory_.find_run(key) != nullptr;
  if (state.busy) {
    state.changed = true;
  } else {
    schedule(key, std::max(wall_clock(), state.not_before));
  }
}

void Loop::schedule(const RunKey& key, Time due) {
  const auto before = queue_.next_due();
  queue_.add(key, due);
  if (queue_.next_due() != before) alarm_.ring();
}

void Loop::lead(bool leading) {
  leading_ = leading;
  // Slots join their queue in the order in which they are made.
  auto keys = inventory_.run_keys();
  std::ranges::stable_sort(keys, {}, [&](const RunKey& key) {
    const Run* run = inventory_.find_run(key);
    return run != nullptr ? run->created : Time();
  });
  for (const auto& key : keys) notice(key);
}

kube::Task<> Loop::dispatch() {
  while (true) {
    while (busy_ < kRunsAtOnce) {
      auto key = queue_.take(wall_clock());
      if (!key) break;
      RunState& state = states_[*key];
      if (std::exchange(state.busy, true)) {
        state.changed = true;
        continue;
      }
      ++busy_;
      kube::spawn(client_.executor(), reconcile(std::move(*key)));
    }
    const auto due = busy_ < kRunsAtOnce ? queue_.next_due() : std::nullopt;
    const Duration pause = due ? std::clamp<Duration>(*due - wall_clock(), 0ms, 1min) : 1h;
    co_await alarm_.sleep(pause);
  }
}

kube::Task<> Loop::reconcile(RunKey key) {
  RunState& state = states_[key];
  state.changed = false;
  try {
    co_await act(key, state);
  } catch (const std::exception& error) {
    observer_.reconciled(true);
    retry(key, state, {}, {.error = error.what()});
  }
  state.busy = false;
  if (state.changed) {
    notice(key);
  } else if (!inventory_.knows(key) && state.waits.empty()) {
    states_.erase(key);
  }
  if (busy_-- == kRunsAtOnce) alarm_.ring();
}

kube::Task<> Loop::act(const RunKey& key, RunState& state) {
  const auto started = std::chrono::steady_clock::now();
  inventory_.refresh(key);
  if (!leading_ || !inventory_.knows(key)) {
    record_waits(state, {});
    record_shares(key, {});
    co_return;
  }
  if (!caches_have_caught_up(key, state)) co_return;
  if (inventory_.find_run(key) == nullptr && !state.gone) {
    co_await look_for_run(key, state);
    co_return;
  }

  Snapshot snapshot = inventory_.snapshot(key);
  snapshot.gone = snapshot.run == nullptr;
  for (const auto& [other, shares] : shares_) {
    if (other != key) snapshot.other_shares.insert(snapshot.other_shares.end(), shares.begin(), shares.end());
  }
  Plan planned = plan(snapshot, wall_clock());
  Context context{.run = {.ns = key.substr(0, key.find('/'))}, .schedulers = snapshot.queues.schedulers};
  if (const Run* run = snapshot.run) context = {run->ref, run->version, run->hold, snapshot.queues.schedulers};
  record_waits(state, std::move(planned.waits));
  record_shares(key, std::move(planned.shares));
  if (planned.wake) schedule(key, *planned.wake);
  const auto took = std::chrono::steady_clock::now() - started;
  state.not_before = wall_clock() + std::min(kLongestRest, std::chrono::floor<Duration>(took * kRestFactor));

  Outcome outcome;
  if (!planned.actions.empty()) outcome = co_await carry_out(client_, context, planned.actions);
  observer_.reconciled(!outcome.error.empty());
  if (outcome.recorded) report(context.run, planned.actions);
  state.expectations = std::move(outcome.expectations);
  state.expectations_end = wall_clock() + kLongestCacheLag;
  // What was written may have shown up already, or have changed nothing.
  state.changed |= !state.expectations.empty();
  retry(key, state, context.run, outcome);
}

bool Loop::caches_have_caught_up(const RunKey& key, RunState& state) {
  auto& expected = state.expectations;
  while (!expected.empty() && is_met(expected.back(), inventory_)) expected.pop_back();
  if (expected.empty() || wall_clock() >= state.expectations_end) {
    expected.clear();
    return true;
  }
  schedule(key, state.expectations_end);
  return false;
}

// Sweeping deletes pods, so a run counts as gone only on the API server's word.
kube::Task<> Loop::look_for_run(const RunKey& key, RunState& state) {
  const Snapshot snapshot = inventory_.snapshot(key);
  const auto pod = std::ranges::find_if(snapshot.pods, &Pod::managed);
  if (pod == snapshot.pods.end() && snapshot.workloads.empty()) co_return;
  const RunRef run = pod != snapshot.pods.end() ? (*pod)->origin.run : RunRef();
  const auto path = run_path(run);
  // With only Workloads left there is no name to ask for, and no pod to harm. The cache gets longer to catch up.
  const Time due = (state.missing_since = state.missing_since.value_or(wall_clock())).value() +
                   (run.uid.empty() ? kLongestRetry : kRunOverdue);
  state.gone = state.was_cached || (path.empty() && (!run.uid.empty() || wall_clock() >= due));
  if (!state.gone && wall_clock() >= due) {
    const kube::Request request = kube::get(path);
    const kube::Response response = co_await client_.send(request);
    JsonParser parser;
    state.gone = response.status == kube::kNotFound ||
                 (response.ok() && kube::parse_leniently(parser, response.body)["metadata"]["uid"].str() != run.uid);
  }
  state.changed |= state.gone;
  if (!state.gone) schedule(key, wall_clock() < due ? due : wall_clock() + kLongestCacheLag);
}

void Loop::record_waits(RunState& state, std::vector<Wait> waits) {
  const auto count = [&](const std::vector<Wait>& all, int sign) {
    std::set<std::pair<std::string_view, Wait::Reason>> seen;
    for (const Wait& wait : all) {
      observer_.waiting(wait.queue, reason_name(wait.reason), sign * wait.pods,
                        seen.emplace(wait.queue, wait.reason).second ? sign : 0);
    }
  };
  count(waits, 1);
  count(state.waits, -1);
  std::set<std::string_view> subjects;
  for (const Wait& wait : waits) subjects.insert(wait.subject);
  for (const Wait& old : state.waits) {
    if (leading_ && subjects.insert(old.subject).second) observer_.waited(wall_clock() - old.since);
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

void Loop::report(const RunRef& run, const std::vector<Action>& actions) {
  for (const Action& each : actions) {
    const auto* change = std::get_if<action::ChangeStatus>(&each);
    if (std::holds_alternative<action::Tidy>(each) || (change != nullptr && change->change == StatusChange::kFinish))
      observer_.swept();
    const auto* event = std::get_if<action::Announce>(&each);
    if (event == nullptr) continue;
    if (event->eviction) observer_.evicted(event->reason);
    log::info(event->note, {{"reason", event->reason}, {"namespace", run.ns}, {"run", run.name}});
    events_.record({{run.api_version, run.kind, run.ns, run.name, run.uid},
                    event->warning,
                    event->reason,
                    "",
                    event->note,
                    event->key});
  }
}

void Loop::retry(const RunKey& key, RunState& state, const RunRef& run, const Outcome& outcome) {
  if (outcome.error.empty() && !outcome.conflict) {
    state.failures = 0;
    return;
  }
  const Time due = wall_clock() + std::min(kLongestRetry, kFirstRetry * (1 << std::min(state.failures++, 16)));
  schedule(key, due);
  if (outcome.error.empty()) return;
  log::warning("cannot carry out a plan", {{"run", key}, {"name", run.name}, {"error", outcome.error}});
  // A fault that lasts is a reason for the run's wait.
  constexpr int kLasting = 6;
  if (state.failures >= kLasting && !run.uid.empty()) {
    events_.record({{run.api_version, run.kind, run.ns, run.name, run.uid},
                    true,
                    "WriteFailed",
                    "",
                    outcome.error,
                    outcome.error});
  }
}

}  // namespace gangway::controller
