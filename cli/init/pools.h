// What the nodes have to offer to workflows, by the taints that guard it.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/model/kubernetes/resources.h"
#include "core/model/kueue/flavor.h"

namespace gangway::cli {

// Nodes with the same taints and, if they have any, the same model of GPU.
struct Pool {
  std::vector<Taint> taints;
  int nodes = 0;
  // What they can allocate, less what pods that are neither steps nor Kueue's have taken.
  Resources room;
  // For tainted nodes, a label that all of them have and no other has, if there is one.
  std::map<std::string, std::string> labels;
};

// The pool without taints comes last, since Kueue tries flavors in order and a step tolerates a taint to get those
// nodes. Nodes that are cordoned, or kept for the cluster's own programs, are in none.
std::vector<Pool> pools_of(std::span<const JsonView> nodes, std::span<const JsonView> pods);

}  // namespace gangway::cli
