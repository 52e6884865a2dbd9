#include "core/claims/wide_loops.h"

#include <algorithm>

namespace gangway {
namespace {

// A narrower loop has little to gain, so Kueue goes on seeing the pods of its first steps.
constexpr std::size_t kFillings = 4;

}  // namespace

NodeId unpaced_loop_of(const Run& run, NodeId step) {
  const NodeId loop = run[step].parent;
  if (loop == kNoNode || run[loop].kind != Node::Kind::kLoop || run[loop].open || run.parallelism) return kNoNode;
  for (NodeId id = step; id != kRoot; id = run[id].parent) {
    const auto& spec = run[id].spec;
    if (spec && (spec->parallelism || (id == step && !spec->locks.empty()))) return kNoNode;
  }
  return loop;
}

bool is_in_wide_loop(const Run& run, const Step& step, std::string_view local_queue, const Queues& queues) {
  const NodeId loop = unpaced_loop_of(run, step.at.node);
  const ClusterQueue* queue = loop != kNoNode ? queues.behind(run.ref.ns, local_queue) : nullptr;
  if (queue == nullptr) return false;
  const auto in_each_filling = static_cast<Amount>(run[loop].children.size() / kFillings);
  return std::ranges::any_of(step.pod->shape.requests, [&](const auto& request) {
    const auto most = queue->most.find(request.first);
    return most != queue->most.end() && request.second > 0 && in_each_filling > most->second / request.second;
  });
}

}  // namespace gangway
