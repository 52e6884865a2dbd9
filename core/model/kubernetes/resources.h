// Kubernetes quantities, and what a pod asks for. Amounts are in thousandths, and sums saturate.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/json_view.h"

namespace gangway {

// In thousandths, 64 bits would end at a few petabytes, which a large sweep's memory or a generous quota passes.
__extension__ using Amount = __int128;
inline constexpr Amount kOne = 1000;
// A hundred million times the largest quantity of Kubernetes. Adding a few such amounts cannot overflow.
inline constexpr Amount kMostAmount = Amount{1} << 100;

// Never holds a zero.
using Resources = std::map<std::string, Amount, std::less<>>;

// Such as 500m, 2, 1.5Gi or 1e3, rounded up. nullopt for a negative or malformed one.
std::optional<Amount> parse_quantity(std::string_view text);
// Exact, as Kubernetes reads it.
std::string format_quantity(Amount amount);
// As people write it, such as 7.8Gi. A size that has no short form is rounded up to two decimals.
std::string describe_quantity(Amount amount);

// A map of names to quantities. Entries that are no quantity are left out.
Resources read_resources(JsonView map);
// As read_resources, but throws InputError for a bad name or quantity.
Resources check_resources(JsonView map);

Amount amount_of(const Resources& resources, std::string_view name);
void add(Resources& sum, const Resources& more, std::int64_t times = 1);
// Raises each amount in `most` to at least that in `other`.
void raise(Resources& most, const Resources& other);
// What `more` has beyond `less`.
Resources excess(const Resources& more, const Resources& less);
bool fits(const Resources& need, const Resources& room);
// "2 cpu, 1Gi memory", with amounts as describe_quantity has them.
std::string describe(const Resources& resources);

// A container's requests. A limit stands in for a missing request, as the API server would have it.
Resources container_requests(JsonView resources);
// What the scheduler charges for a pod spec: init containers, sidecars and overhead included.
Resources pod_requests(JsonView spec);
// The nodeSelector, affinity and tolerations of the first of `specs` that has each, as a JSON object; empty for none.
// The text does not depend on the order of keys, or on fields that are empty.
std::string read_node_constraints(std::span<const JsonView> specs);

// Pods of one shape are interchangeable for quota.
struct Shape {
  Resources requests;
  std::string node_constraints;
  // The pod has resourceClaims, for whose devices Kueue charges too.
  bool claims_devices = false;
  // The pod has one of Kueue's annotations for topology-aware scheduling.
  bool wants_topology = false;
  auto operator<=>(const Shape&) const = default;
};

// For Shape::wants_topology.
bool has_topology_request(JsonView annotations);

struct PodSet {
  Shape shape;
  int count = 1;
  bool operator==(const PodSet&) const = default;
};

// How many pod sets one Workload may have in the oldest Kueue that is supported, and in the newest.
inline constexpr std::size_t kPodSetsInOldestKueue = 8;
inline constexpr std::size_t kPodSetsInNewestKueue = 18;

Resources total(std::span<const PodSet> sets);

}  // namespace gangway
