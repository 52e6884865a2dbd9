#include "core/planner/keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/coordinator/keys/lease.h"

namespace gangway::planner {
namespace {

using KeyState = keys::Contender::State;

// An engine takes up a new run within seconds. After this long, it may be meant for a controller that is not there.
constexpr Duration kPlaceKeptFor = std::chrono::minutes(1);
// Nothing tells a child's plan when its maker gets a key back.
constexpr Duration kLooksAtMakersKey = std::chrono::seconds(1);
// In each part of a KeyRecord.
constexpr std::size_t kMostKeysRemembered = 32;

action::RecordEvent event_for(const keys::Loss& loss, const std::string& key) {
  constexpr std::array kDeeds{"is newer, and takes its place in line for", "is newer, and takes",
                              "is newer, and has already had", "has"};
  const auto kind = static_cast<std::size_t>(loss.kind);
  const auto note = fmt::format(R"(the run is ended: run {} {} the concurrency key "{}")", loss.winner, kDeeds.at(kind),
                                printable(key, 600));
  return {.reason = std::string(keys::kLossNames.at(kind)), .note = note, .conflict = true};
}

class KeyFinder {
 public:
  KeyFinder(const View& view, const Obstacles& obstacles)
      : view_(view),
        run_(view.run),
        obstacles_(obstacles),
        family_(view.snapshot.family),
        statuses_(view.snapshot.shared.keys),
        tree_(run_.with_tree ? *run_.with_tree : run_),
        budgets_of_tree_(run_.with_tree ? std::optional(find_budgets(tree_, view.snapshot.site)) : std::nullopt),
        budgets_(budgets_of_tree_ ? *budgets_of_tree_ : view.budgets),
        record_(run_.ledger.keys) {}

  Contention find() && {
    found_.report = {.submission = {.at = run_.submitted, .name = run_.ref.name, .original = run_.original},
                     .has_keys_ahead = !view_.winding_down && has_keys_ahead(run_, view_.budgets)};
    // A run that is retried starts afresh, apart from the keys that it has lost for good.
    if (!view_.winding_down) record_.cancelled.reset();
    if (view_.lacks_makers_key()) found_.decision.wake_at(view_.now + kLooksAtMakersKey);
    if (!budgets_.keys.empty() || !statuses_.empty()) {
      find_busy_paths();
      want_keys_for_children();
      if (view_.budgets.keys.contains(kRoot) && !run_.ended) want_run_key();
      if (!view_.winding_down) want_template_keys();
      keep_while_pods_run();
      if (run_.can_be_retried) watch_keys();
      read_rulings();
    }
    if (!family_.makers_cancellation.empty() && !record_.cancelled)
      give_in(family_.cancelled_by, {.reason = "Cancelled", .note = "the run is ended: " + family_.makers_cancellation},
              !has_begun());
    found_.decision.ledger.keys = std::move(record_);
    return std::move(found_);
  }

 private:
  [[nodiscard]] keys::Place place_of(NodeId scope, std::string_view path) const {
    return {keys::key_id(run_.ref.ns, scope == kRoot, budgets_.keys.at(scope).text),
            fill_indexes(tree_[scope].path, path)};
  }

  [[nodiscard]] bool holds(const keys::Place& place) const {
    return statuses_.contains(place) && statuses_.at(place).holds;
  }

  [[nodiscard]] bool has_begun() const {
    const auto was_let_go = [](const Pod* pod) { return !pod->origin.helper && (pod->ungated_at || pod->on_node); };
    return run_.pods_started() > 0 || std::ranges::any_of(view_.snapshot.pods, was_let_go);
  }

  void find_busy_paths() {
    std::set<const Pod*> idle;
    for (const Claim& claim : view_.claims) {
      if (obstacles_.is_idle_launcher(claim)) idle.insert(steps_of(claim).front().pod);
    }
    for (const Pod* pod : view_.snapshot.pods) {
      if (pod->managed && !pod->origin.helper && may_use_budget(*pod) && !idle.contains(pod))
        busy_paths_.insert(pod->origin.path);
    }
    for (const Child& child : family_.children) {
      if (child.is_at_work || (child.is_under_way && !obstacles_.paused()))
        busy_paths_.insert(child.step ? std::string_view(*child.step) : "");
    }
  }

  [[nodiscard]] bool has_launcher(NodeId id) const {
    if (id == kNoNode) return false;
    const Node& node = run_[id];
    return (node.spec && node.spec->launcher && node.progress > Progress::kPending) ||
           std::ranges::any_of(node.children, [&](NodeId child) { return has_launcher(child); });
  }

  [[nodiscard]] bool is_in_use(const std::string& scope) const {
    // Nothing says which step has made a job, so it may be any that can.
    if (has_busy_job_ && (scope.empty() || view_.winding_down || has_launcher(run_.locate(scope).node))) return true;
    for (auto path = busy_paths_.lower_bound(scope); path != busy_paths_.end() && path->starts_with(scope); ++path) {
      if (is_within(*path, scope)) return true;
    }
    return false;
  }

  void contend(NodeId scope, const keys::Place& place, KeyState state) {
    if (!places_.insert(place).second) return;
    const bool gives_way = view_.giving_back(View::id_of(place)) != nullptr;
    keys::Contender& contender = found_.report.contenders.emplace_back(keys::Contender{
        place, budgets_.keys.at(scope), gives_way ? KeyState::kAside : state, is_in_use(place.path), family_.makers});
    const bool goes_on = scope == kRoot && run_.pods_started() > 0;
    contender.under_way |= goes_on && contender.state == KeyState::kReady && run_.hold == Hold::kNone;
    if (contender.terms.on_conflict != OnConflict::kSkip) return;
    if (holds(place) && record_.held.size() < kMostKeysRemembered) record_.held.insert(place.key);
    // To skip a run that is resumed or retried would throw away what it has done.
    if (goes_on || record_.held.contains(place.key)) contender.terms.on_conflict = OnConflict::kQueue;
  }

  // The children of a run can outlive the step that started them, and the run too.
  void want_keys_for_children() {
    if (record_.cancelled) return;
    const KeyState state = obstacles_.paused() ? KeyState::kAside : KeyState::kReady;
    const bool has_own_plans = !view_.winding_down;
    if (has_busy_job_ && !has_own_plans && budgets_.keys.contains(kRoot) && holds(place_of(kRoot, "")))
      contend(kRoot, place_of(kRoot, ""), state);
    for (const Child& child : family_.children) {
      if (!child.is_under_way) continue;
      if (budgets_.keys.contains(kRoot) && !has_own_plans) contend(kRoot, place_of(kRoot, ""), state);
      const NodeId step = child.step ? tree_.locate(*child.step).node : kNoNode;
      const NodeId scope = step != kNoNode ? budgets_.covers[static_cast<std::size_t>(step)].key : kNoNode;
      if (scope != kNoNode)
        contend(scope, place_of(scope, *child.step), has_own_plans ? state_of_template(scope) : state);
    }
  }

  // The engine's locks come before ours, so that the two seldom make a circle.
  KeyState state_of_run(bool holds) {
    if (obstacles_.paused() || view_.lacks_makers_key()) return KeyState::kAside;
    if (holds) return KeyState::kReady;
    if (run_.hold == Hold::kAuthors) return KeyState::kAside;
    if (run_.ready) return KeyState::kReady;
    if (run_.postponed || run_[kRoot].awaited_lock || view_.now >= run_.created + kPlaceKeptFor)
      return KeyState::kAside;
    found_.decision.wake_at(run_.created + kPlaceKeptFor);
    return KeyState::kNotReady;
  }

  // A run that is told to stop keeps its key through its exit handlers, so that the next finds things cleared up.
  void want_run_key() {
    const View::KeyUse key = view_.key_at(kRoot, "");
    const bool holds = view_.holds(key);
    if (view_.winding_down && !holds) return;
    contend(kRoot, key.place, view_.winding_down ? KeyState::kLeaving : state_of_run(holds));
    // Pods that wait say so themselves.
    if (holds || obstacles_.paused() || run_.hold == Hold::kAuthors ||
        std::ranges::any_of(view_.snapshot.pods, &Pod::waiting))
      return;
    const Why why =
        run_.ready ? Why(obstacles_.wait_for(key)) : wait::RunNotReady{run_[kRoot].awaited_lock.value_or(Lock()).name};
    found_.decision += Wait{why, std::string(kTheRun), "", run_.created};
  }

  [[nodiscard]] KeyState state_of_template(NodeId scope) const {
    const auto is_lacking = [&](const Claim* budget) {
      return std::get<Budget>(budget->demand).scope != scope && !view_.is_admitted(budget->id);
    };
    const bool is_aside =
        obstacles_.paused() || view_.lacks_run_key() || view_.lacks_makers_key() ||
        (!run_.status_offloaded && std::ranges::any_of(budgets_around(view_.budgets, scope), is_lacking));
    return is_aside ? KeyState::kAside : KeyState::kReady;
  }

  // A scope wants its key from when its first pod is made, and keeps it between its steps and attempts.
  void want_template_keys() {
    std::set<std::pair<NodeId, keys::Place>> wanted;
    for (const Claim& claim : view_.claims) {
      if (claim.policy.problem || std::holds_alternative<Undecided>(claim.demand)) continue;
      for (const Step& step : steps_of(claim)) {
        if (const auto key = step.pod->live() ? view_.key_of(step) : std::nullopt)
          wanted.emplace(key->scope, key->place);
      }
    }
    std::set<keys::KeyId> asked_for;
    for (const auto& entry : wanted) asked_for.insert(entry.second.key);
    for (const auto& [place, status] : statuses_) {
      const NodeId scope = run_.locate(place.path).node;
      if (scope <= kRoot || !view_.budgets.keys.contains(scope) || !status.holds || has_ended(run_[scope].progress))
        continue;
      // Without the run's progress, a step has ended once its pod has, and a graph once another part wants its key.
      if (run_.status_offloaded && (run_[scope].kind == Node::Kind::kStep || asked_for.contains(place.key))) continue;
      if (place_of(scope, place.path) == place) wanted.emplace(scope, place);
    }
    for (const auto& [scope, place] : wanted) contend(scope, place, state_of_template(scope));
  }

  // The run may be gone, or its settings changed, so this goes by the paths alone.
  void keep_while_pods_run() {
    for (const auto& [place, status] : statuses_) {
      if (status.holds && is_in_use(place.path) && places_.insert(place).second)
        found_.report.contenders.push_back({place, {}, KeyState::kLeaving, true});
    }
  }

  // A Lease goes once nobody wants its key, so a run that could be retried notes by itself that a newer one has had it.
  void watch_keys() {
    std::set<keys::KeyId> watched;
    for (const auto& [scope, terms] : budgets_.keys) {
      const keys::Contender contender{place_of(scope, tree_[scope].path), terms, KeyState::kEnded};
      const bool is_done = scope != kRoot && tree_[scope].progress == Progress::kSucceeded;
      if (!contender.supersedes() || is_done || record_.superseded.contains(contender.place.key) ||
          places_.contains(contender.place) || record_.superseded.size() + watched.size() >= kMostKeysRemembered)
        continue;
      if (watched.insert(contender.place.key).second) found_.report.contenders.push_back(contender);
    }
  }

  void read_rulings() {
    for (keys::Contender& each : found_.report.contenders) {
      auto loss = statuses_.contains(each.place) ? statuses_.at(each.place).loss : std::nullopt;
      const auto earlier = record_.superseded.find(each.place.key);
      const bool has_lost_before = earlier != record_.superseded.end() && each.supersedes() && !holds(each.place);
      if (has_lost_before) {
        loss = {keys::Loss::Kind::kSuperseded, earlier->second};
        each.state = KeyState::kLeaving;
      }
      // The run may have been edited since the loss was decided.
      if (!loss ||
          (loss->kind == keys::Loss::Kind::kSkipped ? each.terms.on_conflict != OnConflict::kSkip : !each.supersedes()))
        continue;
      if (each.supersedes() && record_.superseded.size() < kMostKeysRemembered)
        record_.superseded.emplace(each.place.key, loss->winner);
      if (each.state == KeyState::kEnded || record_.cancelled) continue;
      // A teardown would run beside the holder, and there is nothing to tear down.
      const bool has_done_nothing =
          !holds(each.place) && (!has_begun() || (has_lost_before && each.place.path.empty()));
      give_in(loss->winner, event_for(*loss, each.terms.text), has_done_nothing);
    }
  }

  void give_in(const std::string& winner, action::RecordEvent event, bool has_done_nothing) {
    const bool has_family = has_busy_job_ || std::ranges::any_of(family_.children, &Child::is_under_way);
    if (view_.winding_down && !has_family) return;
    record_.cancelled = {winner, view_.now};
    if (!view_.winding_down) found_.decision.stop = has_done_nothing ? ExitHandlers::kSkip : ExitHandlers::kRun;
    found_.decision += std::move(event);
  }

  const View& view_;
  const Run& run_;
  const Obstacles& obstacles_;
  const Family& family_;
  const keys::KeyStatuses& statuses_;
  // These are the view's, unless the run has ended.
  const Run& tree_;
  const std::optional<Budgets> budgets_of_tree_;
  const Budgets& budgets_;

  Contention found_;
  KeyRecord record_;
  std::set<keys::Place> places_;
  // Of the steps whose pods or children run, or could start at any moment.
  std::set<std::string_view> busy_paths_;
  const bool has_busy_job_ = std::ranges::any_of(view_.snapshot.jobs, &Workload::is_job_at_work);
};

}  // namespace

Contention contend_for_keys(const View& view, const Obstacles& obstacles) { return KeyFinder(view, obstacles).find(); }

}  // namespace gangway::planner
