#include "hack/simulator/world.h"

#include <algorithm>
#include <list>
#include <memory>

namespace gangway::simulator {
namespace {

using namespace std::chrono_literals;

const std::string kQueue = "main";
const std::string kFlavor = "default";
// What an engine takes to make a pod, also again.
constexpr Duration kEngineDelay = 1s;
constexpr Duration kTick = 2s;

Resources in_flavor(const Resources& amounts) {
  Resources result;
  for (const auto& [name, amount] : amounts) result.emplace(flavored(kFlavor, name), amount);
  return result;
}

Queues one_queue(const Setup& setup) {
  Queues queues;
  queues.cluster[kQueue] = {.nominal = setup.quota,
                            .most = setup.quota,
                            .groups = {{{{kFlavor, setup.quota}}}},
                            .line = setup.terms,
                            .by_flavor = in_flavor(setup.quota),
                            .preempts_lower = true};
  return queues;
}

std::string series_of(const Task& task) {
  return task.template_name + "/" + std::to_string(task.declared.value_or(Duration()).count());
}

struct Pod {
  enum class State : std::uint8_t { kNotMade, kHeld, kEnqueued, kRunning, kDone };
  std::size_t job = 0;
  std::size_t task = 0;
  State state = State::kNotMade;
  std::string id;
  // Each attempt has its own.
  std::string uid;
  bool was_preempted = false;
  Time ready;
  Time since;
  std::size_t awaited = 0;
  std::vector<std::size_t> followers;
};

struct JobState {
  std::vector<Pod> pods;
  std::size_t left = 0;
  Time served;
  std::map<std::string, Time> served_by_series;
  std::set<std::string> spoiled;
  std::optional<Notice> promised;
};

class World {
 public:
  explicit World(const Setup& setup) : setup_(setup), queues_(one_queue(setup)), free_(setup.quota) {
    jobs_.resize(setup.jobs.size());
    result_.took.resize(setup.jobs.size());
    for (std::size_t job = 0; job < jobs_.size(); ++job)
      at(Time(setup.jobs[job].arrival), [this, job] { arrive(job); });
  }

  Result run() && {
    while (!events_.empty()) {
      const Time next = events_.begin()->first;
      if (could_start_more()) result_.idle += next - now_;
      result_.idle_quota += idle_share() * std::chrono::duration<double>(next - now_).count();
      now_ = next;
      while (!events_.empty() && events_.begin()->first == now_) events_.extract(events_.begin()).mapped()();
      if (setup_.restarts_every && now_ >= restarted_ + *setup_.restarts_every) restart();
      settle();
    }
    return std::move(result_);
  }

 private:
  void at(Time time, std::function<void()> event) { events_.emplace(time, std::move(event)); }
  [[nodiscard]] const Task& task_of(const Pod& pod) const { return setup_.jobs[pod.job].tasks[pod.task]; }
  [[nodiscard]] int priority_of(const Pod& pod) const { return setup_.jobs[pod.job].priority; }

  static std::size_t job_of(const RunKey& run) { return std::stoul(run.substr(run.find('/') + 1)); }

  // The engine.

  void arrive(std::size_t job) {
    const auto& tasks = setup_.jobs[job].tasks;
    JobState& state = jobs_[job];
    state.left = tasks.size();
    for (std::size_t task = 0; task < tasks.size(); ++task)
      state.pods.push_back({.job = job, .task = task, .awaited = tasks[task].after.size()});
    for (Pod& pod : state.pods) {
      for (const std::size_t earlier : task_of(pod).after) state.pods[earlier].followers.push_back(pod.task);
      if (pod.awaited == 0) make(pod, true);
    }
  }

  void make(Pod& pod, bool is_first) {
    pod.state = Pod::State::kNotMade;
    changed_.insert(pod.job);
    at(now_ + kEngineDelay, [this, &pod, is_first] {
      pod.uid = std::to_string(++made_);
      if (is_first) pod.id = pod.uid;
      if (is_first) pod.ready = now_;
      pod.state = Pod::State::kHeld;
      waiting_[task_of(pod).requests].insert(&pod);
      changed_.insert(pod.job);
      if (!setup_.has_line) enqueue(pod);
    });
  }

  void finish(Pod& pod) {
    stop(pod);
    pod.state = Pod::State::kDone;
    JobState& job = jobs_[pod.job];
    for (const std::size_t follower : pod.followers) {
      if (--job.pods[follower].awaited == 0) make(job.pods[follower], true);
    }
    if (--job.left > 0) return;
    result_.makespan = now_.time_since_epoch();
    result_.took[pod.job] = result_.makespan - setup_.jobs[pod.job].arrival;
  }

  // Kueue.

  void enqueue(Pod& pod) {
    pod.state = Pod::State::kEnqueued;
    pending_[priority_of(pod)].push_back(&pod);
    changed_.insert(pod.job);
  }

  void stop(Pod& pod) {
    add(free_, task_of(pod).requests);
    running_.remove(&pod);
    count_usage(pod, std::nullopt);
  }

  void count_usage(const Pod& pod, std::optional<Admission> admission) {
    usage_.put(pod.uid, std::move(admission));
    coordinator_->note_usage(kQueue);
    changed_.insert(pod.job);
  }

  // The lowest priority is preempted first, and of that the newest.
  bool make_room(const Pod& pod) {
    const Resources& need = task_of(pod).requests;
    if (fits(need, free_)) return true;
    std::vector<Pod*> victims;
    Resources room = free_;
    for (Pod* other : running_) {
      if (priority_of(*other) >= priority_of(pod)) continue;
      victims.push_back(other);
      add(room, task_of(*other).requests);
    }
    if (!fits(need, room)) return false;
    std::ranges::stable_sort(victims, std::greater(), [&](const Pod* each) { return priority_of(*each); });
    for (; !fits(need, free_); victims.pop_back()) {
      ++result_.preemptions;
      jobs_[victims.back()->job].spoiled.insert(victims.back()->uid);
      victims.back()->was_preempted = true;
      stop(*victims.back());
      make(*victims.back(), false);
    }
    return true;
  }

  void start(Pod& pod) {
    const Task& task = task_of(pod);
    free_ = excess(free_, task.requests);
    waiting_[task.requests].erase(&pod);
    pod.state = Pod::State::kRunning;
    pod.since = now_;
    running_.push_back(&pod);
    count_usage(pod, Admission{kQueue, priority_of(pod), in_flavor(task.requests)});
    result_.starts.push_back({pod.job, pod.task, pod.ready, now_});
    JobState& job = jobs_[pod.job];
    job.served = job.served_by_series[series_of(task)] = now_;
    if (const auto promised = std::exchange(job.promised, std::nullopt)) result_.promises.push_back({*promised, now_});
    at(now_ + task.takes, [this, &pod, uid = pod.uid] {
      if (pod.state == Pod::State::kRunning && pod.uid == uid) finish(pod);
    });
  }

  void admit() {
    for (auto& [priority, pods] : pending_) {
      std::set<Resources> refused;
      std::erase_if(pods, [&](Pod* pod) {
        if (refused.contains(task_of(*pod).requests)) return false;
        const bool has_room = make_room(*pod);
        if (has_room) start(*pod);
        if (!has_room) refused.insert(task_of(*pod).requests);
        return has_room;
      });
    }
  }

  [[nodiscard]] bool could_start_more() const {
    return std::ranges::any_of(waiting_,
                               [&](const auto& each) { return !each.second.empty() && fits(each.first, free_); });
  }

  // The largest part of a resource that the waiting pods could take now.
  [[nodiscard]] double idle_share() const {
    Resources left = free_;
    for (const auto& [requests, pods] : waiting_) {
      for (std::size_t count = 0; count < pods.size() && fits(requests, left); ++count) left = excess(left, requests);
    }
    return line::dominant_share(excess(free_, left), setup_.quota);
  }

  // Gangway.

  [[nodiscard]] line::LineReport report_of(std::size_t index) {
    JobState& job = jobs_[index];
    line::LineReport report{.spoiled = std::exchange(job.spoiled, {})};
    if (job.left == 0) return report;
    line::Standing& standing = report.standings[kQueue];
    standing = {
        .submitted = Time(setup_.jobs[index].arrival), .submitter = setup_.jobs[index].submitter, .served = job.served};
    std::map<std::string_view, std::size_t> batches;
    std::map<std::string_view, std::size_t> work;
    for (const Pod& pod : job.pods) {
      if (pod.state == Pod::State::kDone) continue;
      const Task& task = task_of(pod);
      const auto timing = [&] { return line::Timing{series_of(task), task.declared}; };
      if (pod.state == Pod::State::kRunning) {
        standing.holdings.push_back({pod.uid, priority_of(pod), in_flavor(task.requests), pod.since, timing()});
        report.activities.emplace(pod.uid, line::Activity{series_of(task), pod.since});
        continue;
      }
      const auto [like, is_first] = work.try_emplace(task.template_name, report.work.size());
      if (is_first) report.work.push_back({timing(), task.requests});
      ++report.work[like->second].count;
      if (pod.state == Pod::State::kNotMade) continue;

      const auto [batch, is_new] =
          batches.try_emplace(task.is_gang ? pod.id : task.template_name, standing.batches.size());
      if (is_new)
        standing.batches.push_back(
            {{priority_of(pod), kQueue, task.is_gang, {{{in_flavor(task.requests)}}}}, timing()});
      const line::Ticket ticket{.id = pod.id, .since = pod.ready, .is_requeued = pod.was_preempted};
      if (pod.state == Pod::State::kHeld) standing.batches[batch->second].held.push_back(ticket);
      if (pod.state == Pod::State::kEnqueued)
        standing.sent.push_back({ticket, batch->second, line::Sent::State::kRefused});
    }
    for (line::Batch& batch : standing.batches) {
      std::ranges::stable_sort(batch.held, {}, &line::Ticket::since);
      std::ranges::reverse(batch.held);
      batch.served = job.served_by_series[batch.timing.series];
    }
    return report;
  }

  void take_turns(const RunKey& run) {
    const line::Turns turns = coordinator_->view_of(run).turns;
    for (Pod& pod : jobs_[job_of(run)].pods) {
      if (pod.state == Pod::State::kHeld && turns.go.contains(pod.id)) enqueue(pod);
      if (pod.state != Pod::State::kEnqueued || !turns.back.contains(pod.id)) continue;
      ++result_.recalls;
      std::erase(pending_[priority_of(pod)], &pod);
      waiting_[task_of(pod).requests].erase(&pod);
      make(pod, false);
    }
    changed_.insert(job_of(run));
  }

  void publish_forecasts() {
    for (Coordinator::ForecastJob& job : coordinator_->forecast_jobs(now_)) {
      if (!setup_.forecasts) continue;
      job.run();
      for (const RunKey& run : coordinator_->publish(job)) {
        ++result_.notices;
        auto& promised = jobs_[job_of(run)].promised;
        if (!promised || !promised->start) promised = coordinator_->view_of(run).turns.notices.at(kQueue);
      }
    }
  }

  // The new leader knows only what the last one has stored.
  void restart() {
    const StepDurations stored = coordinator_->history().recent("", kMostSeriesStored);
    const std::string& queue = queues_.cluster.begin()->first;
    const auto spread = coordinator_->history().calibration_of(queue).spread();
    coordinator_ = std::make_unique<Coordinator>(queues_, usage_);
    coordinator_->history().recall(stored);
    if (spread) coordinator_->history().calibration_of(queue).recall(*spread, now_);
    restarted_ = now_;
    result_.restarts.push_back(now_);
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (jobs_[job].left > 0) changed_.insert(job);
    }
  }

  void settle() {
    admit();
    if (!setup_.has_line) return;
    Effects effects;
    do {
      for (const std::size_t job : std::exchange(changed_, {}))
        coordinator_->report("team/" + std::to_string(job), {.line = report_of(job)}, now_);
      effects = coordinator_->advance(now_, Instant(now_.time_since_epoch()));
      for (const RunKey& run : effects.wake) take_turns(run);
      admit();
    } while (!changed_.empty());
    // The Coordinator asks for a tick while anything waits in the line.
    if (now_ < next_tick_ || !effects.next) return;
    publish_forecasts();
    next_tick_ = now_ + kTick;
    // With nothing under way, ticks would go on for ever over a line that is stuck.
    if (!events_.empty()) at(next_tick_, [] {});
  }

  const Setup& setup_;
  Queues queues_;
  Usage usage_;
  std::unique_ptr<Coordinator> coordinator_ = std::make_unique<Coordinator>(queues_, usage_);

  Time now_;
  Time next_tick_;
  Time restarted_;
  std::multimap<Time, std::function<void()>> events_;
  std::vector<JobState> jobs_;
  std::set<std::size_t> changed_;
  std::uint64_t made_ = 0;

  Resources free_;
  std::map<int, std::vector<Pod*>, std::greater<>> pending_;
  std::list<Pod*> running_;
  // Held or enqueued, by their requests.
  std::map<Resources, std::set<const Pod*>> waiting_;
  Result result_;
};

}  // namespace

Result simulate(const Setup& setup) { return World(setup).run(); }

}  // namespace gangway::simulator
