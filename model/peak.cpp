#include "model/peak.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "model/antichain.h"

namespace gangway {
namespace {

Amount sum_of_largest(std::vector<Amount> amounts, std::size_t count) {
  std::ranges::sort(amounts, std::greater());
  amounts.resize(std::min(amounts.size(), count));
  return std::accumulate(amounts.begin(), amounts.end(), Amount{0},
                         [](Amount a, Amount b) { return std::min(kMostAmount, a + b); });
}

// What is left of a part of a run, as shapes that may or may not overlap in time.
class Demand {
 public:
  using Weight = std::function<Amount(const Shape&)>;

  Demand(const Run& run, std::span<const NodeId> roots, std::span<const Members* const> waiting, const Site& site)
      : run_(run), roots_(roots.begin(), roots.end()), site_(site) {
    for (const Members* members : waiting) {
      for (const Step& step : members->steps) {
        if (step.pod->waiting() && step.at.node != kRoot) seen_[run[step.at.node].spec.get()] = step.pod->shape;
      }
    }
    for (const NodeId root : roots) collect(root);
  }

  [[nodiscard]] const std::set<Shape>& shapes() const { return shapes_; }

  [[nodiscard]] Amount peak(const Weight& weight) const {
    const Amount most = roots_.empty() ? 0 : among(roots_, run_[roots_.front()].parent, weight);
    if (!run_.parallelism) return most;
    std::vector<Amount> pods;
    for (const auto& [id, shape] : leaves_) {
      if (run_[id].kind != Node::Kind::kStep) return most;
      pods.push_back(weight(*shape));
    }
    return std::min(most, sum_of_largest(std::move(pods), static_cast<std::size_t>(*run_.parallelism)));
  }

  [[nodiscard]] Resources peak_resources(const std::function<bool(const Shape&)>& counts) const {
    Resources most;
    for (const Shape& shape : shapes_) {
      if (!counts(shape)) continue;
      for (const auto& request : shape.requests) {
        if (most.contains(request.first)) continue;
        most[request.first] =
            peak([&](const Shape& each) { return counts(each) ? amount_of(each.requests, request.first) : 0; });
      }
    }
    return most;
  }

 private:
  void collect(NodeId id) {
    const Node& node = run_[id];
    if (has_ended(node.progress)) return;
    if (const auto declared = declared_requests(id)) {
      leaves_[id] = &*shapes_.insert({*declared, ""}).first;
    } else if (node.kind == Node::Kind::kStep) {
      const auto seen = seen_.find(node.spec.get());
      const Shape shape = seen != seen_.end() ? seen->second : expected_shape(*node.spec, site_.config);
      const bool helper = node.spec->launcher && fits(shape.requests, site_.config.helper_limit);
      if (!helper && !step_policy(run_, id, nullptr, site_).skip) leaves_[id] = &*shapes_.insert(shape).first;
    } else {
      const bool has_real_items = node.open && node.children.size() > 1;
      for (const NodeId child : std::span(node.children).first(node.children.size() - (has_real_items ? 1 : 0)))
        collect(child);
    }
  }

  // An inner scope's `requests` stand for all that is inside it.
  [[nodiscard]] std::optional<Resources> declared_requests(NodeId id) const {
    const Node& node = run_[id];
    if (!node.spec || !node.spec->is_scope() || node.kind == Node::Kind::kWait || std::ranges::count(roots_, id) > 0)
      return std::nullopt;
    return scope_policy(run_, id, site_).requests;
  }

  [[nodiscard]] Amount of(NodeId id, const Weight& weight) const {
    if (const auto leaf = leaves_.find(id); leaf != leaves_.end()) return weight(*leaf->second);
    return among(run_[id].children, id, weight);
  }

  [[nodiscard]] Amount among(const std::vector<NodeId>& siblings, NodeId parent, const Weight& weight) const {
    std::map<NodeId, std::size_t> index;
    for (const NodeId id : siblings) index.emplace(id, index.size());
    std::vector<WeightedTask> tasks;
    // A graph's parallelism counts each item of a loop, and we take it to spare daemons.
    std::vector<Amount> limited;
    Amount daemons = 0;
    for (const NodeId id : siblings) {
      WeightedTask& task = tasks.emplace_back();
      for (const NodeId earlier : run_[id].after) {
        if (index.contains(earlier)) task.after.push_back(index[earlier]);
      }
      for (const NodeId item : run_[id].kind == Node::Kind::kLoop ? run_[id].children : std::vector{id}) {
        const Amount amount = of(item, weight);
        task.weight = std::min(kMostAmount, task.weight + amount);
        if (run_[item].spec && run_[item].spec->daemon) {
          task.lingers = true;
          daemons = std::min(kMostAmount, daemons + amount);
        } else {
          limited.push_back(amount);
        }
      }
    }
    const Amount most = heaviest_antichain(tasks);
    const auto limit = parent != kNoNode && run_[parent].spec ? run_[parent].spec->parallelism : std::nullopt;
    return limit ? std::min(most, daemons + sum_of_largest(std::move(limited), static_cast<std::size_t>(*limit)))
                 : most;
  }

  const Run& run_;
  std::vector<NodeId> roots_;
  const Site& site_;
  // A real pod is a better guide to its template's other pods than the template is.
  std::map<const Template*, Shape> seen_;
  std::set<Shape> shapes_;
  std::map<NodeId, const Shape*> leaves_;
};

using Counts = std::map<Shape, int>;

Counts count_waiting(const Members& members) {
  Counts counts;
  for (const Step& step : members.steps) {
    if (step.pod->waiting()) ++counts[step.pod->shape];
  }
  return counts;
}

Resources total_of(const Counts& counts, const std::string* placement = nullptr) {
  Resources sum;
  for (const auto& [shape, count] : counts) {
    if (placement == nullptr || shape.node_constraints == *placement) add(sum, shape.requests, count);
  }
  return sum;
}

// Adds pods, the largest first, until they cover the peak of the steps that go to the same nodes. A small step then
// runs in the room of a large one that is not running, and a step with no placement in anyone's.
void cover_peak(const Demand& demand, const std::string& placement, Counts& counts) {
  const auto goes_there = [&](const Shape& shape) { return shape.node_constraints == placement; };
  const Resources peak =
      demand.peak_resources([&](const Shape& shape) { return placement.empty() || goes_there(shape); });
  const auto bulk = [&](const Shape* shape) {
    double share = 0;
    for (const auto& [name, amount] : shape->requests)
      share += static_cast<double>(amount) / static_cast<double>(peak.at(name));
    return std::pair(shape->requests.size(), share);
  };
  std::vector<const Shape*> shapes;
  for (const Shape& shape : demand.shapes()) {
    if (goes_there(shape)) shapes.push_back(&shape);
  }
  std::ranges::stable_sort(shapes, std::greater(), bulk);
  for (const Shape* shape : shapes) {
    const Resources covered = total_of(counts, placement.empty() ? nullptr : &placement);
    Amount more = 0;
    for (const auto& [name, amount] : shape->requests)
      more = std::max(more, (peak.at(name) - amount_of(covered, name) + amount - 1) / amount);
    if (more <= 0) continue;
    const Amount at_once = demand.peak([&](const Shape& each) { return each == *shape ? 1 : 0; });
    more = std::min(more, at_once);
    // Each asks only for what is still missing.
    Shape rest{{}, placement};
    for (const auto& [name, amount] : shape->requests) {
      const Amount missing = peak.at(name) - amount_of(covered, name);
      if (missing > 0 && more > 0) rest.requests[name] = std::min(amount, (missing + more - 1) / more);
    }
    counts[rest] += static_cast<int>(more);
  }
}

std::vector<PodSet> to_sets(const Counts& counts) {
  std::vector<PodSet> sets;
  for (const auto& [shape, count] : counts) {
    if (count > 0 && !shape.requests.empty()) sets.push_back({shape, count});
  }
  // Steps with a placement keep their own sets for as long as there are enough.
  std::ranges::stable_partition(sets, [](const PodSet& set) { return !set.shape.node_constraints.empty(); });
  if (sets.size() > kPodSetsInOldestKueue) {
    const PodSet rest{{total(std::span(sets).subspan(kPodSetsInOldestKueue - 1)), ""}, 1};
    sets.resize(kPodSetsInOldestKueue);
    sets.back() = rest;
  }
  if (sets.empty()) sets.emplace_back();
  return sets;
}

}  // namespace

Resources peak_demand(const Run& run, std::span<const NodeId> roots, const Site& site) {
  return Demand(run, roots, {}, site).peak_resources([](const Shape&) { return true; });
}

std::vector<PodSet> reservation_sets(const Run& run, const Claim& reservation, std::span<const Members* const> waiting,
                                     const Site& site) {
  const auto& declared = reservation.policy.requests;
  Counts counts;
  bool declared_is_enough = declared.has_value();
  for (const Members* members : waiting) {
    const Counts needed = count_waiting(*members);
    declared_is_enough = declared_is_enough && fits(total_of(needed), *declared);
    for (const auto& [shape, count] : needed) counts[shape] = std::max(counts[shape], count);
  }
  if (declared && declared_is_enough) return {{{*declared, ""}, 1}};

  const Demand demand(run, std::get<Budget>(reservation.demand).covers, waiting, site);
  if (declared) {
    const Resources covered = total_of(counts);
    Shape rest;
    for (const auto& [name, amount] : *declared) {
      if (amount > amount_of(covered, name)) rest.requests[name] = amount - amount_of(covered, name);
    }
    ++counts[rest];
    return to_sets(counts);
  }
  // The empty one comes last.
  std::set<std::string, std::greater<>> placements;
  for (const Shape& shape : demand.shapes()) placements.insert(shape.node_constraints);
  for (const auto& placement : placements) cover_peak(demand, placement, counts);
  return to_sets(counts);
}

}  // namespace gangway
