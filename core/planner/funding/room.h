// What is free in an admitted reservation. Quota is held by flavor, so pod sets on the same flavor share their room.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/planner/view.h"

namespace gangway::planner {

class ReservationRoom {
 public:
  // A flavor and a resource. The flavor is empty for a resource that Kueue ignores or renames.
  using Pool = std::pair<std::string, std::string>;
  using Amounts = std::map<Pool, Amount>;

  ReservationRoom(const Workload& workload, const Queues& queues);

  // The cache may have an admission before it has the flavor.
  [[nodiscard]] bool knows_flavors() const;
  // Only the flavors of what the pod asks for count: a CPU step is not sent to the GPU nodes.
  [[nodiscard]] PodAdditions additions(const Pod& pod, const AdmittedSet& set) const;

  // Even if there is no room for it.
  void charge(const Pod& pod, const AdmittedSet& set);
  // Returns a pod set for each pod, and takes their room. If they do not all fit, returns none and takes nothing.
  std::vector<const AdmittedSet*> take(const Pods& pods);

  [[nodiscard]] const Amounts& free() const { return free_; }
  // What one pod of the set holds.
  static Amounts held_by(const AdmittedSet& set);
  // What a pod of that shape would take, if the reservation were empty. Null if it would not fit.
  [[nodiscard]] const Amounts* usual_cost(const Shape& shape) const;

 private:
  // How a pod of some shape would be paid for in the name of one pod set.
  struct Option {
    const AdmittedSet* set = nullptr;
    Amounts cost;
    std::set<std::string> flavors;
    // The reservation has each resource that the pod needs, on flavors where the pod may run.
    bool suits = true;
    // The set was made for pods with the same resources and node constraints.
    bool is_alike = false;
  };
  using Options = std::vector<Option>;

  struct Shared {
    Amounts capacity;
    // The best first.
    std::map<Shape, Options> options;
  };

  [[nodiscard]] const Options& options_for(const Shape& shape) const;
  [[nodiscard]] const Option& option_in(const AdmittedSet& set, const Shape& shape) const;
  [[nodiscard]] Option make_option(const AdmittedSet& set, const Shape& shape) const;
  [[nodiscard]] const AdmittedSet* provider_of(const std::string& resource, const Option& option) const;
  [[nodiscard]] const Option* choose(const Shape& shape, int count, const Amounts& room) const;

  const Workload* workload_;
  const Queues* queues_;
  // Null if it is not known.
  const ClusterQueue* queue_;
  // Copies of a Room are for trials, and need not work this out again.
  std::shared_ptr<Shared> shared_;
  Amounts free_;
};

}  // namespace gangway::planner
