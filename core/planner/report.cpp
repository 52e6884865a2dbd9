#include "core/planner/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/planner/explanations.h"
#include "core/waits/annotation.h"
#include "core/waits/wording.h"

namespace gangway::planner {
namespace {

Decision watch_deadline(const View& view, std::optional<Time> deadline, std::string_view subject) {
  using namespace std::chrono_literals;
  Decision decision;
  if (!deadline || view.run.ledger.woken >= deadline) return decision;
  // The Event comes a moment early: an engine that is awake deletes the pod on the second, and with it the evidence.
  const Time tell = *deadline - 500ms;
  const Time wake_engine = *deadline + 1s;
  if (view.now >= tell) {
    const auto note = fmt::format("{}: its timeout ran out while it was waiting to be admitted", subject);
    decision += action::RecordEvent{"TimedOutInQueue", note, true, note + format_time(*deadline)};
  }
  if (view.now >= wake_engine) {
    decision.ledger.woken = deadline;
  } else {
    decision.wake_at(view.now < tell ? tell : wake_engine);
  }
  return decision;
}

// The notices of the lines in which the run still waits.
Notices notices_in_force(const View& view, std::span<const InLine> in_line) {
  Notices notices = view.notices;
  std::erase_if(notices, [&](const auto& notice) {
    return std::ranges::none_of(in_line, [&](const InLine& asked) {
      return view.snapshot.queues.find_local(view.run.ref.ns, asked.queue)->cluster_queue == notice.first;
    });
  });
  return notices;
}

// Null for an action that is not about a pod.
const action::Target* pod_of(const Action& action) {
  return std::visit(
      [](const auto& each) -> const action::Target* {
        if constexpr (requires { each.pod; }) return &each.pod;
        return nullptr;
      },
      action);
}

}  // namespace

Decision watch_deadlines(const View& view, bool run_waits) {
  Decision decision;
  if (view.run.ended) return decision;
  run_waits |= view.run.hold == Hold::kOurs;
  for (const Claim& claim : view.claims) {
    for (const auto& [pod, at] : steps_of(claim)) {
      if (!pod->waiting()) continue;
      run_waits = true;
      if (view.run[at.node].deadline) decision += watch_deadline(view, view.run[at.node].deadline, claim.title);
    }
  }
  if (run_waits) decision += watch_deadline(view, view.run.deadline, kTheRun);
  return decision;
}

Decision report(const View& view, const Decision& all, const Ledger& ledger) {
  Decision decision;
  if (view.snapshot.run == nullptr) return decision;
  const Run& run = view.run;
  WaitingAnnotation waiting = run.ended ? WaitingAnnotation() : write_waiting(all.waits, run.waiting, view.now);
  for (const auto& [reason, line] : waiting.added)
    decision += action::RecordEvent{reason == Reason::kPaused ? "Paused" : "Waiting", line, needs_help(reason)};
  if (waiting.due) decision.wake_at(*waiting.due);

  action::WriteRun write{
      .held = all.held, .stop = all.stop, .ends_it = all.stop && run.cannot_be_stopped, .heard = run.newcomer};
  if (ledger != run.ledger) write.ledger = ledger;
  if (auto message = message_for_run(view, all.stop ? false : all.held, waiting.text);
      run.message && message != *run.message)
    write.message = std::move(message);
  if (view.snapshot.receipt != std::nullopt && *view.snapshot.receipt != run.receipt)
    write.receipt = view.snapshot.receipt;
  if (waiting.text != run.waiting || (waiting.text.empty() && !run.waits.empty())) {
    write.waiting = std::move(waiting.text);
    write.waits = std::move(waiting.data);
  }
  if (auto notices = write_notices(notices_in_force(view, all.in_line)); notices != run.notices)
    write.notices = std::move(notices);
  if (write.ledger || write.held || write.waiting || write.notices || write.stop || write.heard || write.message ||
      write.receipt)
    decision += std::move(write);
  return decision;
}

std::vector<Action> in_order(const View& view, std::vector<Action> actions) {
  std::unordered_set<std::string> pods;
  std::unordered_set<std::string> event_keys;
  std::vector<Action> kept;
  for (Action& action : actions) {
    if (const auto* pod = pod_of(action); pod != nullptr && !pods.insert(pod->uid).second) continue;
    if (const auto* event = std::get_if<action::RecordEvent>(&action)) {
      // A run that is gone can have no Event.
      if (view.snapshot.run == nullptr || (!event->key.empty() && !event_keys.insert(event->key).second)) continue;
    }
    kept.push_back(std::move(action));
  }
  std::ranges::stable_sort(kept, {}, &Action::index);
  return kept;
}

}  // namespace gangway::planner
