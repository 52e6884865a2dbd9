#include "core/claims/expected.h"

#include <algorithm>

namespace gangway {
namespace {

// Tekton gives each step its part of the default, but at least the minimum. That replaces a request of zero too, and
// comes before a limit can stand in.
void share_defaults(const LimitRange& limits, std::vector<Container>& containers) {
  const auto steps = std::ranges::count_if(containers, &Container::shares_defaults);
  if (steps == 0) return;
  for (const std::string name : {"cpu", "memory", "ephemeral-storage"}) {
    Amount share = amount_of(limits.default_requests, name) / steps;
    if (name != "cpu") share -= share % kOne;
    share = std::max(share, amount_of(limits.container.min, name));
    for (Container& container : containers) {
      Resources& requests = container.resources.requests;
      if (container.shares_defaults && share > 0 && amount_of(requests, name) == 0) requests[name] = share;
    }
  }
}

// A graph that repeats may run the steps that have ended again.
bool is_node_foreseen(const Run& run, NodeId id, bool may_repeat) {
  const Node& node = run[id];
  if (has_ended(node.progress) && !may_repeat) return true;
  if (!has_known_demand(node) || (node.spec && node.spec->constraints_are_open)) return false;
  const bool repeats = may_repeat || (node.spec && node.spec->repeats);
  return std::ranges::all_of(node.children, [&](NodeId child) { return is_node_foreseen(run, child, repeats); });
}

PodResources with_defaults(const Template& spec, const Site& site) {
  const Resources& executor = site.config.executor_requests;
  const Resources& defaults = site.limits.default_requests;
  PodResources pod = spec.resources;
  if (pod.containers.empty()) {
    pod.containers.push_back({.resources = {spec.shape.requests}});
    if (spec.executor) pod.containers.push_back({.executor = true});
  }
  share_defaults(site.limits, pod.containers);
  // In what follows, the first to name a resource wins.
  for (Container& container : pod.containers) {
    if (container.executor) container.resources.requests.insert(executor.begin(), executor.end());
  }
  // The API server lets limits stand in for requests before it applies a LimitRange, the pod's own limits too.
  for (const auto& limit : pod.pod_level.limits)
    pod.pod_level.requests.emplace(limit.first, amount_of(total_requests(pod), limit.first));
  for (Container& container : pod.containers) {
    auto& [requests, limits] = container.resources;
    requests.insert(limits.begin(), limits.end());
    requests.insert(defaults.begin(), defaults.end());
  }
  return pod;
}

}  // namespace

Shape expected_shape(const Template& spec, const Site& site) {
  Shape shape = spec.shape;
  if (!site.config.executor_requests.empty() || !site.limits.default_requests.empty())
    shape.requests = total_requests(with_defaults(spec, site));
  const auto& overheads = site.queues.runtime_classes;
  if (const auto found = overheads.find(spec.runtime_class); found != overheads.end())
    add(shape.requests, found->second);
  return shape;
}

Resources added_to(const Pod& pod, const Template& spec, const Site& site) {
  const Resources expected = expected_shape(spec, site).requests;
  Resources added = excess(pod.traits->shape.requests, expected);
  // A large init container hides a sidecar from this pod's total, and may not hide it in the next template's.
  raise(added, excess(excess(pod.traits->shape.requests, pod.traits->init_surplus),
                      excess(expected, init_surplus(with_defaults(spec, site)))));
  return added;
}

bool has_known_demand(const Node& node) {
  if (node.open || node.incomplete || node.delegated || node.stray) return false;
  if (!node.spec) return node.kind != Node::Kind::kOther;
  const Setting* declared = node.spec->settings.find(Key::kRequests);
  return !node.spec->requests_are_open && (declared == nullptr || declared->value);
}

bool is_foreseen(const Run& run, std::span<const NodeId> roots) {
  return !run.status_offloaded && run.missing.empty() &&
         std::ranges::all_of(roots, [&](NodeId id) { return is_node_foreseen(run, id, false); });
}

}  // namespace gangway
