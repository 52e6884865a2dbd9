#include "core/planner/keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/claims/key_scopes.h"

namespace gangway::planner {
namespace {

using KeyState = keys::Contender::State;

// An engine takes up a new run within seconds. After this long, it may be meant for a controller that is not there.
constexpr Duration kPlaceKeptFor = std::chrono::minutes(1);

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
  KeyFinder(const View& view, const Obstacles& obstacles) : view_(view), run_(view.run), obstacles_(obstacles) {}

  Contention find() && {
    found_.report = {.submission = {.at = run_.submitted, .name = run_.ref.name},
                     .has_keys_ahead = !view_.winding_down && has_keys_ahead(run_, view_.budgets)};
    if (view_.budgets.keys.empty() && view_.snapshot.shared.keys.empty()) return std::move(found_);
    for (const Pod* pod : view_.snapshot.pods) {
      if (pod->managed && !pod->origin.helper && may_use_budget(*pod)) busy_paths_.insert(pod->origin.path);
    }
    // A job counts for the whole run, since nothing says which step has made it.
    if (std::ranges::any_of(view_.snapshot.jobs, [](const Workload* job) { return !job->held.empty(); }))
      busy_paths_.insert("");
    if (view_.budgets.keys.contains(kRoot) && !run_.ended) want_run_key();
    if (!view_.winding_down) want_template_keys();
    keep_while_pods_run();
    if (!view_.winding_down) give_in();
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool is_in_use(const std::string& scope) const {
    for (auto path = busy_paths_.lower_bound(scope); path != busy_paths_.end() && path->starts_with(scope); ++path) {
      if (is_within(*path, scope)) return true;
    }
    return false;
  }

  void contend(const View::KeyUse& key, KeyState state) {
    places_.insert(key.place);
    keys::Contender& contender = found_.report.contenders.emplace_back(keys::Contender{
        key.place, view_.budgets.keys.at(key.scope), state, is_in_use(key.place.path), view_.snapshot.family.makers});
    if (key.scope != kRoot || run_.pods_started() == 0) return;
    contender.under_way |= state == KeyState::kReady && run_.hold == Hold::kNone;
    // To skip a run that is resumed would throw away what it has done.
    if (contender.terms.on_conflict == OnConflict::kSkip) contender.terms.on_conflict = OnConflict::kQueue;
  }

  // The engine's locks come before ours, or the two could deadlock.
  KeyState state_of_run(bool holds) {
    if (obstacles_.paused()) return KeyState::kAside;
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
    contend(key, view_.winding_down ? KeyState::kLeaving : state_of_run(holds));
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
        obstacles_.paused() || view_.lacks_run_key() ||
        (!run_.status_offloaded && std::ranges::any_of(budgets_around(view_.budgets, scope), is_lacking));
    return is_aside ? KeyState::kAside : KeyState::kReady;
  }

  // A scope wants its key from when its first pod is made, and keeps it between its steps and attempts.
  void want_template_keys() {
    std::map<std::pair<NodeId, std::string>, View::KeyUse> wanted;
    const auto want = [&](const View::KeyUse& key) { wanted.try_emplace({key.scope, key.place.path}, key); };
    for (const Claim& claim : view_.claims) {
      if (claim.policy.problem || std::holds_alternative<Undecided>(claim.demand)) continue;
      for (const Step& step : steps_of(claim)) {
        if (const auto key = step.pod->live() ? view_.key_of(step) : std::nullopt) want(*key);
      }
    }
    std::set<keys::KeyId> asked_for;
    for (const auto& entry : wanted) asked_for.insert(entry.second.place.key);
    for (const auto& [place, status] : view_.snapshot.shared.keys) {
      const NodeId scope = run_.locate(place.path).node;
      if (scope <= kRoot || !view_.budgets.keys.contains(scope) || !status.holds || has_ended(run_[scope].progress))
        continue;
      // Without the run's progress, a step has ended once its pod has, and a graph once another part wants its key.
      if (run_.status_offloaded && (run_[scope].kind == Node::Kind::kStep || asked_for.contains(place.key))) continue;
      if (const View::KeyUse key = view_.key_at(scope, place.path); key.place == place) want(key);
    }
    for (const auto& entry : wanted) contend(entry.second, state_of_template(entry.second.scope));
  }

  // The run may be gone, or its settings changed, so this goes by the paths alone.
  void keep_while_pods_run() {
    for (const auto& [place, status] : view_.snapshot.shared.keys) {
      if (status.holds && !places_.contains(place) && is_in_use(place.path))
        found_.report.contenders.push_back({place, {}, KeyState::kLeaving, true});
    }
  }

  void give_in() {
    for (const keys::Contender& each : found_.report.contenders) {
      const auto status = view_.snapshot.shared.keys.find(each.place);
      if (status == view_.snapshot.shared.keys.end()) continue;
      const auto& loss = status->second.loss;
      // The run may have been edited since the loss was decided.
      if (!loss ||
          (loss->kind == keys::Loss::Kind::kSkipped ? each.terms.on_conflict != OnConflict::kSkip : !each.supersedes()))
        continue;
      found_.decision.stop = true;
      found_.decision += event_for(*loss, each.terms.text);
      return;
    }
  }

  const View& view_;
  const Run& run_;
  const Obstacles& obstacles_;
  Contention found_;
  std::set<keys::Place> places_;
  // Of the pods that run, or that Kueue may start at any moment.
  std::set<std::string_view> busy_paths_;
};

}  // namespace

Contention contend_for_keys(const View& view, const Obstacles& obstacles) { return KeyFinder(view, obstacles).find(); }

}  // namespace gangway::planner
