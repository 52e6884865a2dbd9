// Mistakes that the engine itself will refuse, and that make the outline of a run meaningless.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/advice/checks.h"

namespace gangway {
namespace {

// Children of `graph` that each wait for the next, with the first again at the end. Empty if there are none.
std::vector<NodeId> find_cycle(const Run& run, NodeId graph) {
  const auto looks_back = [&](NodeId id) {
    return std::ranges::all_of(run[id].after, [&](NodeId earlier) { return earlier < id; });
  };
  if (std::ranges::all_of(run[graph].children, looks_back)) return {};
  std::map<NodeId, std::size_t> awaited;
  std::multimap<NodeId, NodeId> followers;
  std::vector<NodeId> ready;
  for (const NodeId child : run[graph].children) {
    for (const NodeId earlier : run[child].after) followers.emplace(earlier, child);
    if (run[child].after.empty()) {
      ready.push_back(child);
    } else {
      awaited[child] = run[child].after.size();
    }
  }
  while (!ready.empty()) {
    const auto [first, last] = followers.equal_range(ready.back());
    ready.pop_back();
    for (auto each = first; each != last; ++each) {
      if (--awaited[each->second] > 0) continue;
      awaited.erase(each->second);
      ready.push_back(each->second);
    }
  }
  // Each that is left waits for another that is left, so following them must come round.
  std::vector<NodeId> walk;
  std::set<NodeId> visited;
  for (auto at = awaited.begin(); at != awaited.end();) {
    walk.push_back(at->first);
    if (!visited.insert(at->first).second) return {std::ranges::find(walk, at->first), walk.end()};
    const auto& after = run[at->first].after;
    const auto next = std::ranges::find_if(after, [&](NodeId id) { return awaited.contains(id); });
    at = next == after.end() ? awaited.end() : awaited.find(*next);
  }
  return {};
}

}  // namespace

void check_structure(const Subject& subject, Findings& found) {
  const Run& run = subject.run;
  found.insert(found.end(), run.faults.begin(), run.faults.end());
  std::set<const Template*> checked;
  for (NodeId id = kRoot; id < run.size(); ++id) {
    const Node& node = run[id];
    if (node.progress == Progress::kSkipped || !checked.insert(node.spec.get()).second) continue;
    if (node.spec && node.spec->fault) {
      Finding& fault = found.emplace_back(*node.spec->fault);
      fault.path = subject.template_path(id);
      fault.message = fmt::format("in {}, {}", node.spec->name, fault.message);
    }
    std::vector<std::string_view> names;
    for (const NodeId task : find_cycle(run, id)) names.emplace_back(run[task].name);
    if (names.empty()) continue;
    found.push_back({Severity::kError, "dependency-cycle", subject.template_path(id),
                     fmt::format("tasks wait for each other: {}", fmt::join(names, " after ")),
                     "remove one of these dependencies"});
  }
}

}  // namespace gangway
