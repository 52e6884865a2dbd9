#include "core/advice/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/claims/assign.h"
#include "core/claims/expected.h"
#include "core/claims/peak.h"

namespace gangway {
namespace {

using Admission = Part::Admission;

GangOutline outline_gang(const Run& run, const Claim& claim, const Members& members) {
  GangOutline gang{
      .title = claim.title, .policy = claim.policy, .anchor = members.anchor, .reserved = claim.paid_by.has_value()};
  const NodeId graph = run[members.anchor].parent;
  for (const Step& step : members.steps) {
    gang.members.push_back(step.at.node);
    for (NodeId id = step.at.node; id != graph; id = run[id].parent) {
      gang.open |= run[id].open;
      gang.conditional |= run[id].conditional;
    }
  }
  const auto counted = static_cast<int>(gang.members.size());
  gang.size = gang.open ? claim.policy.gang_size : claim.policy.gang_size.value_or(counted);
  gang.together = gang.size;
  if (const auto least = claim.policy.gang_min) gang.together = std::min(*least, gang.size.value_or(*least));

  const int known = std::min(counted, gang.together.value_or(counted));
  std::set<Shape> shapes;
  for (const Step& step : std::span(members.steps).first(static_cast<std::size_t>(known))) {
    add(gang.need, step.pod->traits->shape.requests);
    shapes.insert(step.pod->traits->shape);
  }
  gang.shapes = shapes.size();
  const auto unseen = std::ranges::find_if(members.steps, [&](const Step& step) { return run[step.at.node].stand_in; });
  if (gang.together > known && unseen != members.steps.end())
    add(gang.need, unseen->pod->traits->shape.requests, *gang.together - known);
  return gang;
}

bool is_demand_open(const Run& run, std::span<const NodeId> roots) {
  return std::ranges::any_of(roots, [&](NodeId id) {
    const Node& node = run[id];
    return !has_ended(node.progress) && (!has_known_demand(node) || is_demand_open(run, node.children));
  });
}

bool is_open(const Run& run, std::span<const NodeId> roots) {
  return run.status_offloaded || !run.missing.empty() || is_demand_open(run, roots);
}

// Exact, unlike describe().
std::string requests_key(const Resources& requests) {
  std::string key;
  for (const auto& [name, amount] : requests) key += fmt::format("{}={},", name, amount);
  return key;
}

class Outliner {
 public:
  Outliner(const Run& run, const Site& site) : run_(run), site_(site) {}

  Outline draw() {
    const Budgets budgets = find_budgets(run_, site_);
    const std::vector<Pod> pods = expected_pods(run_, site_);
    std::vector<const Pod*> pointers;
    pointers.reserve(pods.size());
    for (const Pod& pod : pods) pointers.push_back(&pod);
    const std::vector<Claim> claims = assign(run_, pointers, budgets, site_);
    for (const Claim& claim : claims) enter(claim);
    for (const Claim& claim : budgets.claims) {
      const auto& budget = std::get<Budget>(claim.demand);
      outline_.budgets.push_back(
          {claim.title, claim.policy, budget.scope, budget.is_reservation(),
           budget.is_reservation() ? total(reservation_sets(run_, claim, {}, site_)) : budget.slots,
           budget.is_reservation() && !claim.policy.requests && is_open(run_, budget.covers), budget.covers});
    }
    std::set<std::pair<std::string_view, std::string_view>> keys;
    for (const auto& [scope, policy] : budgets.policies) {
      const Settings& own = scope == kRoot ? run_.settings : run_[scope].spec->settings;
      const bool has_key = !policy.concurrency_key.empty() || own.find(Key::kConcurrencyKey) != nullptr;
      if (has_key && !run_[scope].exit && !policy.problem &&
          keys.emplace(run_[scope].name, policy.concurrency_key).second)
        outline_.keys.push_back({scope, {policy.concurrency_key, policy.concurrency_limit, policy.on_conflict}});
    }
    outline_.scopes.assign(budgets.policies.begin(), budgets.policies.end());
    add_children({kRoot}, -1);
    return std::move(outline_);
  }

 private:
  struct Entry {
    const Claim* claim;
    const Pod* pod;
    Admission admission;
    int gang = -1;
  };

  void enter(const Claim& claim) {
    if (const auto* exempt = std::get_if<Exempt>(&claim.demand)) {
      const auto how = exempt->why == Exemption::kHelper ? Admission::kHelper : Admission::kSkipped;
      steps_.emplace(exempt->step.at.node, Entry{&claim, exempt->step.pod, how});
    } else if (const auto* undecided = std::get_if<Undecided>(&claim.demand)) {
      steps_.emplace(undecided->step.at.node, Entry{&claim, undecided->step.pod, Admission::kUndecided});
    } else {
      const auto& members = std::get<Members>(claim.demand);
      const int gang = members.gang == Gang::kNone ? -1 : static_cast<int>(outline_.gangs.size());
      if (gang >= 0) outline_.gangs.push_back(outline_gang(run_, claim, members));
      for (const Step& step : members.steps)
        steps_.emplace(step.at.node, Entry{&claim, step.pod, gang < 0 ? Admission::kAlone : Admission::kGang, gang});
    }
  }

  [[nodiscard]] Part part_for(NodeId id, int parent) const {
    Part part{.node = id, .parent = parent, .depth = parent < 0 ? 0 : at(parent).depth + 1};
    part.requests_are_open = run_[id].spec ? run_[id].spec->requests_are_open : run_[id].kind == Node::Kind::kOther;
    const auto step = steps_.find(id);
    if (step == steps_.end()) return part;
    const Entry& entry = step->second;
    part.admission = entry.admission;
    part.policy = entry.claim->policy;
    part.runs_again = would_run_again(run_, {entry.pod, {id}}, part.policy, Cause::kDrained);
    part.requests = entry.pod->traits->shape.requests;
    part.gang = entry.gang;
    part.reserved = entry.claim->paid_by.has_value();
    part.behind_slot = entry.claim->after.has_value();
    return part;
  }

  // A text that is equal for the nodes of one graph that are shown as one.
  [[nodiscard]] std::string likeness(const Part& part) const {
    const Node& node = run_[part.node];
    const Node& called = run_[node.parent].kind == Node::Kind::kLoop ? run_[node.parent] : node;
    const int size = part.gang < 0 ? 0 : outline_.gangs[static_cast<std::size_t>(part.gang)].size.value_or(-1);
    return fmt::format("{} {} {} {} {} {} {} {} {} {}", called.layer, node.name, node.spec ? node.spec->name : "",
                       static_cast<int>(part.admission), part.policy.queue, part.policy.priority_class,
                       part.policy.problem ? part.policy.problem->text() : "", size, requests_key(part.requests),
                       part.requests_are_open);
  }

  // `graphs` are all the nodes that `parent` stands for.
  void add_children(const std::vector<NodeId>& graphs, int parent) {
    std::vector<std::vector<NodeId>> groups;
    std::map<std::string, std::size_t> by_likeness;
    std::map<NodeId, std::set<std::size_t>> groups_of;
    for (const NodeId graph : graphs) {
      for (const NodeId child : run_[graph].children) {
        for (const NodeId id : run_.items_of(child)) {
          if (run_[id].progress == Progress::kSkipped || run_[child].progress == Progress::kSkipped) continue;
          const auto [entry, fresh] = by_likeness.try_emplace(likeness(part_for(id, parent)), groups.size());
          if (fresh) groups.emplace_back();
          groups[entry->second].push_back(id);
          groups_of[child].insert(entry->second);
        }
      }
    }
    std::vector<int> indexes;
    indexes.reserve(groups.size());
    for (const auto& group : groups) indexes.push_back(add_part(group, parent));
    for (const auto& [child, later] : groups_of) {
      for (const NodeId before : run_[child].after) {
        const auto earlier = groups_of.find(before);
        if (earlier == groups_of.end()) continue;
        // Items that differ would make this quadratic, and the first of them shows the order well enough.
        for (const std::size_t group : later) at(indexes[group]).after.insert(indexes[*earlier->second.begin()]);
      }
    }
  }

  int add_part(const std::vector<NodeId>& group, int parent) {
    Part part = part_for(group.front(), parent);
    const bool open = std::ranges::any_of(group, [&](NodeId id) { return run_[id].stand_in; });
    part.count = open ? std::nullopt : std::optional(static_cast<int>(group.size()));
    const auto index = static_cast<int>(outline_.parts.size());
    outline_.parts.push_back(std::move(part));
    add_children(group, index);
    return index;
  }

  Part& at(int index) { return outline_.parts[static_cast<std::size_t>(index)]; }
  [[nodiscard]] const Part& at(int index) const { return outline_.parts[static_cast<std::size_t>(index)]; }

  const Run& run_;
  const Site& site_;
  Outline outline_;
  std::map<NodeId, Entry> steps_;
};

}  // namespace

Outline outline_of(const Run& run, const Site& site) { return Outliner(run, site).draw(); }

RunPeak peak_of_run(const Run& run, const Site& site) {
  const std::array whole{kRoot};
  return {peak_demand(run, whole, site), is_open(run, whole)};
}

}  // namespace gangway
