// Steps under a reservation are never shown to Kueue. They are released here while they fit in what it has admitted.
#include <fmt/core.h>

#include <algorithm>

#include "planner/passes.h"

namespace gangway::planner {
namespace {

// Quota is held by flavor, not by pod set: pod sets on the same flavor share their room.
class Room {
 public:
  Room(const Workload& workload, const Queues& queues) : workload_(&workload), queues_(&queues) {
    for (const AdmittedSet& set : workload.sets) {
      Resources all;
      add(all, set.set.shape.requests, set.set.count);
      for (const auto& [resource, amount] : all) free_[pool(set, resource)] += amount;
    }
  }

  void take(const Pod& pod, const AdmittedSet& set) {
    for (const auto& [resource, amount] : pod.shape.requests) free_[pool(set, resource)] -= amount;
  }

  // A pod set for each pod, and their room taken; or nothing, and no room taken.
  std::vector<const AdmittedSet*> take(const Members& members) {
    Room trial = *this;
    std::vector<const AdmittedSet*> sets;
    for (const Step& step : members.steps) {
      sets.push_back(trial.choose(*step.pod));
      if (sets.back() == nullptr) return {};
      trial.take(*step.pod, *sets.back());
    }
    *this = std::move(trial);
    return sets;
  }

  // Only the flavors of what the pod asks for: a CPU step is not sent to the GPU nodes.
  [[nodiscard]] PodAdditions additions(const Pod& pod, const AdmittedSet& set) const {
    PodAdditions all = set.additions;
    for (const auto& [resource, name] : set.flavors) {
      const auto flavor = queues_->flavors.find(name);
      if (flavor == queues_->flavors.end() || !pod.shape.requests.contains(resource)) continue;
      all.node_selector.insert(flavor->second.node_selector.begin(), flavor->second.node_selector.end());
      all.tolerations.insert(all.tolerations.end(), flavor->second.tolerations.begin(),
                             flavor->second.tolerations.end());
    }
    return all;
  }

  // The cache may have an admission before it has the flavor.
  [[nodiscard]] bool knows_flavors() const {
    return std::ranges::all_of(workload_->sets, [&](const AdmittedSet& set) {
      return std::ranges::all_of(set.flavors,
                                 [&](const auto& entry) { return queues_->flavors.contains(entry.second); });
    });
  }

 private:
  using Pool = std::pair<std::string, std::string>;

  static Pool pool(const AdmittedSet& set, const std::string& resource) {
    const auto flavor = set.flavors.find(resource);
    return {flavor == set.flavors.end() ? "" : flavor->second, resource};
  }

  [[nodiscard]] bool suits(const Pod& pod, const AdmittedSet& set) const {
    const bool has_room = std::ranges::all_of(pod.shape.requests, [&](const auto& request) {
      const auto free = free_.find(pool(set, request.first));
      return free != free_.end() && free->second >= request.second;
    });
    if (!has_room || pod.shape.placement.empty()) return has_room;
    // A selector can be added to a gated pod, but not changed.
    JsonParser parser;
    const JsonView selector = parser.try_parse(pod.shape.placement)["nodeSelector"];
    return std::ranges::all_of(additions(pod, set).node_selector, [&](const auto& label) {
      return !selector[label.first] || selector[label.first].str() == label.second;
    });
  }

  // The pod set that was made for its shape, or else for its nodes, or else any.
  [[nodiscard]] const AdmittedSet* choose(const Pod& pod) const {
    const auto likeness = [&](const AdmittedSet& set) {
      return std::pair(set.set.shape == pod.shape, set.set.shape.placement == pod.shape.placement);
    };
    const AdmittedSet* best = nullptr;
    for (const AdmittedSet& set : workload_->sets) {
      if (suits(pod, set) && (best == nullptr || likeness(set) > likeness(*best))) best = &set;
    }
    return best;
  }

  const Workload* workload_;
  const Queues* queues_;
  std::map<Pool, Amount> free_;
};

void release(Draft& draft, const Order& order, const Workload& workload, const Room& room,
             const std::vector<const AdmittedSet*>& sets) {
  place(draft, *order.claim, order.running + static_cast<int>(sets.size()));
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const Pod& pod = *order.members.steps[i].pod;
    draft.decide(pod, action::Pay{target(pod),
                                  {workload.uid, sets[i]->name, draft.now, order.group},
                                  room.additions(pod, *sets[i]),
                                  pod.tolerations,
                                  order.ranks[i]});
  }
}

}  // namespace

std::vector<const Order*> pay_orders(Draft& draft, const Claim& reservation, const Workload& workload) {
  Room room(workload, draft.snapshot.queues);
  if (!room.knows_flavors()) return {};
  // What would be free if every step ended, daemons aside.
  Room at_most = room;
  for (const Claim& claim : draft.claims) {
    for (const auto& [pod, at] : steps_of(claim)) {
      if (!pod->occupying() || !pod->payment ||
          (pod->payment->workload_uid != workload.uid && claim.paid_by != reservation.id))
        continue;
      const auto named = std::ranges::find(workload.sets, pod->payment->pod_set, &AdmittedSet::name);
      const AdmittedSet& set = named == workload.sets.end() ? workload.sets.front() : *named;
      room.take(*pod, set);
      if (at.node != kRoot && draft.run[at.node].spec->daemon && pod->running()) at_most.take(*pod, set);
      // Kueue would enforce this, if it saw the pod.
      const auto limit = claim.policy.max_exec_seconds;
      if (limit && pod->running() && draft.reached(pod->payment->since + std::chrono::seconds(*limit + 1))) {
        const auto message = stop_message({Cause::kTimeLimit, "exceeding the maximum execution time"}, claim.policy);
        draft.decide(*pod,
                     pod->on_node ? Action(action::Stop{target(*pod), message}) : action::Fail{target(*pod), message});
        draft.add(action::Announce{std::string(cause_name(Cause::kTimeLimit)),
                                   fmt::format("{}: {}", claim.title, message), true, claim.id, true});
      }
    }
  }

  auto& orders = draft.orders[reservation.id];
  // A gang that is partly released has the first call on the room.
  std::ranges::stable_partition(orders, [](const Order& order) { return order.running > 0; });
  std::vector<const Order*> too_large;
  for (const Order& order : orders) {
    Pods pods;
    for (const Step& step : order.members.steps) pods.push_back(step.pod);
    // Kueue would wait for the approvers, if it saw the pods.
    const auto unapproved = std::ranges::find_if(pods, [](const Pod* pod) { return !pod->approvers.empty(); });
    if (unapproved != pods.end()) {
      draft.wait(Wait::Reason::kAdmissionCheck, *order.claim, awaits_approval((*unapproved)->approvers), pods);
      continue;
    }
    if (const auto sets = room.take(order.members); !sets.empty()) {
      release(draft, order, workload, room, sets);
      continue;
    }
    const bool could_fit = !Room(at_most).take(order.members).empty();
    if (!could_fit) too_large.push_back(&order);
    draft.wait(Wait::Reason::kRoom, *order.claim,
               could_fit ? "waiting for room in the " + reservation.title
                         : fmt::format("larger than the {}, which is renewed when its running steps have ended",
                                       reservation.title),
               pods);
  }
  return too_large;
}

}  // namespace gangway::planner
