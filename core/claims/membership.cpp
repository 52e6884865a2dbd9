#include "core/claims/membership.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_set>

namespace gangway {
namespace {

using State = Member::State;

class MembershipFinder {
 public:
  MembershipFinder(const Run& run, const Claim& claim, const PodsByPath& pods, const Site& site)
      : run_(run), claim_(claim), gang_(std::get<Members>(claim.demand)), pods_(pods), site_(site) {
    for (const Step& step : gang_.steps) claimed_.insert(step.pod);
  }

  Membership take() {
    membership_.complete = true;
    if (gang_.anchor == kRoot) {
      add_unlocated();
    } else if (gang_.gang == Gang::kLayer) {
      add_layer();
    } else {
      add_fan_out();
    }
    membership_.current = is_current();
    // Whether a step with a condition will come is known only from the run's progress.
    if (run_.status_offloaded && unsure_) membership_.complete = false;
    if (claim_.policy.gang_size) apply_declared_size(static_cast<std::size_t>(*claim_.policy.gang_size));
    return std::move(membership_);
  }

 private:
  [[nodiscard]] const Step& sample() const { return gang_.steps.front(); }

  // Only its pods show such a gang, so it is complete only by a declared size.
  void add_unlocated() {
    std::map<std::pair<std::string_view, int>, Member> by_position;
    for (const auto& [pod, at] : gang_.steps) {
      const std::string_view path = pod->origin.path;
      const std::pair position(path.substr(0, path.rfind('(')), last_index(path).value_or(0));
      Member& member = by_position.try_emplace(position, Member{State::kComing, at.node}).first->second;
      if (pod->live()) {
        member = {pod->gated ? State::kWaiting : State::kRunning, at.node, pod};
      } else if (pod->present() && member.pod == nullptr) {
        member.state = State::kDone;
      }
    }
    for (const auto& [position, member] : by_position) membership_.members.push_back(member);
    membership_.complete = false;
  }

  void add_fan_out() {
    // From the step up to its item, each node's path within the item.
    std::vector<std::string> tails;
    NodeId item = sample().at.node;
    while (run_[item].parent != gang_.anchor) item = run_[item].parent;
    for (NodeId id = sample().at.node; id != gang_.anchor; id = run_[id].parent) {
      tails.push_back(run_[id].path.substr(run_[item].path.size()));
    }
    add_items(gang_.anchor, tails, false);
  }

  void add_layer() {
    const Node& anchor = run_[gang_.anchor];
    const std::string graph = fill_indexes(run_[anchor.parent].path, sample().pod->origin.path);
    for (const NodeId id : run_[anchor.parent].children) {
      if (run_[id].layer != anchor.layer) continue;
      if (run_[id].kind == Node::Kind::kLoop) {
        add_items(id, {""}, true);
      } else if (may_join_layer(id)) {
        add_member(id, id, graph + run_[id].path.substr(run_[anchor.parent].path.size()));
      }
    }
  }

  [[nodiscard]] bool may_join_layer(NodeId id) const {
    if (run_[id].kind != Node::Kind::kStep) return false;
    const Policy policy = step_policy(run_, id, nullptr, site_);
    return policy.undecided || run_[id].spec->open_keys || (policy.gang == Gang::kLayer && !policy.skip);
  }

  void add_items(NodeId loop, const std::vector<std::string>& tails, bool in_layer) {
    const Node& graph = run_[run_[loop].parent];
    const std::string stem =
        fill_indexes(graph.path, sample().pod->origin.path) + run_[loop].path.substr(graph.path.size());
    const auto& items = run_[loop].children;
    const auto count = static_cast<int>(items.size()) - (run_[loop].open ? 1 : 0);
    const auto add_item = [&](NodeId item, int index) {
      if (in_layer && !may_join_layer(item)) return;
      // Paths are not unique in a run that has two steps of one name.
      NodeId node = kNoNode;
      for (const auto& tail : tails) {
        if (node == kNoNode) node = run_.find(run_[item].path + tail);
      }
      const bool stands_in = run_[loop].open && item == items.back();
      const auto label = stands_in ? fmt::format("({})", index) : run_[item].path.substr(run_[loop].path.size());
      add_member(node != kNoNode && run_.contains(item, node) ? node : item, item, stem + label + tails.front());
    };
    for (int index = 0; index < count; ++index) add_item(items[static_cast<std::size_t>(index)], index);
    if (!run_[loop].open || has_ended(run_[loop].progress) || (in_layer && !may_join_layer(items.back()))) return;

    // Pods can be ahead of the status. Beyond them, only a declared size says how many items there are.
    membership_.complete = false;
    std::vector<int> ahead;
    for (const Step& step : gang_.steps) {
      const int index = last_index(step.pod->origin.path).value_or(-1);
      if (index >= count && run_.contains(loop, step.at.node)) ahead.push_back(index);
    }
    std::ranges::sort(ahead);
    ahead.erase(std::unique(ahead.begin(), ahead.end()), ahead.end());
    for (const int index : ahead) add_item(items.back(), index);
  }

  void add_member(NodeId id, NodeId item, const std::string& path) {
    const Node& node = run_[id];
    const Pod* pod = latest_pod(node, path);
    // A pod from before the opt-in, or with other settings, is no member.
    if (pod != nullptr && !claimed_.contains(pod)) return;
    if (pod != nullptr && pod->live()) {
      membership_.members.push_back({pod->gated ? State::kWaiting : State::kRunning, id, pod});
      return;
    }
    const bool is_step = node.kind == Node::Kind::kStep;
    const bool pod_succeeded =
        pod != nullptr && pod->phase == Pod::Phase::kSucceeded && node.progress != Progress::kFailed;
    if (is_step && (node.progress == Progress::kSucceeded || pod_succeeded)) {
      membership_.members.push_back({State::kDone, id});
      return;
    }
    add_absent(id, item);
  }

  void add_absent(NodeId id, NodeId item) {
    NodeId failed = kNoNode;
    bool ended = false;
    bool tolerated = false;
    for (NodeId above = id; above != run_[item].parent; above = run_[above].parent) {
      const Node& node = run_[above];
      if (failed == kNoNode && node.progress == Progress::kFailed) failed = above;
      tolerated |= failed != kNoNode && node.tolerated;
      ended |= has_ended(node.progress);
      unsure_ |= node.conditional;
    }
    if (failed == kNoNode) {
      if (!ended && !has_ended(run_[run_[item].parent].progress)) membership_.members.push_back({State::kComing, id});
    } else if (!tolerated) {
      membership_.members.push_back({State::kLost, failed});
    } else if (failed == id) {
      membership_.members.push_back({State::kTolerated, id});
    }
  }

  // The pod of the step's current attempt. A waiting pod is newer than anything that the status knows.
  [[nodiscard]] const Pod* latest_pod(const Node& node, const std::string& path) const {
    const Pod* best = nullptr;
    const auto [first, last] = pods_.equal_range(path);
    for (auto entry = first; entry != last; ++entry) {
      const Pod* pod = entry->second;
      if (pod->waiting()) return pod;
      const bool unrecorded = node.instance.empty() && (run_.status_offloaded || pod->live());
      if (pod->present() && (unrecorded || node.instance == pod->origin.instance)) best = pod;
    }
    return best;
  }

  [[nodiscard]] bool is_current() const {
    if (run_.status_offloaded) return true;
    const bool certain = gang_.gang == Gang::kFanOut && run_[gang_.anchor].steady;
    return std::ranges::all_of(gang_.steps, [&](const Step& step) {
      const Pod& pod = *step.pod;
      return !pod.waiting() || (certain && pod.origin.first_attempt) ||
             (step.at.exact && run_[step.at.node].instance == pod.origin.instance);
    });
  }

  void apply_declared_size(std::size_t size) {
    auto& members = membership_.members;
    const auto is_here = [](const Member& member) { return member.state != State::kComing; };
    const auto here = static_cast<std::size_t>(std::ranges::count_if(members, is_here));
    if (here > size || (membership_.complete && members.size() < size)) {
      membership_.problem =
          fmt::format("{} is {}, but the gang has {}{} members; correct it or remove it", key_name(Key::kGangSize),
                      size, membership_.complete ? "" : "at least ", membership_.complete ? members.size() : here);
    } else if (!membership_.complete) {
      // A member that has no pod yet may turn out to be skipped, so only the number of those counts.
      if (here == size) std::erase_if(members, [&](const Member& member) { return !is_here(member); });
      if (here < size && members.size() == here) members.push_back({State::kComing, gang_.anchor});
      membership_.complete = true;
    }
  }

  const Run& run_;
  const Claim& claim_;
  const Members& gang_;
  const PodsByPath& pods_;
  const Site& site_;
  std::unordered_set<const Pod*> claimed_;
  Membership membership_;
  bool unsure_ = false;
};

}  // namespace

Membership find_membership(const Run& run, const Claim& claim, const PodsByPath& pods, const Site& site) {
  return MembershipFinder(run, claim, pods, site).take();
}

}  // namespace gangway
