// What a part of a run must get before it can end, found by a walk through the run's tree.
#pragma once

#include <span>
#include <unordered_map>

#include "core/planner/demand/demand.h"

namespace gangway::planner {

// What the earlier stages have found.
struct Situation {
  const View& view;
  const Obstacles& obstacles;
  std::span<const HalfMade> half_made;
  std::span<const InLine> in_line;
  // Some wait of the run's is one that only a person can end.
  bool needs_help = false;
};

// The names of counted things in the graph of waits.
namespace permit {
std::string of_lock(const std::string& lock);
std::string of_key(const keys::KeyId& key);
std::string of_end(const RunKey& run);
std::string of_parallelism(const Run& run);
std::string of_turn(const Run& run, std::string_view slot);
std::string of_resource_quota(const Run& run, std::string_view title);
std::string of_live_pods(const Run& run);
}  // namespace permit

class Blockers {
 public:
  struct Blocker {
    circles::Awaited awaited;
    // The claims whose gated pods wait for it.
    std::set<const Claim*> claims;
    // For a place in the run's parallelism: the path of the step or loop that needs it.
    std::string path;
  };

  explicit Blockers(const Situation& situation);

  // Indexes into all(). Empty if a step runs there that will end by itself, since all may be different then.
  // The runs that steps within the path `family` have started count too.
  std::vector<std::size_t> of(std::span<const NodeId> nodes, std::optional<std::string_view> family = std::nullopt);
  [[nodiscard]] const std::vector<Blocker>& all() const { return all_; }
  // The run's pods that will not end by themselves are as many as its parallelism allows.
  [[nodiscard]] bool is_parallelism_full() const { return is_parallelism_full_; }
  // When a wait will be found that is not found now.
  [[nodiscard]] std::optional<Time> next_change() const { return next_change_; }

 private:
  // A node, and the claim whose gated pods wait for it to start.
  using Visit = std::pair<NodeId, const Claim*>;

  void visit(NodeId id);
  void visit_start(NodeId id);
  void visit_pod(const Claim& claim, const Step& step);
  void visit_gated(const Claim& claim);
  void visit_half_made(const HalfMade& gang);
  void visit_launcher(const std::string& path);
  void plan_visit(NodeId id);

  Blocker& add(circles::Awaited awaited);
  void add_end_of(const Child& child);
  void add_hold();
  void add_parallelism(NodeId id);
  void add_key(const keys::KeyId& key, const ConcurrencyKey& terms);
  void add_quota(const std::string& queue, int priority, std::span<const PodSet> sets);
  void add_tickets_of(const Claim& claim);
  // True if the claim lacks a key or a slot, and so cannot ask for anything else.
  bool add_obstacles_of(const Claim& claim);

  const Situation& situation_;
  const View& view_;
  const Run& run_;
  std::unordered_multimap<NodeId, std::pair<const Claim*, Step>> pods_;
  std::unordered_multimap<const Claim*, const InLine*> tickets_;
  bool is_parallelism_full_ = false;
  std::optional<Time> next_change_;
  std::vector<Blocker> all_;
  std::unordered_map<std::string, std::size_t> by_id_;

  // The walk that is under way.
  std::vector<Visit> todo_;
  std::set<NodeId> seen_nodes_;
  std::set<const Claim*> seen_claims_;
  std::set<std::size_t> found_;
  const Claim* waiter_ = nullptr;
  bool is_busy_ = false;
};

}  // namespace gangway::planner
