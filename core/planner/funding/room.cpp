#include "core/planner/funding/room.h"

#include <algorithm>
#include <ranges>

namespace gangway::planner {
namespace {

std::string flavor_of(const AdmittedSet& set, std::string_view resource) {
  const auto flavor = set.flavors.find(resource);
  return flavor == set.flavors.end() ? "" : flavor->second;
}

// A resource transformation has Kueue charge for a resource that the set does not request.
void add_derived_flavors(const AdmittedSet& set, std::set<std::string>& flavors) {
  for (const auto& [resource, flavor] : set.flavors) {
    if (resource != kPods && !set.set.shape.requests.contains(resource)) flavors.insert(flavor);
  }
}

bool has_room(const ReservationRoom::Amounts& room, const ReservationRoom::Amounts& cost, int count) {
  return std::ranges::all_of(cost, [&](const auto& entry) {
    const auto pool = room.find(entry.first);
    return pool != room.end() && pool->second / count >= entry.second;
  });
}

// How far down its resource groups Kueue would have gone for these flavors.
std::ptrdiff_t depth_of(const std::set<std::string>& flavors, const ClusterQueue* queue) {
  std::ptrdiff_t depth = 0;
  if (queue == nullptr) return depth;
  for (const ResourceGroup& group : queue->groups) {
    const auto used =
        std::ranges::find_if(group.flavors, [&](const auto& quota) { return flavors.contains(quota.flavor); });
    if (used != group.flavors.end()) depth += used - group.flavors.begin();
  }
  return depth;
}

}  // namespace

ReservationRoom::ReservationRoom(const Workload& workload, const Queues& queues)
    : workload_(&workload),
      queues_(&queues),
      queue_(queues.behind(workload.ns, workload.queue)),
      shared_(std::make_shared<Shared>()) {
  for (const AdmittedSet& set : workload.sets) {
    for (const auto& [pool, each] : held_by(set)) {
      const Amount all = set.set.count > 0 && each > kMostAmount / set.set.count ? kMostAmount : each * set.set.count;
      free_[pool] = std::min(kMostAmount, free_[pool] + all);
    }
  }
  shared_->capacity = free_;
}

ReservationRoom::Amounts ReservationRoom::held_by(const AdmittedSet& set) {
  Amounts held;
  for (const auto& [resource, amount] : set.set.shape.requests) held[{flavor_of(set, resource), resource}] = amount;
  if (set.flavors.contains(kPods)) held[{flavor_of(set, kPods), std::string(kPods)}] = kOne;
  return held;
}

bool ReservationRoom::knows_flavors() const {
  return std::ranges::all_of(workload_->sets, [&](const AdmittedSet& set) {
    return std::ranges::all_of(set.flavors, [&](const auto& entry) { return queues_->flavors.contains(entry.second); });
  });
}

PodAdditions ReservationRoom::additions(const Pod& pod, const AdmittedSet& set) const {
  PodAdditions all = set.additions;
  for (const std::string& name : option_in(set, pod.traits->shape).flavors) {
    const PodAdditions& wanted = queues_->flavors.at(name).additions;
    all.node_selector.insert(wanted.node_selector.begin(), wanted.node_selector.end());
    all.tolerations.insert(all.tolerations.end(), wanted.tolerations.begin(), wanted.tolerations.end());
  }
  return all;
}

void ReservationRoom::charge(const Pod& pod, const AdmittedSet& set) {
  for (const auto& [pool, amount] : option_in(set, pod.traits->shape).cost) free_[pool] -= amount;
}

// Pods of one shape get the same flavors, as they would in one pod set of Kueue's.
std::vector<const AdmittedSet*> ReservationRoom::take(const Pods& pods) {
  std::map<Shape, int> counts;
  for (const Pod* pod : pods) ++counts[pod->traits->shape];
  Amounts trial = free_;
  std::map<Shape, const AdmittedSet*> chosen;
  for (const auto& [shape, count] : counts) {
    const Option* option = choose(shape, count, trial);
    if (option == nullptr) return {};
    for (const auto& [pool, amount] : option->cost) trial[pool] -= amount * count;
    chosen.emplace(shape, option->set);
  }
  free_ = std::move(trial);
  std::vector<const AdmittedSet*> sets;
  sets.reserve(pods.size());
  for (const Pod* pod : pods) sets.push_back(chosen.at(pod->traits->shape));
  return sets;
}

const ReservationRoom::Amounts* ReservationRoom::usual_cost(const Shape& shape) const {
  const Option* option = choose(shape, 1, shared_->capacity);
  return option != nullptr ? &option->cost : nullptr;
}

const ReservationRoom::Option* ReservationRoom::choose(const Shape& shape, int count, const Amounts& room) const {
  const Options& options = options_for(shape);
  const auto found = std::ranges::find_if(
      options, [&](const Option& option) { return option.suits && has_room(room, option.cost, count); });
  return found == options.end() ? nullptr : &*found;
}

const ReservationRoom::Options& ReservationRoom::options_for(const Shape& shape) const {
  const auto [entry, fresh] = shared_->options.try_emplace(shape);
  Options& options = entry->second;
  if (!fresh) return options;
  for (const AdmittedSet& set : workload_->sets) options.push_back(make_option(set, shape));
  std::ranges::stable_sort(options, std::greater(), [&](const Option& option) {
    const bool is_its_own = option.is_alike && option.set->set.shape.requests == shape.requests;
    return std::tuple(is_its_own, -depth_of(option.flavors, queue_), option.is_alike);
  });
  // A pod waits for room on the flavors that Kueue would give it. It does not spill into what is held for other pods.
  const auto best = std::ranges::find_if(options, &Option::suits);
  for (Option& option : std::ranges::subrange(best, options.end()))
    option.suits &= option.is_alike || option.flavors == best->flavors;
  return options;
}

const ReservationRoom::Option& ReservationRoom::option_in(const AdmittedSet& set, const Shape& shape) const {
  return *std::ranges::find(options_for(shape), &set, &Option::set);
}

ReservationRoom::Option ReservationRoom::make_option(const AdmittedSet& set, const Shape& shape) const {
  const Shape& made_for = set.set.shape;
  Option option{.set = &set,
                .is_alike = std::ranges::equal(std::views::keys(made_for.requests), std::views::keys(shape.requests)) &&
                            comparable_constraints(made_for) == comparable_constraints(shape)};
  Resources wanted = shape.requests;
  if (set.flavors.contains(kPods)) wanted[std::string(kPods)] = kOne;
  const auto is_wanted = [&](const auto& request) { return wanted.contains(request.first); };
  if (std::ranges::all_of(made_for.requests, is_wanted)) add_derived_flavors(set, option.flavors);
  for (const auto& [resource, amount] : wanted) {
    const AdmittedSet* provider = provider_of(resource, option);
    option.suits &= provider != nullptr;
    if (provider == nullptr) continue;
    const std::string flavor = flavor_of(*provider, resource);
    option.cost[{flavor, resource}] = amount;
    if (!flavor.empty()) {
      option.flavors.insert(flavor);
    } else if (is_extended_resource(resource)) {
      add_derived_flavors(*provider, option.flavors);
    }
  }
  const auto may_have = [&](const std::string& name) { return may_run_on(shape, queues_->flavors.at(name)); };
  // A selector can be added to a gated pod, but not changed.
  option.suits &= std::ranges::all_of(option.flavors, may_have) && may_run_on(shape, {set.additions});
  return option;
}

// The option's own set if that has the resource. Another will do, unless the pod would then have two flavors from one
// resource group.
const AdmittedSet* ReservationRoom::provider_of(const std::string& resource, const Option& option) const {
  const auto has_it = [&](const AdmittedSet& set) {
    return set.set.shape.requests.contains(resource) || set.flavors.contains(resource);
  };
  if (has_it(*option.set)) return option.set;
  std::set<std::string> in_use = option.flavors;
  for (const auto& entry : option.set->flavors) in_use.insert(entry.second);
  const auto is_in_use = [&](const ResourceGroup::Quota& quota) { return in_use.contains(quota.flavor); };
  const bool has_its_flavor = queue_ == nullptr || std::ranges::any_of(queue_->groups, [&](const ResourceGroup& group) {
                                return group.covers(resource) && std::ranges::any_of(group.flavors, is_in_use);
                              });
  const auto found = std::ranges::find_if(workload_->sets, [&](const AdmittedSet& set) {
    const std::string flavor = flavor_of(set, resource);
    return has_it(set) && (flavor.empty() || !has_its_flavor || in_use.contains(flavor));
  });
  return found == workload_->sets.end() ? nullptr : &*found;
}

}  // namespace gangway::planner
