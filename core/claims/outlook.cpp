#include "core/claims/outlook.h"

#include <algorithm>
#include <numeric>

#include "core/claims/antichain.h"
#include "core/claims/assign.h"
#include "core/claims/expected.h"

namespace gangway {
namespace {

// A hundred peaks of a run of 10,000 steps, which takes about a second.
constexpr std::size_t kMostLeavesWeighed = 1'000'000;

Amount sum_of_largest(std::vector<Amount> amounts, std::size_t count) {
  if (count < amounts.size()) {
    std::ranges::nth_element(amounts, amounts.begin() + static_cast<std::ptrdiff_t>(count), std::greater());
    amounts.resize(count);
  }
  return std::accumulate(amounts.begin(), amounts.end(), Amount{0},
                         [](Amount a, Amount b) { return std::min(kMostAmount, a + b); });
}

}  // namespace

Outlook::Outlook(const Run& run, std::span<const NodeId> roots, std::span<const Step> seen, const Site& site,
                 Guess guess)
    : run_(run), roots_(roots.begin(), roots.end()), site_(site) {
  std::ranges::sort(roots_);
  learn(seen);
  if (guess == Guess::kNone) injected_.clear();
  for (const NodeId root : roots) collect(root, false);
}

Amount Outlook::peak(const Weight& weight) const {
  Weights weights;
  Amount sum = 0;
  Amount steps = 0;
  for (const auto& [shape, count] : leaf_shapes_) {
    const Amount each = weights.emplace_back(weight(*shape));
    sum = each > (kMostAmount - sum) / count ? kMostAmount : sum + each * count;
    steps += each > 0 ? count : 0;
  }
  if (steps <= 1 || leaves_weighed_ > kMostLeavesWeighed) return sum;
  leaves_weighed_ += leaves_.size();
  const Amount most = among(roots_, run_[roots_.front()].parent, weights);
  if (!run_.parallelism) return most;
  std::vector<Amount> pods;
  for (const auto& [id, shape] : leaves_) {
    if (run_[id].kind != Node::Kind::kStep) return most;
    pods.push_back(weights[shape]);
  }
  return std::min(most, sum_of_largest(std::move(pods), static_cast<std::size_t>(*run_.parallelism)));
}

Amount Outlook::at_once(const Shape& shape) const {
  const auto kept = shapes_.find(shape);
  if (kept == shapes_.end()) return 0;
  const Amount steps = leaf_shapes_[index_of_shape_.at(&*kept)].second;
  if (steps == 1 || leaves_weighed_ > kMostLeavesWeighed) return steps;
  return peak([&](const Shape& each) { return &each == &*kept ? 1 : 0; });
}

Resources Outlook::peak_resources(const std::function<bool(const Shape&)>& counts) const {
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

void Outlook::learn(std::span<const Step> seen) {
  std::optional<Resources> injected;
  for (const auto& [pod, at] : seen) {
    if (at.node == kRoot) continue;
    const Template& spec = *run_[at.node].spec;
    const auto [known, fresh] = by_template_.try_emplace(&spec);
    if (fresh) known->second = with_device_tolerations(expected_shape(spec, site_));
    if (fresh && !spec.requests_are_open) {
      const Resources beyond = added_to(*pod, spec, site_);
      // The lesser of the two, in each resource.
      injected = injected ? excess(*injected, excess(*injected, beyond)) : beyond;
    }
    known->second.requests = pod->traits->shape.requests;
    // Once a pod is ungated, its node constraints include those of its flavors.
    if (!pod->waiting()) continue;
    known->second = pod->traits->shape;
    if (at.exact) waiting_[at.node] = &pod->traits->shape;
  }
  injected_ = injected.value_or(Resources());
}

const Shape& Outlook::shape_of(NodeId step) {
  if (const auto own = waiting_.find(step); own != waiting_.end()) return *own->second;
  const auto [known, fresh] = by_template_.try_emplace(run_[step].spec.get());
  if (fresh) {
    known->second = with_device_tolerations(expected_shape(*run_[step].spec, site_));
    add(known->second.requests, injected_);
  }
  return known->second;
}

void Outlook::collect(NodeId id, bool in_open_loop) {
  const Node& node = run_[id];
  if (has_ended(node.progress)) return;
  if (auto declared = declared_requests(id)) {
    // No pod set may request that.
    declared->erase(std::string(kPods));
    add_leaf(id, {*declared, ""}, in_open_loop);
  } else if (node.kind == Node::Kind::kStep) {
    const Shape& shape = shape_of(id);
    const bool helper = node.spec->launcher && is_small(shape, site_.config);
    if (!helper && !step_policy(run_, id, nullptr, site_).skip) add_leaf(id, shape, in_open_loop);
  } else {
    const bool has_real_items = node.open && node.children.size() > 1;
    for (const NodeId child : std::span(node.children).first(node.children.size() - (has_real_items ? 1 : 0)))
      collect(child, in_open_loop || node.open);
  }
}

void Outlook::add_leaf(NodeId id, const Shape& shape, bool in_open_loop) {
  const Shape* kept = &*shapes_.insert(shape).first;
  const auto [index, fresh] = index_of_shape_.try_emplace(kept, leaf_shapes_.size());
  if (fresh) leaf_shapes_.emplace_back(kept, 0);
  if (leaves_.emplace(id, index->second).second) ++leaf_shapes_[index->second].second;
  if (in_open_loop) in_open_loops_.insert(shape);
}

// An inner scope's `requests` stand for all that is inside it.
std::optional<Resources> Outlook::declared_requests(NodeId id) const {
  const Node& node = run_[id];
  if (!node.spec || !node.spec->is_scope() || node.kind == Node::Kind::kWait || std::ranges::binary_search(roots_, id))
    return std::nullopt;
  return scope_policy(run_, id, site_).requests;
}

Amount Outlook::of(NodeId id, const Weights& weights) const {
  if (const auto leaf = leaves_.find(id); leaf != leaves_.end()) return weights[leaf->second];
  return run_[id].children.empty() || has_ended(run_[id].progress) ? 0 : among(run_[id].children, id, weights);
}

Amount Outlook::among(std::span<const NodeId> siblings, NodeId parent, const Weights& weights) const {
  std::vector<WeightedTask> tasks;
  tasks.reserve(siblings.size());
  // A graph's parallelism counts each item of a loop, and we take it to spare daemons.
  std::vector<Amount> limited;
  Amount daemons = 0;
  for (const NodeId id : siblings) {
    WeightedTask& task = tasks.emplace_back();
    task.after = positions_among(siblings, run_[id].after);
    for (const NodeId item : run_.items_of(id)) {
      const Amount amount = of(item, weights);
      task.weight = std::min(kMostAmount, task.weight + amount);
      if (run_[item].spec && run_[item].spec->daemon) {
        task.lingers = true;
        daemons = std::min(kMostAmount, daemons + amount);
      } else {
        limited.push_back(amount);
      }
    }
  }
  const Amount most = run_.peaks ? run_.peaks->heaviest(tasks) : heaviest_antichain(tasks);
  const auto limit = parent != kNoNode && run_[parent].spec ? run_[parent].spec->parallelism : std::nullopt;
  return limit ? std::min(most, daemons + sum_of_largest(std::move(limited), static_cast<std::size_t>(*limit))) : most;
}

}  // namespace gangway
