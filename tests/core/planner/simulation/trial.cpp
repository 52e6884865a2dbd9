#include "tests/core/planner/simulation/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "core/waits/wording.h"
#include "tests/core/planner/simulation/leader.h"

namespace gangway::simulation {
namespace {

using namespace std::chrono_literals;

constexpr int kMostRuns = 6;
constexpr int kStormySteps = 1500;
constexpr int kMostSteps = 100'000;
// After this many steps without a write only a timer can help, so time then passes in seconds.
constexpr int kQuietSteps = 600;
constexpr Duration kLongestQuiet = 5min;

class Trial {
 public:
  explicit Trial(World& world)
      : world_(world), leader_(world), lag_(1 + static_cast<std::size_t>(world.dice.below(30))) {}

  // Throws a Violation.
  void run() {
    storm();
    for (int count = 0; count < kMostSteps; ++count) {
      step();
      if (count % 100 != 0) continue;
      resume_all();
      if (quiet_steps_ >= 100 && find_leak(world_).empty() && is_idle()) return;
      if (world_.now - last_write_ > kLongestQuiet) judge_standstill();
    }
    throw Violation("the runs never come to rest");
  }

 private:
  void step() {
    world_.now += quiet_steps_ < kQuietSteps ? 20ms : 1s;
    const int before = world_.writes();
    const int roll = world_.dice.below(20);
    if (roll < 2 && !world_.scripts.empty())
      move_engine(world_, std::next(world_.scripts.begin(), world_.dice.below(world_.scripts.size()))->first);
    if (roll >= 2 && roll < 7) move_kueue(world_);
    if (roll >= 7 && roll < 10) move_kubelet(world_);
    if (roll >= 10 && roll < 19) leader_.move();
    if (roll == 19) collect_garbage(world_);
    // Each cache falls behind by itself, so events of different kinds arrive in any order.
    if (world_.dice.one_in(lag_)) world_.runs.deliver(1 + lag_ / 4);
    if (world_.dice.one_in(lag_)) world_.pods.deliver(1 + lag_ / 2);
    if (world_.dice.one_in(lag_)) world_.workloads.deliver(1 + lag_ / 2);
    if (++quiet_steps_ == kQuietSteps) check_at_rest(world_);
    if (world_.writes() != before) check_always(world_);
    if (std::exchange(writes_, world_.writes()) == world_.writes()) return;
    quiet_steps_ = 0;
    last_write_ = world_.now;
  }

  void storm() {
    Choices& choices = world_.choices;
    std::vector<std::string> to_submit;
    for (int index = kMostRuns - 1; index >= 0; --index) {
      const auto name = fmt::format("run{}", index);
      if (choices.whether(name, index < 2 ? 1 : 2)) to_submit.push_back(name);
    }
    std::set<std::string> disturbances;
    const bool is_stormy = choices.one_of("weather", {"calm", "stormy", "stormy", "stormy"}) == "stormy";
    for (const std::string& kind : kDisturbances) {
      if (is_stormy && choices.whether("weather has " + kind, 1)) disturbances.insert(kind);
    }
    world_.stormy = is_stormy && choices.whether("weather has failures", 1);
    const bool changes_leader = choices.whether("changes of leader", 1);
    for (int count = 0; count < kStormySteps || !to_submit.empty(); ++count) {
      if (!to_submit.empty() && world_.dice.one_in(60)) {
        submit_run(world_, to_submit.back());
        to_submit.pop_back();
      }
      if (world_.dice.one_in(60)) disturb(world_, disturbances);
      if (changes_leader && world_.dice.one_in(300)) leader_.hand_over();
      step();
    }
    world_.stormy = false;
  }

  void resume_all() {
    for (auto& [name, run] : world_.runs.truth) {
      if (!std::exchange(run.ledger.pause, std::nullopt)) continue;
      world_.runs.publish(name);
      last_write_ = world_.now;
    }
  }

  bool is_idle() {
    return std::ranges::all_of(world_.scripts,
                               [&](const auto& entry) { return leader_.plan_for(entry.first).actions.empty(); });
  }

  // The run reserves more than there is.
  [[nodiscard]] bool is_hopeless(const Script& script) const {
    return std::ranges::any_of(world_.workloads.truth, [&](const auto& entry) {
      const auto& [name, workload] = entry;
      return world_.run_of.at(name) == script.run.ref.name && workload.open() && !fits(workload.total(), world_.quota);
    });
  }

  [[nodiscard]] bool has_room_for(const Wait& wait, const std::string& ns) const {
    Resources used = wait.need;
    for (const auto& [name, workload] : world_.workloads.truth) {
      if (!workload.held.empty() &&
          world_.cluster_queue_of(workload) == world_.queues.find_local(ns, wait.queue)->cluster_queue)
        add(used, workload.total());
    }
    return fits(used, world_.quota);
  }

  // A hopeless run may keep others from what it holds, until its author deletes it. It may not keep them from more.
  void judge_standstill() {
    std::string waits;
    std::vector<std::string> hopeless;
    bool leaves_room_idle = false;
    for (const auto& [name, run] : world_.runs.truth) {
      if (run.ended) continue;
      if (is_hopeless(world_.scripts.at(name))) hopeless.push_back(name);
      const Plan planned = leader_.plan_for(name);
      if (!planned.actions.empty())
        throw Violation(
            fmt::format("nothing has woken {}: its plan has action {}", name, planned.actions.front().index()));
      for (const Wait& wait : planned.waits) {
        const bool fits = std::holds_alternative<wait::ForQuota>(wait.why) && has_room_for(wait, run.ref.ns);
        leaves_room_idle |= fits;
        waits += fmt::format("\n  {}, {}: {}{}", name, wait.subject, describe(wait), fits ? ", which has room" : "");
      }
    }
    if (waits.empty()) throw Violation("standstill, and " + find_leak(world_));
    if (hopeless.empty() || leaves_room_idle) throw Violation("endless wait:" + waits);
    world_.runs.truth.erase(hopeless.front());
    world_.runs.publish(hopeless.front());
    last_write_ = world_.now;
  }

  World& world_;
  Leader leader_;
  std::size_t lag_;
  int writes_ = 0;
  int quiet_steps_ = 0;
  Time last_write_ = world_.now;
};

std::string what_stands(const World& world) {
  std::string text;
  for (const auto& [name, run] : world.runs.truth)
    text += fmt::format("\n  {} {} {}", name, run.ended ? "has ended" : "goes on", write_ledger(run.ledger, ""));
  for (const auto& [name, workload] : world.workloads.truth) {
    if (!workload.finished)
      text +=
          fmt::format("\n  Workload {} asks {}, holds {}{}", name, describe(workload.total()), describe(workload.held),
                      workload.open() && !workload.withdrawn && !workload.eviction ? "" : ", and is on its way out");
  }
  for (const auto& [name, pod] : world.pods.truth) {
    if (!pod.ended())
      text += fmt::format("\n  pod {} {} at {} {}", name, pod.gated ? "waits" : "runs", pod.origin.path, pod.group);
  }
  return text;
}

// The words of a failure up to its details, without those that name objects.
std::string kind_of(const std::string& failure) {
  std::string kind;
  std::istringstream words(failure.substr(0, failure.find(':')));
  for (std::string word; words >> word;) kind += word.find_first_of("0123456789") == std::string::npos ? word : "";
  return kind;
}

// A change to a case also changes its order of events, so a few orders are tried.
std::optional<Outcome> try_to_fail(Case& trial, const std::string& kind) {
  constexpr std::uint32_t kSchedules = 8;
  for (std::uint32_t tried = 0; tried < kSchedules; ++tried, ++trial.schedule) {
    if (Outcome outcome = simulate(trial); kind_of(outcome.failure) == kind) return outcome;
  }
  return std::nullopt;
}

}  // namespace

Outcome simulate(const Case& trial) {
  World world({trial.seed, trial.limits}, trial.seed * 1000 + trial.schedule);
  std::string failure;
  try {
    Trial(world).run();
  } catch (const Violation& violation) {
    failure = fmt::format("{}:{}", violation.what(), what_stands(world));
  }
  return {failure, world.choices.made(), world.seen};
}

std::string shrink(Case failing) {
  Outcome outcome = simulate(failing);
  const std::string kind = kind_of(outcome.failure);
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
    for (const auto& [label, made] : std::map(outcome.choices)) {
      for (std::size_t index = 0; index < made.index && outcome.choices.contains(label); ++index) {
        Case smaller = failing;
        smaller.limits[label] = index;
        const auto failed = try_to_fail(smaller, kind);
        if (!failed) continue;
        std::tie(failing, outcome, has_shrunk) = std::tuple(smaller, *failed, true);
        break;
      }
    }
  }
  std::string text;
  for (const auto& [label, made] : outcome.choices)
    text += label + (made.words == "yes" ? "" : ": " + made.words) + "\n";
  return text + outcome.failure;
}

}  // namespace gangway::simulation
