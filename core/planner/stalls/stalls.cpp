#include "core/planner/stalls/stalls.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/planner/demand/limits.h"
#include "core/planner/shortcuts.h"

namespace gangway::planner {
namespace {

using circles::Held;
using circles::Permits;
using circles::WayOut;

// The ledger has room for about this many paths.
constexpr std::size_t kMostPathsWithRightOfWay = 16;

bool any_step_has_run(const Run& run, std::span<const NodeId> roots) {
  return std::ranges::any_of(roots, [&](NodeId id) {
    const Node& node = run[id];
    if (node.kind != Node::Kind::kStep) return any_step_has_run(run, node.children);
    return node.retried || (node.progress > Progress::kPending && node.progress != Progress::kSkipped) ||
           run.ledger.requeues_of(node.instance).all > 0;
  });
}

std::vector<NodeId> nodes_of(std::span<const Step> steps) {
  std::vector<NodeId> nodes;
  for (const Step& step : steps) nodes.push_back(step.at.node);
  return nodes;
}

// A pod that is made again has the same path, so that the times that it has given way are counted.
std::string id_of_place(const Claim& claim) { return "place of " + steps_of(claim).front().pod->origin.path; }

class StallFinder {
 public:
  explicit StallFinder(const Situation& situation) : situation_(situation), view_(situation.view), run_(view_.run) {}

  Stalled find() && {
    hold_keys();
    if (!run_.ended) {
      if (!run_.maker.empty()) hold({.id = "run", .what = Permits{permit::of_end(run_key(run_.ref))}}, {&kRoot, 1});
      hold_locks();
      hold_budgets();
      hold_quota_of_lasting_steps();
      hold_turns();
      hold_resource_quotas();
      if (run_.parallelism) hold_parallelism();
      take_ways_out();
      keep_right_of_way();
    }
    if (!found_.stall.held.empty()) {
      for (const Blockers::Blocker& each : blockers().all()) found_.stall.awaited.push_back(each.awaited);
      found_.stall.run_name = run_.ref.name;
      found_.stall.submitted = run_.submitted;
      found_.stall.progress = run_.pods_started();
      if (const auto next = blockers().next_change()) found_.decision.wake_at(*next);
    }
    return std::move(found_);
  }

 private:
  // Most runs hold nothing, and need no walk.
  Blockers& blockers() { return blockers_ ? *blockers_ : blockers_.emplace(situation_); }

  // It is held until those nodes have ended.
  void hold(Held held, std::span<const NodeId> nodes) {
    held.until = blockers().of(nodes);
    if (!held.until.empty()) found_.stall.held.push_back(std::move(held));
  }

  void hold_quota(Held held, const Workload& workload, std::span<const NodeId> nodes) {
    const LocalQueue* queue = view_.snapshot.queues.find_local(workload.ns, workload.queue);
    if (queue == nullptr || workload.held.empty()) return;
    held.what = Admission{queue->cluster_queue, workload.priority, workload.held};
    held.holding = workload.uid;
    hold(std::move(held), nodes);
  }

  [[nodiscard]] bool is_unused(std::span<const NodeId> scope) const {
    if (view_.winding_down || any_step_has_run(run_, scope)) return false;
    // The pods can be ahead of the run's status.
    return std::ranges::none_of(view_.claims, [&](const Claim& claim) {
      return std::ranges::any_of(steps_of(claim), [&](const Step& step) {
        const auto is_around = [&](NodeId id) { return run_.contains(id, step.at.node); };
        return !step.pod->origin.helper && (step.pod->ungated_at || step.pod->occupying()) &&
               std::ranges::any_of(scope, is_around);
      });
    });
  }

  void hold_locks() {
    for (NodeId id = kRoot; id < run_.size(); ++id) {
      const Node& node = run_[id];
      for (const std::string& lock : node.held_locks) {
        // An engine may know a run and its first node by one name.
        if (node.parent != kRoot || std::ranges::count(run_[kRoot].held_locks, lock) == 0)
          hold({node.path + lock, "the lock " + lock, Permits{permit::of_lock(lock)}}, {&id, 1});
      }
      // A budget of the whole run says for itself that the run waits for a lock.
      if (!node.awaited_lock || (id == kRoot && holds_whole_run(view_.budgets))) continue;
      const auto& holders = view_.snapshot.shared.circles.holders;
      const auto holder = holders.find(permit::of_lock(node.awaited_lock->name));
      found_.decision += Wait{wait::ForLock{node.awaited_lock->name, holder != holders.end() ? holder->second : ""},
                              id == kRoot ? std::string(kTheRun) : "step " + node.name, "", run_.created};
    }
  }

  void hold_keys() {
    for (const auto& [place, status] : view_.snapshot.shared.keys) {
      if (!status.holds || status.is_lent || view_.giving_back(View::id_of(place)) != nullptr) continue;
      const NodeId scope = place.path.empty() ? kRoot : run_.locate(place.path).node;
      // A run that has ended has forgotten its steps, and holds its keys only for its children.
      const auto terms = view_.budgets.keys.find(scope);
      const bool is_known = terms != view_.budgets.keys.end();
      const std::span<const NodeId> nodes(&scope, is_known && !run_.ended ? 1 : 0);
      Held held{.id = View::id_of(place),
                .title = is_known ? fmt::format(R"(the concurrency key "{}")", printable(terms->second.text, 120))
                                  : "a concurrency key",
                .what = Permits{permit::of_key(place.key)},
                .can_give_back = !nodes.empty() && is_unused(nodes)};
      held.until = blockers().of(nodes, place.path);
      if (!held.until.empty()) found_.stall.held.push_back(std::move(held));
    }
  }

  void hold_budgets() {
    for (const Claim& claim : view_.budgets.claims) {
      if (!view_.is_admitted(claim.id)) continue;
      const auto& budget = std::get<Budget>(claim.demand);
      const Workload& workload = *view_.workload(claim.id);
      // A slot keeps others out of its whole scope, but a reservation is only quota.
      const auto is_paid = [&](const Pod* pod) { return pod->occupying() && view_.payer_of(*pod) == &workload; };
      const bool can_give_back = budget.is_reservation()
                                     ? !view_.winding_down && std::ranges::none_of(view_.snapshot.pods, is_paid)
                                     : is_unused(budget.covers);
      hold_quota({.id = claim.id, .title = "the " + claim.title, .can_give_back = can_give_back}, workload,
                 budget.covers);
    }
  }

  void hold_quota_of_lasting_steps() {
    for (const Claim& claim : view_.claims) {
      const auto& [pod, at] = steps_of(claim).front();
      const auto& spec = run_[at.node].spec;
      const bool lasts = spec && (spec->daemon || spec->launcher) && pod->running() && pod->enqueued;
      if (const Workload* workload = lasts ? view_.workload_of(*pod) : nullptr)
        hold_quota({claim.id, fmt::format("{} for {}", describe(workload->total()), claim.title)}, *workload,
                   {&at.node, 1});
    }
  }

  void hold_turns() {
    for (const NodeId scope : situation_.obstacles.scopes_on_turn()) {
      for (const auto& slot : view_.budgets.turns.at(scope)) {
        hold({run_[scope].path + slot.first, "a turn at " + slot.first, Permits{permit::of_turn(run_, slot.first)}},
             {&scope, 1});
      }
    }
  }

  void hold_resource_quotas() {
    for (const HalfMade& gang : situation_.half_made) {
      const auto shortages = shortages_of(view_, gang);
      if (shortages.empty()) continue;
      const std::string title = "half-made " + gang.claim->title;
      const auto nodes = nodes_of(gang.waiting);
      for (const Shortage& each : shortages)
        hold({gang.claim->id + each.title, title, Permits{permit::of_resource_quota(run_, each.title), each.held}},
             nodes);
      hold({gang.claim->id + "pods", title, Permits{permit::of_live_pods(run_), std::ssize(nodes)}}, nodes);
    }
  }

  void hold_parallelism() {
    if (!blockers().is_parallelism_full()) return;
    const std::size_t others = found_.stall.held.size();
    for (const Claim& claim : view_.claims) {
      std::vector<Step> live;
      std::ranges::copy_if(steps_of(claim), std::back_inserter(live),
                           [](const Step& step) { return step.pod->live() && !step.pod->origin.helper; });
      if (live.empty()) continue;
      hold({.id = id_of_place(claim),
            .title = "a place in its parallelism for " + claim.title,
            .what = Permits{permit::of_parallelism(run_), std::ssize(live)},
            .can_give_back = std::ranges::all_of(pods_of(live), &Pod::waiting) && !view_.winding_down},
           nodes_of(live));
    }
    // A sweep that only fills its own parallelism is no news.
    if (std::ranges::all_of(blockers().all(), &std::string::empty, &Blockers::Blocker::path))
      found_.stall.held.resize(others);
  }

  void take_ways_out() {
    std::set<std::string> given_back;
    for (const WayOut& way : view_.snapshot.shared.circles.ways_out) {
      if (way.kind != WayOut::Kind::kGiveBack) {
        fail(way);
        continue;
      }
      given_back.insert(way.id);
      const auto note = "it gives back what it has not used, to break a circle: " + way.circle;
      found_.decision += Wait{wait::GaveWay(), std::string(kTheRun), "", run_.created};
      found_.decision += action::RecordEvent{"GaveWay", note, false, way.circle};
    }
    make_way(given_back);
  }

  // The engine would make the same pods again at once, so the webhook refuses all but those that are needed first.
  void make_way(const std::set<std::string>& given_back) {
    Decision removals;
    for (const Claim& claim : given_back.empty() ? std::span<const Claim>() : view_.claims) {
      for (const auto& [pod, at] : steps_of(claim)) {
        if (pod->waiting() && given_back.contains(id_of_place(claim))) removals += recreate(*pod);
      }
    }
    if (removals.actions.empty()) return;
    RightOfWay way{.since = view_.now};
    for (const Held& held : found_.stall.held) {
      for (const std::size_t index : given_back.contains(held.id) ? std::vector<std::size_t>() : held.until) {
        const Blockers::Blocker& blocker = blockers().all()[index];
        const auto gives_way = [&](const Claim* claim) { return given_back.contains(id_of_place(*claim)); };
        if (!blocker.path.empty() && std::ranges::none_of(blocker.claims, gives_way) &&
            way.paths.size() < kMostPathsWithRightOfWay)
          way.paths.insert(blocker.path);
      }
    }
    if (way.paths.empty()) return;
    found_.decision += std::move(removals);
    found_.decision.ledger.right_of_way = std::move(way);
  }

  // It lasts until one of those steps has started.
  void keep_right_of_way() {
    const auto& way = run_.ledger.right_of_way;
    if (!way || found_.decision.ledger.right_of_way || view_.winding_down) return;
    const auto has_used_it = [&](const Pod* pod) {
      return pod->created >= std::chrono::floor<std::chrono::seconds>(way->since) && pod->ungated_at &&
             !must_make_way(run_, *pod, view_.now);
    };
    const auto is_over = [&](const std::string& path) {
      const NodeId node = run_.locate(path).node;
      return node != kNoNode && has_ended(run_[node].progress);
    };
    if (std::ranges::all_of(way->paths, is_over) || view_.now >= way->since + kLongestRightOfWay ||
        std::ranges::any_of(view_.snapshot.pods, has_used_it))
      return;
    found_.decision.ledger.right_of_way = way;
    found_.decision.wake_at(way->since + kLongestRightOfWay);
  }

  void fail(const WayOut& way) {
    const auto& all = blockers().all();
    const auto blocker = std::ranges::find(all, way.id, [](const Blockers::Blocker& each) { return each.awaited.id; });
    if (blocker == all.end()) return;
    const auto why = "it is the youngest in a circle of waits: " + way.circle;
    if (way.kind == WayOut::Kind::kStopRun && !view_.winding_down) {
      found_.decision.stop = ExitHandlers::kRun;
      found_.decision += action::RecordEvent{"CannotStart", "the run is ended, since " + why, true};
      return;
    }
    if (blocker->claims.empty()) return;
    // Of several half-made gangs, the others may be whole once one has gone.
    const Claim* youngest = std::ranges::max(blocker->claims, {}, [](const Claim* claim) {
      return std::pair(first_created(pods_of(steps_of(*claim)), Time()), claim->id);
    });
    const bool is_half_made = std::ranges::count(situation_.half_made, youngest, &HalfMade::claim) > 0;
    for (const Claim* claim : blocker->claims) {
      if (!is_half_made || claim == youngest)
        found_.decision += refuse(steps_of(*claim), fmt::format("{}: {}", claim->title, why));
    }
  }

  const Situation& situation_;
  const View& view_;
  const Run& run_;
  std::optional<Blockers> blockers_;
  Stalled found_;
};

}  // namespace

Stalled find_stall(const Situation& situation) { return StallFinder(situation).find(); }

}  // namespace gangway::planner
