#include "core/planner/explanations.h"

#include <algorithm>
#include <unordered_set>

#include "core/base/text.h"
#include "core/model/stored/names.h"
#include "core/waits/wording.h"

namespace gangway::planner {
namespace {

using namespace std::chrono_literals;

// Argo looks at a changed pod up to ten seconds later.
constexpr Duration kShortWait = 4s;
// A queue's figures change all the time, so the longer a wait has lasted, the less often they are written again.
constexpr Duration kLeastAge = 15s;
constexpr Duration kMostAge = 10min;
constexpr std::size_t kLongestMessage = 400;

struct SharedWait {
  const Wait* wait = nullptr;
  Time since = Time::max();

  [[nodiscard]] bool is_for_quota() const { return std::holds_alternative<wait::ForQuota>(wait->why); }
};

// One for each pod that is to give a reason, the newest first. A loop or gang has one such pod for each reason.
std::vector<SharedWait> share(const Run& run, std::span<const Wait> waits) {
  std::map<std::tuple<std::string_view, std::string_view, std::size_t>, SharedWait> by_likeness;
  for (const Wait& wait : waits) {
    if (wait.speaker == nullptr || !wait.speaker->waiting() || run.ended) continue;
    SharedWait& shared = by_likeness[{wait.subject, wait.queue, wait.why.index()}];
    shared.since = std::min(shared.since, wait.since);
    if (shared.wait == nullptr || !shared.wait->speaker->explanation) shared.wait = &wait;
  }
  std::vector<SharedWait> all;
  std::unordered_set<const Pod*> speakers;
  for (const auto& [likeness, shared] : by_likeness) {
    if (speakers.insert(shared.wait->speaker).second) all.push_back(shared);
  }
  std::ranges::stable_sort(all, std::greater(), &SharedWait::since);
  return all;
}

// A longer `delay` puts off the pod's first reason, and its new figures too.
Decision explain_by(const View& view, const SharedWait& shared, Duration delay) {
  const Pod& pod = *shared.wait->speaker;
  const Explanation* old = pod.explanation.get();
  const bool has_figures = shared.is_for_quota();
  const Duration figures_last = std::min(std::max({(view.now - shared.since) / 4, delay, kLeastAge}), kMostAge);
  Time due = shared.since + delay;
  if (old != nullptr)
    due = has_figures && is_about_quota(old->message, *shared.wait) ? old->written + figures_last
                                                                    : old->written + kShortWait;
  Decision decision;
  if (view.now < due) {
    decision.wake_at(due);
    return decision;
  }
  // Far down a key's line, a run is not planned again when its place changes.
  const bool is_for_key = std::holds_alternative<wait::ForKey>(shared.wait->why);
  std::string message =
      printable(is_for_key ? describe(*shared.wait) : explain(*shared.wait, view.snapshot.queues, view.run.ref.ns),
                kLongestMessage);
  // Tekton replaces a message that has this word with one of its own.
  for (auto at = message.find("Insufficient"); at != std::string::npos; at = message.find("Insufficient"))
    message[at] = 'i';
  if (old == nullptr || old->message != message)
    decision += action::Explain{target(pod), std::move(message), old == nullptr};
  if (has_figures) decision.wake_at(view.now + figures_last);
  return decision;
}

}  // namespace

Decision explain_on_pods(const View& view, std::span<const Wait> waits) {
  Decision decision;
  std::unordered_set<const Pod*> speakers;
  // A wide DAG has a wait for each task, and most are over before anyone looks. So waits for quota get their reasons
  // one after another, from the newest, which will last longest.
  Duration delay_for_quota{};
  for (const SharedWait& shared : share(view.run, waits)) {
    speakers.insert(shared.wait->speaker);
    if (shared.is_for_quota()) delay_for_quota += kShortWait;
    decision += explain_by(view, shared, shared.is_for_quota() ? delay_for_quota : kShortWait);
  }
  for (const Pod* pod : view.snapshot.pods) {
    if (pod->explanation && pod->managed && !pod->terminating && !speakers.contains(pod))
      decision += action::Explain{target(*pod)};
  }
  return decision;
}

std::string message_for_run(const View& view, std::optional<bool> held, std::string_view waiting) {
  const bool is_held = held.value_or(view.run.hold == Hold::kOurs) && !view.winding_down;
  if (!is_held || waiting.empty()) return "";
  return std::string(mark::kMessagePrefix).append(waiting.substr(0, waiting.find('\n')));
}

}  // namespace gangway::planner
