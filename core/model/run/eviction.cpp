#include "core/model/run/eviction.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace gangway {
namespace {

enum class Blame : std::uint8_t { kQueue, kCluster, kStep };

struct CauseTraits {
  std::string_view name;
  Blame blame;
  bool takes_pod_away;
  std::string_view opening;
};

// In the order of Cause.
constexpr std::array<CauseTraits, kCauseCount> kCauses{{
    {"Preempted", Blame::kQueue, false, "Evicted by Kueue"},
    {"NotStarted", Blame::kCluster, false, "Did not start in time"},
    {"Deactivated", Blame::kQueue, false, "Deactivated in Kueue"},
    {"TimeLimit", Blame::kStep, false, "Ran out of time"},
    {"Paused", Blame::kQueue, false, "Stopped by a pause"},
    {"MemberFailed", Blame::kStep, false, "Stopped with its gang"},
    {"NotReady", Blame::kCluster, false, "Started, but Kueue found it not Ready"},
    {"Drained", Blame::kCluster, true, "Drained from its node"},
    {"NodeLost", Blame::kCluster, true, "Lost its node"},
    {"EvictedByKubelet", Blame::kCluster, false, "Evicted by the kubelet"},
    {"PreemptedByScheduler", Blame::kCluster, true, "Preempted by the scheduler"},
    {"Deleted", Blame::kCluster, true, "Deleted"},
    {"MemberDisrupted", Blame::kCluster, true, "Stopped with its gang after a disruption"},
    {"Rejected", Blame::kCluster, false, "Turned away from its node"},
    {"CapacityLost", Blame::kCluster, false, "Lost its provisioned capacity"},
    {"OwnLimit", Blame::kStep, false, "Went past a limit of its own"},
    {"RunStopped", Blame::kStep, false, "Stopped with its run"},
}};
constexpr std::string_view kQueueAgain = " (gangway: queue again)";
constexpr std::string_view kPreemptor = "a workload (UID: ";
constexpr std::string_view kCannotStart = "Cannot start: ";

const CauseTraits& traits(Cause cause) { return kCauses.at(static_cast<std::size_t>(cause)); }

std::optional<Cause> cause_with(std::string_view CauseTraits::*field, std::string_view value) {
  const auto* found = std::ranges::find(kCauses, value, field);
  return found == kCauses.end() ? std::nullopt : std::optional(static_cast<Cause>(found - kCauses.begin()));
}

}  // namespace

Eviction given_start(Eviction eviction, bool all_started) {
  if (eviction.cause != Cause::kNotStarted || !all_started) return eviction;
  return {Cause::kNotReady, "the timeout of Kueue's waitForPodsReady ran out before Gangway had stopped its clock"};
}

std::string_view cause_name(Cause cause) { return traits(cause).name; }
std::optional<Cause> find_cause(std::string_view name) { return cause_with(&CauseTraits::name, name); }

bool is_own_doing(Cause cause) { return traits(cause).blame == Blame::kStep; }
bool is_loss(Cause cause) { return traits(cause).blame == Blame::kCluster; }
bool takes_pod_away(Cause cause) { return traits(cause).takes_pod_away; }
bool deactivates(Cause cause) { return cause == Cause::kDeactivated || cause == Cause::kCapacityLost; }

bool may_run_again(const Policy& policy) {
  return policy.on_eviction == OnEviction::kRetry || policy.start_timeout.has_value();
}

std::string describe(const Eviction& eviction) {
  return fmt::format("{}: {}", traits(eviction.cause).opening, printable(eviction.detail, 400));
}

Stop stop_for(const Eviction& eviction, const Policy& policy) {
  const bool wants_to =
      eviction.cause == Cause::kNotStarted ? may_run_again(policy) : policy.on_eviction == OnEviction::kRetry;
  return {eviction.cause, describe(eviction), wants_to && !is_own_doing(eviction.cause)};
}

Stop within_limit(Stop stop, const Policy& policy, Requeues so_far) {
  const auto& most = policy.max_requeues;
  const bool is_over = most ? so_far.all >= *most : is_loss(stop.cause) && so_far.losses >= kDefaultMostLosses;
  if (!stop.runs_again || !is_over) return stop;
  const auto why = most ? fmt::format("{} is {}", key_name(Key::kMaxRequeues), *most)
                        : fmt::format("it has been disrupted {} times, and {} is not set", so_far.losses + 1,
                                      key_name(Key::kMaxRequeues));
  return {stop.cause, fmt::format("{}; not queued again, since {}", stop.message, why)};
}

std::string stored_message(const Stop& stop) { return stop.message + std::string(stop.runs_again ? kQueueAgain : ""); }

Stop read_stop(std::string_view stored, std::string_view cause, bool runs_again) {
  const bool has_suffix = stored.ends_with(kQueueAgain);
  std::string message(stored.substr(0, stored.size() - (has_suffix ? kQueueAgain.size() : 0)));
  if (const auto known = find_cause(cause)) return {*known, std::move(message), runs_again};
  const auto opening = stored.substr(0, stored.find(':'));
  return {cause_with(&CauseTraits::opening, opening).value_or(Cause::kPreempted), std::move(message), has_suffix};
}

std::string preemptor_in(std::string_view message) {
  const auto begin = message.find(kPreemptor);
  if (begin == std::string_view::npos) return "";
  message.remove_prefix(begin + kPreemptor.size());
  return std::string(message.substr(0, message.find_first_of(",)")));
}

std::string with_preemptor(std::string message, std::string_view who) {
  const auto begin = message.find(kPreemptor);
  const auto end = message.find(')', begin);
  return end == std::string::npos ? message : message.replace(begin, end + 1 - begin, who);
}

std::string refusal_message(std::string_view why) { return printable(fmt::format("{}{}", kCannotStart, why)); }

std::optional<std::string_view> read_refusal(std::string_view message) {
  return message.starts_with(kCannotStart) ? std::optional(message.substr(kCannotStart.size())) : std::nullopt;
}

}  // namespace gangway
