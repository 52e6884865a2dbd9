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
  int pods = 0;

  [[nodiscard]] bool has_figures() const { return std::holds_alternative<wait::ForQuota>(wait->why); }
  // A wide DAG has such a wait for each task, and most are over before anyone looks.
  [[nodiscard]] bool is_paced() const { return has_figures() && pods == 1; }
  [[nodiscard]] Time written() const {
    return wait->speaker->explanation ? wait->speaker->explanation->written : Time();
  }
};

// One for each pod that is to give a reason. A loop or gang has one such pod for each reason.
std::vector<SharedWait> share(const Run& run, std::span<const Wait> waits) {
  std::map<std::tuple<std::string_view, std::string_view, std::size_t>, SharedWait> by_likeness;
  for (const Wait& wait : waits) {
    if (wait.speaker == nullptr || !wait.speaker->waiting() || run.ended) continue;
    SharedWait& shared = by_likeness[{wait.subject, wait.queue, wait.why.index()}];
    shared.since = std::min(shared.since, wait.since);
    shared.pods += wait.pods;
    if (shared.wait == nullptr || !shared.wait->speaker->explanation) shared.wait = &wait;
  }
  std::vector<SharedWait> all;
  std::unordered_set<const Pod*> speakers;
  for (const auto& [likeness, shared] : by_likeness) {
    if (speakers.insert(shared.wait->speaker).second) all.push_back(shared);
  }
  return all;
}

// `next_paced` is when the run may write for a paced wait again, and moves on if this one does.
Decision explain_by(const View& view, const SharedWait& shared, Time& next_paced) {
  const Pod& pod = *shared.wait->speaker;
  const Explanation* old = pod.explanation.get();
  const bool has_new_reason = old != nullptr && !(shared.has_figures() && is_about_quota(old->message, *shared.wait));
  const Duration figures_last = std::clamp<Duration>((view.now - shared.since) / 4, kLeastAge, kMostAge);
  Time due = old == nullptr ? shared.since + kShortWait : old->written + (has_new_reason ? kShortWait : figures_last);
  if (shared.is_paced() && !has_new_reason) due = std::max(due, next_paced);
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
  if (old == nullptr || old->message != message) {
    decision += action::Explain{target(pod), std::move(message), old == nullptr};
    if (shared.is_paced()) next_paced = view.now + kShortWait;
  }
  if (shared.has_figures()) decision.wake_at(view.now + figures_last);
  return decision;
}

}  // namespace

Decision explain_on_pods(const View& view, std::span<const Wait> waits) {
  std::vector<SharedWait> shared_waits = share(view.run, waits);
  // Pods that say nothing yet come first, and among them the newest, which will wait longest.
  std::ranges::stable_sort(shared_waits, {}, [](const SharedWait& shared) {
    return std::pair(shared.written(), -shared.since.time_since_epoch());
  });
  Time next_paced;
  for (const SharedWait& shared : shared_waits) {
    if (shared.is_paced()) next_paced = std::max(next_paced, shared.written() + kShortWait);
  }
  Decision decision;
  std::unordered_set<const Pod*> speakers;
  for (const SharedWait& shared : shared_waits) {
    speakers.insert(shared.wait->speaker);
    decision += explain_by(view, shared, next_paced);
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
