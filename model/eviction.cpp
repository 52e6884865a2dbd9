#include "model/eviction.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gangway {
namespace {

struct Wording {
  std::string_view name;
  std::string_view opening;
};
constexpr std::array<Wording, kCauseCount> kWordings{{
    {"Preempted", "Evicted by Kueue"},
    {"NotStarted", "Did not start in time"},
    {"Deactivated", "Deactivated in Kueue"},
    {"TimeLimit", "Ran out of time"},
    {"Paused", "Stopped by a pause"},
    {"MemberFailed", "Stopped with its gang"},
    {"NotReady", "Started, but Kueue found it not Ready"},
    {"Drained", "Drained from its node"},
    {"NodeLost", "Lost its node"},
    {"EvictedByKubelet", "Evicted by the kubelet"},
    {"PreemptedByScheduler", "Preempted by the scheduler"},
    {"Deleted", "Deleted"},
    {"MemberDisrupted", "Stopped with its gang after a disruption"},
}};
constexpr std::string_view kCannotStart = "Cannot start: ";

const Wording& wording(Cause cause) { return kWordings.at(static_cast<std::size_t>(cause)); }

bool runs_again(Cause cause, const Policy& policy) {
  if (cause == Cause::kTimeLimit || cause == Cause::kMemberFailed || cause == Cause::kNotReady) return false;
  return cause == Cause::kNotStarted ? may_run_again(policy) : policy.on_eviction == OnEviction::kRetry;
}

}  // namespace

Eviction given_start(Eviction eviction, bool all_started) {
  if (eviction.cause != Cause::kNotStarted || !all_started) return eviction;
  return {Cause::kNotReady,
          "Kueue's waitForPodsReady counts a pod as not Ready once one of its containers has exited; an administrator "
          "must turn that off, as `gangway doctor` explains"};
}

std::string_view cause_name(Cause cause) { return wording(cause).name; }

bool is_loss_of_pod(Cause cause) { return cause >= Cause::kDrained && cause != Cause::kEvictedByKubelet; }

bool may_run_again(const Policy& policy) {
  return policy.on_eviction == OnEviction::kRetry || policy.start_timeout.has_value();
}

std::string stop_message(const Eviction& eviction, const Policy& policy) {
  const auto message = fmt::format("{}: {}", wording(eviction.cause).opening, printable(eviction.detail, 400));
  return runs_again(eviction.cause, policy) ? fmt::format("{} {}", message, kQueueAgain) : message;
}

std::string refusal_message(std::string_view why) {
  // `why` may quote another step's message, which must not have this one run again.
  return printable(fmt::format("{}{}", kCannotStart, without_requeue(why)));
}

std::string out_of_requeues_message(std::string_view message, int max_requeues) {
  return fmt::format("{}; not queued again, since {} is {}", without_requeue(message), key_name(Key::kMaxRequeues),
                     max_requeues);
}

std::string without_requeue(std::string_view message) {
  return std::string(trim(message.substr(0, message.find(kQueueAgain))));
}

bool asks_to_run_again(std::string_view message) { return message.ends_with(kQueueAgain); }

Cause read_cause(std::string_view message) {
  const auto* found = std::ranges::find(kWordings, message.substr(0, message.find(':')), &Wording::opening);
  return found == kWordings.end() ? Cause::kPreempted : static_cast<Cause>(found - kWordings.begin());
}

std::optional<std::string_view> read_refusal(std::string_view message) {
  return message.starts_with(kCannotStart) ? std::optional(message.substr(kCannotStart.size())) : std::nullopt;
}

}  // namespace gangway
