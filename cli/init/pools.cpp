#include "cli/init/pools.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "core/engines/engines.h"
#include "core/model/kueue/queues.h"
#include "core/objects/kueue_keys.h"

namespace gangway::cli {
namespace {

constexpr std::array<std::string_view, 3> kSystemTaints{"node-role.kubernetes.io/control-plane",
                                                        "node-role.kubernetes.io/master", "CriticalAddonsOnly"};
// These tell of a node's state, and come and go.
constexpr std::array<std::string_view, 5> kPassingTaints{"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/",
                                                         "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted",
                                                         "node.cilium.io/"};
constexpr std::string_view kGkeGpuModel = "cloud.google.com/gke-accelerator";
constexpr std::string_view kGpuModel = "nvidia.com/gpu.product";
// A node that joins the pool later gets these too.
constexpr std::array<std::string_view, 7> kPoolLabels{kGkeGpuModel,
                                                      kGpuModel,
                                                      "cloud.google.com/gke-nodepool",
                                                      "eks.amazonaws.com/nodegroup",
                                                      "karpenter.sh/nodepool",
                                                      "kubernetes.azure.com/agentpool",
                                                      "node.kubernetes.io/instance-type"};

std::vector<Taint> lasting_taints(JsonView node) {
  std::vector<Taint> taints;
  for (const JsonView each : node["spec"]["taints"].items()) {
    Taint taint{each["key"].text(), each["value"].text(), each["effect"].text()};
    const bool passes = std::ranges::any_of(kPassingTaints, [&](auto prefix) { return taint.key.starts_with(prefix); });
    if (!passes && taint.effect != "PreferNoSchedule") taints.push_back(std::move(taint));
  }
  std::ranges::sort(taints, {}, [](const Taint& taint) { return std::tie(taint.key, taint.effect); });
  return taints;
}

bool is_for_the_system(const Taint& taint) { return std::ranges::count(kSystemTaints, taint.key) > 0; }

// By node. Steps are left out: they end, and those after them are queued.
std::map<std::string, Resources> taken_outside_queues(std::span<const JsonView> pods) {
  std::map<std::string, Resources> taken;
  for (const JsonView pod : pods) {
    if (!origin_of(pod) && !pod["metadata"]["labels"][kueue::kManaged])
      add(taken[pod["spec"]["nodeName"].text()], pod_requests(pod["spec"]));
  }
  return taken;
}

// Devices are counted whole: what holds one now is someone's work, which will end.
Resources room_on(JsonView node, Resources taken) {
  std::erase_if(taken, [](const auto& each) { return is_extended_resource(each.first); });
  Resources room = excess(read_resources(node["status"]["allocatable"]), taken);
  // No pod requests these.
  std::erase_if(room,
                [](const auto& each) { return each.first == kPods || each.first.starts_with("attachable-volumes-"); });
  return room;
}

std::string gpu_model(JsonView node) {
  const JsonView labels = node["metadata"]["labels"];
  return labels[labels[kGkeGpuModel] ? kGkeGpuModel : kGpuModel].text();
}

// Kueue holds a step's selector only to the labels that a flavor has. So the flavor has each that tells its nodes from
// the others, or it would admit steps that select other nodes by that label.
std::map<std::string, std::string> labels_of(const std::vector<JsonView>& members, std::span<const JsonView> nodes) {
  std::map<std::string, std::string> labels;
  for (const auto key : kPoolLabels) {
    const auto value = members.front()["metadata"]["labels"][key].text();
    const auto has_it = [&](JsonView node) { return node["metadata"]["labels"][key].str() == value; };
    if (!value.empty() && std::ranges::all_of(members, has_it) &&
        std::ranges::count_if(nodes, has_it) == std::ssize(members))
      labels.emplace(key, value);
  }
  return labels;
}

}  // namespace

std::vector<Pool> pools_of(std::span<const JsonView> nodes, std::span<const JsonView> pods) {
  std::vector<JsonView> open(nodes.begin(), nodes.end());
  std::erase_if(open, [](JsonView node) { return node["spec"]["unschedulable"].is_true(); });
  auto taken = taken_outside_queues(pods);
  std::vector<Pool> pools;
  std::vector<std::vector<JsonView>> members;
  for (const JsonView node : open) {
    const auto taints = lasting_taints(node);
    if (std::ranges::any_of(taints, is_for_the_system)) continue;
    const auto is_alike = [&](const std::vector<JsonView>& pool) {
      return lasting_taints(pool.front()) == taints && (taints.empty() || gpu_model(pool.front()) == gpu_model(node));
    };
    const auto index = std::ranges::find_if(members, is_alike) - members.begin();
    if (index == std::ssize(pools)) {
      pools.push_back({taints});
      members.emplace_back();
    }
    members[index].push_back(node);
    ++pools[index].nodes;
    add(pools[index].room, room_on(node, taken[node["metadata"]["name"].text()]));
  }
  for (std::size_t index = 0; index < pools.size(); ++index) {
    if (pools.size() > 1 || !pools[index].taints.empty()) pools[index].labels = labels_of(members[index], open);
  }
  std::ranges::stable_sort(pools, std::greater(), [](const Pool& pool) { return pool.taints.size(); });
  return pools;
}

}  // namespace gangway::cli
