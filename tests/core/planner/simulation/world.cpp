#include "tests/core/planner/simulation/world.h"

#include "core/model/stored/names.h"

namespace gangway::simulation {

World::World(std::uint32_t seed)
    : dice(seed), quota{{"cpu", 5 * kOne}, {std::string(mark::kRunSlot), 2 * kOne}, {"door", kOne}, {"gate", kOne}} {
  config.allow = {"skip", "protect", "keep-place"};
  queues.local["team/default"] = queues.local["team/other"] = {"all"};
  queues.cluster["all"] = {.nominal = quota, .most = quota};
}

std::vector<Pod*> World::pods_where(const std::function<bool(const Pod&)>& holds) {
  std::vector<Pod*> found;
  for (auto& [name, pod] : pods.truth) {
    if (holds(pod)) found.push_back(&pod);
  }
  return found;
}

void World::delete_pod(Pod& pod, Cause cause) {
  if (!std::exchange(pod.terminating, true)) {
    pod.disruption = Eviction{cause, "by the test"};
    pod.deleted_at = now;
    pod.kill_at = now + std::chrono::seconds(30);
  }
  save(pod);
}

void World::save(Pod& pod) {
  const std::string name = pod.name;
  if (pod.terminating && !pod.finalizer && !pod.queue_finalizer && !pod.occupying() && !pod.end_hidden)
    pods.truth.erase(name);
  pods.publish(name);
}

}  // namespace gangway::simulation
