#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "planner/passes.h"

namespace gangway {

std::string_view reason_name(Wait::Reason reason) {
  constexpr std::array<std::string_view, 10> kNames{"Paused",         "Blocked", "SizeUnknown", "Slot",    "Quota",
                                                    "AdmissionCheck", "Backoff", "Room",        "Members", "Engine"};
  return kNames.at(static_cast<std::size_t>(reason));
}

namespace planner {
namespace {

using namespace std::chrono_literals;

// Every step waits for a moment, which is not worth two writes to its run.
constexpr Duration kBriefWait = 3s;
constexpr std::size_t kMostLines = 3;

std::string describe_waits(Draft& draft) {
  std::ranges::sort(draft.plan.waits, {},
                    [](const Wait& wait) { return std::tie(wait.reason, wait.subject, wait.why); });
  std::vector<std::string> lines;
  for (const Wait& wait : draft.plan.waits) {
    auto line = printable(fmt::format("{}: {}", wait.subject, wait.why), 400);
    const bool known = draft.run.waiting.find(line) != std::string::npos;
    if (lines.size() == kMostLines ||
        (!known && wait.reason != Wait::Reason::kPaused && !draft.reached(wait.since + kBriefWait)))
      continue;
    const bool needs_help = wait.reason == Wait::Reason::kBlocked || wait.reason == Wait::Reason::kSizeUnknown;
    if (!known)
      draft.add(action::Announce{wait.reason == Wait::Reason::kPaused ? "Paused" : "Waiting", line, needs_help});
    lines.push_back(std::move(line));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

// An engine may sleep through a deadline while nothing of the run is running. Any write to the run wakes it.
void watch_deadlines(Draft& draft) {
  std::set<std::string_view> told;
  const auto watch = [&](std::optional<Time> deadline, std::string_view subject) {
    if (!deadline || draft.run.ledger.woken >= deadline) return;
    // Said a moment early: an engine that is awake deletes the pod on the second, and with it the evidence.
    if (draft.reached(*deadline - 500ms) && told.insert(subject).second) {
      const auto note = fmt::format("{}: its timeout ran out while it was waiting to be admitted", subject);
      draft.add(action::Announce{"TimedOutInQueue", note, true, note + format_time(*deadline)});
    }
    if (draft.reached(*deadline + 1s)) draft.ledger.woken = std::max(draft.ledger.woken, deadline);
  };
  bool waits = !draft.plan.waits.empty() || draft.run.hold == Hold::kOurs;
  for (const Claim& claim : draft.claims) {
    for (const Step& step : steps_of(claim)) {
      if (!step.pod->waiting()) continue;
      waits = true;
      watch(draft.run[step.at.node].deadline, claim.title);
    }
  }
  if (waits) watch(draft.run.deadline, "the run");
}

}  // namespace

void plan_report(Draft& draft) {
  if (draft.snapshot.run == nullptr) {
    std::erase_if(draft.plan.actions,
                  [](const Action& each) { return std::holds_alternative<action::Announce>(each); });
    return;
  }
  if (!draft.run.ended) watch_deadlines(draft);
  action::WriteRun write{.held = draft.held};
  if (draft.ledger != draft.run.ledger) write.ledger = draft.ledger;
  if (auto waiting = draft.run.ended ? "" : describe_waits(draft); waiting != draft.run.waiting)
    write.waiting = std::move(waiting);
  if (write.ledger || write.held || write.waiting) draft.add(std::move(write));
}

}  // namespace planner
}  // namespace gangway
