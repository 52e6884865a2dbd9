// The leading replica of Gangway. Like the loop, it plans a run only when its cache or the Coordinator gives it cause.
#pragma once

#include "core/coordinator/coordinator.h"
#include "tests/core/planner/simulation/world.h"

namespace gangway::simulation {

class Leader {
 public:
  explicit Leader(World& world);

  // Carries out one action or one of the Coordinator's requests, or makes a new plan.
  void move();
  // Another replica takes over, and remembers nothing.
  void hand_over();
  // The plan that the run would get now.
  Plan plan_for(const std::string& run_name);

 private:
  [[nodiscard]] Instant now() const { return Instant(world_.now.time_since_epoch()); }
  [[nodiscard]] RunKey key_of(const std::string& run_name) const {
    return run_key(world_.scripts.at(run_name).run.ref);
  }
  [[nodiscard]] Snapshot snapshot_of(const std::string& run_name) const;
  [[nodiscard]] Family family_of(const Script& script) const;
  void notice(const std::string& run_name);
  void notice_family_of(const std::string& object);
  void count_usage(const std::string& workload);
  void plan_due_run();
  void do_next_action();
  // nullopt if the request cannot be answered yet.
  std::optional<CoordinatorAnswer> answer(const CoordinatorRequest& request);
  CoordinatorAnswer write_lease(const request::WriteLease& request);

  World& world_;
  Usage usage_;
  std::optional<Coordinator> coordinator_;
  std::deque<CoordinatorRequest> requests_;
  // When to plan each run, by name.
  std::map<std::string, Time> due_;
  // The plan that is being carried out.
  RunRef run_;
  std::string run_version_;
  std::deque<Action> actions_;
};

}  // namespace gangway::simulation
