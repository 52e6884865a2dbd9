// Builders for the planner's tables. A case sets up a Scenario, and lists the lines that its plan should read as.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/planner/plan.h"

namespace gangway::testing {

using SettingList = std::vector<std::pair<Key, std::string>>;

// A run that is `loops` loops over the template "work", side by side. Each pod asks for one CPU.
struct RunSpec {
  SettingList run;
  SettingList work;
  // Zero makes "work" a plain step.
  int width = 0;
  int loops = 1;
  std::function<void(Template&)> edit_work;
};

class PodBuilder {
 public:
  PodBuilder(Pod& pod, Node& node, Run& run) : pod_(pod), node_(node), run_(run) {}

  PodBuilder& enqueued(const std::string& group = "", int size = 0);
  // Kueue has removed its own gate.
  PodBuilder& admitted();
  PodBuilder& ungated();
  PodBuilder& running();
  PodBuilder& paid_by(const Workload& payer, const std::string& group = "");
  // The pod has ended, and its engine has recorded that.
  PodBuilder& ended(Progress progress);
  // The pod has failed, and its engine will make another.
  PodBuilder& failed_for_now();
  // It has Gangway's mark of a stop, with the default settings.
  PodBuilder& stopped(Cause cause);
  // Deleted at kCreated, with 30 seconds' grace.
  PodBuilder& terminating(Cause cause = Cause::kDeleted);
  // It was disrupted while it ran, and the hook has hidden its end. Its engine has not seen that yet.
  PodBuilder& hidden(Cause cause);
  PodTraits& traits() { return pod_.own_traits(); }
  Pod* operator->() { return &pod_; }

 private:
  Pod& pod_;
  Node& node_;
  Run& run_;
};

class WorkloadBuilder {
 public:
  explicit WorkloadBuilder(Workload& workload) : workload_(workload) {}

  WorkloadBuilder& admitted();
  WorkloadBuilder& evicted(Cause cause = Cause::kPreempted);
  Workload* operator->() { return &workload_; }
  Workload& operator*() { return workload_; }

 private:
  Workload& workload_;
};

// All that it makes dates from kCreated, and the plan is made a second later unless `now` is changed.
class Scenario {
 public:
  static constexpr Time kCreated{std::chrono::hours(1)};

  explicit Scenario(const RunSpec& spec);

  Run run;
  Config config;
  Namespace ns{.mode = Mode::kOn};
  LimitRange limits;
  // The queues "default" and "other" share 8 CPUs and 2 of each slot. The priority class "high" has the value 10.
  Queues queues;
  Time now = kCreated + std::chrono::seconds(1);
  bool run_is_gone = false;
  std::set<std::string> awaiting_victims;
  Family family;
  circles::Findings findings;
  int pods_in_namespace = 0;
  // With none, whatever asks has its turn at once.
  std::optional<line::Turns> turns;
  keys::KeyStatuses keys;
  std::optional<keys::MissingKey> makers_key;

  // A new gated pod, "work-<index>", that its engine has recorded.
  PodBuilder pod(int index = 0, int loop = 0);
  // The pods of the first `count` items, enqueued as the gang's first group.
  std::vector<PodBuilder> enqueued_gang(int count, int loop = 0);
  Node& node(int index = 0, int loop = 0);

  WorkloadBuilder workload_of(PodBuilder pod);
  WorkloadBuilder group_workload(int size, int loop = 0);
  WorkloadBuilder slot();
  WorkloadBuilder reservation(int cpus);
  // Named "seat-<number>".
  WorkloadBuilder seat(int number);
  WorkloadBuilder placeholder(int index);
  // "Job train", of two pods.
  WorkloadBuilder job(StepsJob state = {});

  // The names that a plan's lines show as <gang>, <round 1>, <slot>, <reservation> and <placeholder 0>.
  [[nodiscard]] std::string gang(int loop = 0) const;
  [[nodiscard]] std::string round(int number, int loop = 0) const;

  [[nodiscard]] Snapshot snapshot();
  [[nodiscard]] std::vector<std::string> lines();

 private:
  [[nodiscard]] std::string name_for(const std::string& purpose) const;
  WorkloadBuilder add_workload(const std::string& name, Workload::Role role, PodSet set);

  int width_;
  bool sealed_ = false;
  std::deque<Pod> pods_;
  std::deque<Workload> workloads_;
};

struct Case {
  std::string name;
  RunSpec spec;
  std::function<void(Scenario&)> set_up;
  std::vector<std::string> expected;
};

// A failure shows the lines that are missing with "-", and those that are too many with "+".
void check_cases(const std::vector<Case>& cases);

// One line for each action, but for the text of the run's annotation and its Events, which the waits show.
std::vector<std::string> describe_actions(const std::vector<Action>& actions, const Ledger& before);

}  // namespace gangway::testing
