#include "tests/core/planner/simulation/world.h"

#include "core/model/stored/names.h"

namespace gangway::simulation {
namespace {

Resources in_flavor(const Resources& amounts) {
  Resources result;
  for (const auto& [name, amount] : amounts) result.emplace(flavored("default", name), amount);
  return result;
}

}  // namespace

World::World(Choices its_choices, std::uint32_t schedule)
    : choices(std::move(its_choices)),
      dice(schedule),
      quota{{"cpu", kCpus * kOne}, {std::string(mark::kRunSlot), 2 * kOne}, {"door", kOne}, {"gate", kOne}} {
  config.allow = {"skip", "protect", "keep-place"};
  const std::string other = choices.whether("a second ClusterQueue", 3) ? "second" : "first";
  for (const std::string ns_name : {"red", "blue"}) {
    queues.local[ns_name + "/default"] = queues.local[ns_name + "/slots"] = {"first"};
    queues.local[ns_name + "/other"] = {other};
  }
  for (const std::string& name : std::set<std::string>{"first", other}) {
    const std::vector<std::string> orders{"step", "fair", "oldest", "shortest"};
    LineTerms terms;
    if (const auto order = choices.maybe(name + " queue's order", 2, {orders.begin() + 1, orders.end()});
        !order.empty())
      terms.order = static_cast<Order>(std::ranges::find(orders, order) - orders.begin());
    if (choices.whether(name + " queue's starvation limit", 3)) terms.starvation_limit = std::chrono::seconds(2);
    queues.cluster[name] = {.nominal = quota,
                            .most = quota,
                            .groups = {{{{"default", quota}}}},
                            .line = terms,
                            .by_flavor = in_flavor(quota)};
  }
}

void World::save_workload(const std::string& name) {
  if (Workload* workload = workloads.find(name))
    workload->held = workload->reserved && !workload->finished ? in_flavor(workload->total()) : Resources();
  workloads.publish(name);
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
