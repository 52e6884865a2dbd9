#include "server/controller/loop.h"

#include <algorithm>
#include <future>
#include <set>

#include "core/base/log.h"
#include "core/waits/wording.h"
#include "server/controller/missing_run.h"
#include "server/controller/orphans.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;

// A large run, or one with many writes, leaves its place to the next. It is held back in other ways.
constexpr int kRunsAtOnce = 8;
// A pod is often in the cache a moment before its run. After this long, the API server is asked.
constexpr Duration kRunOverdue = 1s;
constexpr Duration kLooksForMissingRun = 5s;
constexpr Duration kFirstRetry = 50ms;
constexpr Duration kLongestRetry = 30s;
// A run gets at most about a tenth of the thread, so its cost grows with how long it runs, not with its events.
constexpr int kRestFactor = 10;
constexpr Duration kLongestRest = 2s;
// A failure is reported on the run once the same request has failed this often in a row, which takes a few seconds.
constexpr int kLastingError = 6;
constexpr int kLastingConflict = 9;
constexpr Duration kLongestSleep = 5s;
constexpr Duration kMeterReadings = 15s;
constexpr Duration kLooksForOrphans = 2s;
constexpr Duration kStuckAfter = 1min;
// No run is planned while a leader that is leaving waits for its last writes.
constexpr Duration kLongestWaitToSettle = 2s;
constexpr Duration kLooksForSettling = 5ms;

kube::ObjectReference reference_to(const RunRef& run) { return {run.api_version, run.kind, run.ns, run.name, run.uid}; }

}  // namespace

Loop::Loop(Environment& environment, Cache& cache, Observer& observer)
    : environment_(environment),
      cache_(cache),
      observer_(observer),
      alarm_(environment.executor()),
      coordinator_(cache.queues(), cache.usage()),
      driver_(coordinator_, environment, cache, alarm_, std::bind_front(&Loop::notice, this)),
      bookkeeper_(environment, cache, coordinator_.history()),
      queue_faults_(environment),
      last_turn_(now()) {
  cache.follow_queues(std::bind_front(&Loop::notice_queue, this));
}

bool Loop::is_stuck() const { return now() - last_turn_.load() > kStuckAfter; }

void Loop::notice(const RunKey& key) {
  RunState& state = states_[key];
  state.was_cached |= cache_.find_run(key) != nullptr;
  const Instant due = std::max(now(), state.not_before);
  // A run that has left its place is busy for long, so no decision waits for its next plan.
  if (!state.busy || state.has_place) coordinator_.expect(key, due);
  if (state.busy) {
    state.changed = true;
  } else {
    schedule(key, due);
  }
}

void Loop::notice_queue(const std::string& cluster_queue) {
  if (!writers_.leading) return;
  if (const auto queue = cache_.queues().cluster.find(cluster_queue); queue != cache_.queues().cluster.end())
    queue_faults_.check(cluster_queue, queue->second);
  coordinator_.note_usage(cluster_queue);
  alarm_.ring();
}

void Loop::schedule(const RunKey& key, Instant due) {
  const auto before = queue_.next_due();
  queue_.add(key, due);
  if (queue_.next_due() != before) alarm_.ring();
}

void Loop::lead(bool leading) {
  writers_.leading = leading;
  is_handing_over_ = false;
  led_since_ = environment_.wall_time();
  driver_.start_over();
  // Another leader may have counted the time since these were last read.
  for (auto& [key, state] : states_) {
    if (leading && !state.busy) state.meter.reset();
  }
  if (leading) bookkeeper_.take_over(led_since_);
  if (!leading) bookkeeper_.resign();
  observer_.keys_in_use(0);
  alarm_.ring();
  for (const auto& entry : cache_.queues().cluster) notice_queue(entry.first);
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
  if (is_handing_over_) return std::nullopt;
  // A run that holds quota for days may have no event in that time.
  if (now() >= next_meter_reading_) {
    next_meter_reading_ = now() + kMeterReadings;
    bookkeeper_.write_what_is_due(read_meters());
  }
  if (writers_.leading && now() >= next_look_for_orphans_) {
    next_look_for_orphans_ = now() + kLooksForOrphans;
    free_orphaned_workloads(environment_, cache_);
  }
  start_plans();
  const auto coordination = writers_.leading ? driver_.advance() : std::nullopt;
  observer_.keys_in_use(coordinator_.keys_in_use());
  // The Coordinator may have made runs due.
  const auto runs = places_taken_ < kRunsAtOnce ? queue_.next_due() : std::nullopt;
  return runs && coordination ? std::min(runs, coordination) : std::max(runs, coordination);
}

void Loop::start_plans() {
  while (places_taken_ < kRunsAtOnce) {
    auto key = queue_.take(now());
    if (!key) return;
    RunState& state = states_[*key];
    if (std::exchange(state.busy, true)) {
      state.changed = true;
      continue;
    }
    state.has_place = true;
    ++places_taken_;
    kube::spawn(environment_.executor(), reconcile(std::move(*key)));
  }
}

kube::Task<> Loop::reconcile(RunKey key) {
  RunState& state = states_[key];
  state.changed = false;
  try {
    co_await act(key, state);
  } catch (const std::exception& error) {
    observer_.reconciled(true);
    pass_over(key);
    retry(key, state, {}, {"the plan", error.what()});
  }
  state.busy = false;
  give_up_place(state);
  if (state.changed) {
    notice(key);
  } else if (!cache_.knows(key) && state.waits.empty()) {
    states_.erase(key);
  }
}

void Loop::pass_over(const RunKey& key) {
  coordinator_.pass_over(key);
  alarm_.ring();
}

void Loop::give_up_place(RunState& state) {
  if (std::exchange(state.has_place, false) && places_taken_-- == kRunsAtOnce) alarm_.ring();
}

// Safe from any thread.
Loop::Planned Loop::plan_from(Snapshot& snapshot, const RunKey& key, std::unique_ptr<Meter>& meter,
                              Time led_since) const {
  const Instant started = now();
  Planned planned{.context = {.run = {.ns = namespace_of(key)}, .schedulers = snapshot.queues.schedulers},
                  .at = environment_.wall_time()};
  if (const Run* run = snapshot.run) planned.context = {run->ref, run->version, run->hold, snapshot.queues.schedulers};
  if (!meter && Meter::is_wanted(snapshot)) meter = std::make_unique<Meter>(snapshot, planned.at, led_since);
  if (meter) meter->observe(snapshot, planned.at);
  if (meter && snapshot.run != nullptr && snapshot.site.is_on_for(snapshot.run))
    snapshot.receipt = meter->receipt_for(*snapshot.run);
  planned.plan = plan(snapshot, planned.at);
  const auto is_queueing = [](const Wait& wait) { return !std::holds_alternative<wait::Paused>(wait.why); };
  if (meter) meter->set_waiting(std::ranges::any_of(planned.plan.waits, is_queueing));
  for (const Wait& wait : planned.plan.waits) {
    if (meter && !wait.queue.empty()) meter->note_wait_in(wait.queue);
  }
  planned.took = now() - started;
  return planned;
}

kube::Task<Loop::Planned> Loop::make_plan(const RunKey& key, RunState& state) {
  const auto complete = [&](Snapshot& snapshot) {
    snapshot.gone = snapshot.run == nullptr;
    snapshot.refusals = state.refusals;
    snapshot.shared = coordinator_.view_of(key, snapshot.family.makers);
  };
  if (!cache_.is_large(key)) {
    Snapshot snapshot = cache_.snapshot(key);
    complete(snapshot);
    co_return plan_from(snapshot, key, state.meter, led_since_);
  }
  give_up_place(state);
  const auto lasting = cache_.lasting_snapshot(key);
  complete(*lasting->snapshot);
  std::packaged_task<Planned()> planning(
      [&, led_since = led_since_] { return plan_from(*lasting->snapshot, key, state.meter, led_since); });
  std::future<Planned> planned = planning.get_future();
  kube::Alarm done(environment_.executor());
  environment_.in_background(namespace_of(key), std::ref(planning), [&] { done.ring(); });
  co_await done.sleep(std::chrono::years(100));
  co_return planned.get();
}

kube::Task<> Loop::act(const RunKey& key, RunState& state) {
  const Instant started = now();
  cache_.refresh(key);
  const Instant::duration reading = now() - started;
  if (!writers_.leading || !cache_.knows(key)) {
    record_absence(key, state);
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

  Planned made = co_await make_plan(key, state);
  Plan& planned = made.plan;
  const Context& context = made.context;
  if (state.meter) report_costs(key, *state.meter);
  if (const Run* run = cache_.find_run(key); run != nullptr && run->ended && is_final(run->receipt))
    close_meter(key, state);
  record_waits(state, std::move(planned.waits));
  coordinator_.report(key, std::move(planned.report), environment_.wall_time());
  alarm_.ring();
  // The plan's time is of the wall clock, which may be set meanwhile. It is looked at again at least this often.
  if (planned.wake) schedule(key, now() + std::min<Duration>(*planned.wake - made.at, 1min));
  state.not_before = now() + std::min<Instant::duration>(kLongestRest, (reading + made.took) * kRestFactor);

  Outcome outcome;
  if (is_wide(planned.actions)) give_up_place(state);
  if (!planned.actions.empty()) outcome = co_await carry_out(environment_, writers_, context, planned.actions);
  observer_.reconciled(outcome.failure && (!outcome.failure->is_conflict || state.repeats >= kLastingConflict));
  report(state, context.run, planned.actions, outcome);
  state.changed |= std::exchange(state.refusals, outcome.refusals) != outcome.refusals;
  state.expectations = std::move(outcome.expectations);
  state.expected_since = now();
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
  for (; !expected.empty(); expected.pop_back()) {
    const Instant overdue = state.expected_since + expected.back().longest_lag;
    if (now() >= overdue || is_met(expected.back(), cache_)) continue;
    schedule(key, overdue);
    return false;
  }
  return true;
}

kube::Task<> Loop::look_for_run(const RunKey& key, RunState& state) {
  const Snapshot snapshot = cache_.snapshot(key);
  pass_over(key);
  if (!has_our_marks(snapshot)) {
    if (!cache_.is_being_read(key)) record_absence(key, state);
    co_return;
  }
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
  if (!state.gone) schedule(key, now() + kLooksForMissingRun);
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
    if (writers_.leading && subjects.insert(old.subject).second) observer_.waited(environment_.wall_time() - old.since);
  }
  state.waits = std::move(waits);
}

void Loop::record_absence(const RunKey& key, RunState& state) {
  read_and_close_meter(key, state);
  bookkeeper_.hurry(namespace_of(key));
  record_waits(state, {});
  coordinator_.note_missing(key, environment_.wall_time(), now());
  if (writers_.leading) alarm_.ring();
}

void Loop::report_costs(const RunKey& key, Meter& meter) {
  const auto news = meter.take_news();
  for (const auto& [queue, cost] : news) observer_.spent(namespace_of(key), queue, cost);
  bookkeeper_.book(namespace_of(key), book_costs(meter.account(), news, environment_.wall_time()));
}

void Loop::read_and_close_meter(const RunKey& key, RunState& state) {
  if (state.meter && writers_.leading) {
    state.meter->pass_to(environment_.wall_time());
    report_costs(key, *state.meter);
  }
  close_meter(key, state);
}

void Loop::close_meter(const RunKey& key, RunState& state) {
  if (const auto meter = std::move(state.meter))
    bookkeeper_.book(namespace_of(key),
                     book_run(meter->account(), meter->so_far(), meter->earlier(), environment_.wall_time()));
}

// The next leader counts only the runs that it still has to meter. So this one counts all others, and writes no receipt
// after that.
kube::Task<> Loop::hand_over() {
  is_handing_over_ = true;
  std::vector<RunKey> metered;
  for (const auto& [key, state] : states_) {
    if (state.busy || state.meter) metered.push_back(key);
  }
  const Instant deadline = now() + kLongestWaitToSettle;
  kube::Alarm alarm(environment_.executor());
  for (const RunKey& key : metered) {
    while (!has_settled(key) && now() < deadline) co_await alarm.sleep(kLooksForSettling);
    RunState& state = states_[key];
    if (!state.busy && !Meter::is_wanted(cache_.snapshot(key))) read_and_close_meter(key, state);
  }
  read_meters();
  co_await bookkeeper_.write_all();
}

bool Loop::has_settled(const RunKey& key) {
  RunState& state = states_[key];
  if (state.busy || !caches_have_caught_up(key, state)) return false;
  cache_.refresh(key);
  return !cache_.is_being_read(key);
}

std::set<std::string> Loop::read_meters() {
  std::set<std::string> namespaces;
  for (auto& [key, state] : states_) {
    if (state.busy || state.meter) namespaces.insert(namespace_of(key));
    if (state.busy || !state.meter || !state.meter->holds_quota()) continue;
    state.meter->pass_to(environment_.wall_time());
    report_costs(key, *state.meter);
  }
  return namespaces;
}

void Loop::report(RunState& state, const RunRef& run, const std::vector<Action>& actions, const Outcome& outcome) {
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
    if (event->conflict) observer_.conflicted(event->reason);
    if (event->requeue && state.meter) state.meter->count_requeue();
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
