#include "core/model/settings/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/model/settings/values.h"

namespace gangway {
namespace {

using Text = std::string_view;

// Each list is in the order of its enum.
constexpr std::array<Text, 2> kBooleans{"false", "true"};
constexpr std::array<Text, 3> kGangs{"false", "true", "layer"};
constexpr std::array<Text, 2> kGangRests{"queue", "skip"};
constexpr std::array<Text, 2> kOnFailures{"continue", "stop"};
constexpr std::array<Text, 4> kPlacements{"none", "kubernetes", "volcano", "coscheduling"};
constexpr std::array<Text, 3> kRendezvous{"none", "env", "torch"};
constexpr std::array<Text, 3> kOnEvictions{"fail", "retry", "protect"};
constexpr std::array<Text, 3> kAdmits{"step", "run", "reserve"};
constexpr std::array<Text, 4> kOnConflicts{"queue", "replace", "cancel", "skip"};

// A key's Lease lists its holders, and Kubernetes allows 256 KiB for that.
constexpr int kMostKeyHolders = 1000;

std::string key_text(Text text) {
  if (!text.starts_with(kStuckVariable)) return std::string(text);
  throw InputError(
      fmt::format("the variable {} cannot be filled in", printable(text.substr(kStuckVariable.size()), 200)));
}

struct SettingRow {
  Key key;
  Text name;
  Text example;
  void (*store)(Text text, Policy& policy);
  // Whether the value in `policy` makes steps wait. Null for a setting that steps inherit.
  bool (*holds_back)(const Policy& policy) = nullptr;
  // Authors may set that value only if `allow` has that word.
  struct {
    Text value;
    Text word;
  } permission;
};

constexpr bool never(const Policy& /*policy*/) { return false; }

// clang-format off
constexpr std::array<SettingRow, kKeyCount> kSettings{{
    {Key::kQueue, "kueue.x-k8s.io/queue-name", "team-a",
     [](Text text, Policy& policy) { policy.queue = value::name(text); policy.names_queue = true; }},
    {Key::kPriorityClass, "kueue.x-k8s.io/priority-class", "high",
     [](Text text, Policy& policy) { policy.priority_class = value::name(text); }},
    {Key::kMaxExecTime, "kueue.x-k8s.io/max-exec-time-seconds", "3600",
     [](Text text, Policy& policy) { policy.max_exec_seconds = value::count(text); }},
    {Key::kGang, "gangway.dev/gang", "true",
     [](Text text, Policy& policy) { policy.gang = value::one_of<Gang>(text, kGangs); }},
    {Key::kGangSize, "gangway.dev/gang-size", "4",
     [](Text text, Policy& policy) { policy.gang_size = value::count(text); }},
    {Key::kGangMin, "gangway.dev/gang-min", "2",
     [](Text text, Policy& policy) { policy.gang_min = value::count(text); }},
    {Key::kGangRest, "gangway.dev/gang-rest", "skip",
     [](Text text, Policy& policy) { policy.skip_rest = value::one_of<bool>(text, kGangRests); }},
    {Key::kOnMemberFailure, "gangway.dev/on-member-failure", "stop",
     [](Text text, Policy& policy) { policy.stop_on_member_failure = value::one_of<bool>(text, kOnFailures); }},
    {Key::kStartTimeout, "gangway.dev/start-timeout", "2m",
     [](Text text, Policy& policy) { policy.start_timeout = value::duration_or_none(text); }},
    {Key::kPlacement, "gangway.dev/placement", "none",
     [](Text text, Policy& policy) { policy.placement = value::one_of<Placement>(text, kPlacements); }},
    {Key::kRendezvous, "gangway.dev/rendezvous", "torch",
     [](Text text, Policy& policy) { policy.rendezvous = value::one_of<Rendezvous>(text, kRendezvous); }},
    {Key::kOnEviction, "gangway.dev/on-eviction", "retry",
     [](Text text, Policy& policy) { policy.on_eviction = value::one_of<OnEviction>(text, kOnEvictions); }, nullptr,
     {.value = "protect", .word = "protect"}},
    {Key::kMaxRequeues, "gangway.dev/max-requeues", "2",
     [](Text text, Policy& policy) { policy.max_requeues = value::count(text, 0); }},
    {Key::kFallbackAfter, "gangway.dev/fallback-after", "2",
     [](Text text, Policy& policy) { policy.fallback_after = value::count(text, 0); }},
    {Key::kSkip, "gangway.dev/skip", "true",
     [](Text text, Policy& policy) { policy.skip = value::one_of<bool>(text, kBooleans); }, nullptr,
     {.value = "true", .word = "skip"}},
    {Key::kExpectedDuration, "gangway.dev/expected-duration", "2m",
     [](Text text, Policy& policy) { policy.expected_duration = value::duration(text); }},
    {Key::kAdmit, "gangway.dev/admit", "reserve",
     [](Text text, Policy& policy) { policy.admit = value::one_of<Admit>(text, kAdmits); },
     [](const Policy& policy) { return policy.admit > Admit::kStep; }},
    {Key::kSlots, "gangway.dev/slots", "{example.com/deploy: 1}",
     [](Text text, Policy& policy) { policy.slots = value::resources(text); },
     [](const Policy& policy) { return !policy.slots.empty(); }},
    {Key::kSlotQueue, "gangway.dev/slot-queue", "slots",
     [](Text text, Policy& policy) { policy.slot_queue = value::name(text); },
     never},
    {Key::kRequests, "gangway.dev/requests", "{cpu: 8, memory: 32Gi}",
     [](Text text, Policy& policy) { policy.requests = value::resources(text); },
     [](const Policy& policy) { return policy.reserves(); }},
    {Key::kMaxRunTime, "gangway.dev/max-run-time", "12h",
     [](Text text, Policy& policy) { policy.max_run_time = value::duration(text); },
     never},
    {Key::kKeepPlace, "gangway.dev/keep-place", "true",
     [](Text text, Policy& policy) { policy.keep_place = value::one_of<bool>(text, kBooleans); },
     never,
     {.value = "true", .word = "keep-place"}},
    {Key::kConcurrencyKey, "gangway.dev/concurrency-key", "deploy-production",
     [](Text text, Policy& policy) { policy.concurrency_key = key_text(text); },
     [](const Policy& policy) { return !policy.concurrency_key.empty(); }},
    {Key::kConcurrencyLimit, "gangway.dev/concurrency-limit", "3",
     [](Text text, Policy& policy) { policy.concurrency_limit = value::count(text, 1, kMostKeyHolders); },
     never},
    {Key::kOnConflict, "gangway.dev/on-conflict", "cancel",
     [](Text text, Policy& policy) { policy.on_conflict = value::one_of<OnConflict>(text, kOnConflicts); },
     never},
}};
// clang-format on

constexpr const SettingRow& row_of(Key key) { return kSettings.at(static_cast<std::size_t>(key)); }

}  // namespace

std::string_view key_name(Key key) { return row_of(key).name; }
std::string_view example_for(Key key) { return row_of(key).example; }
void apply(Key key, std::string_view text, Policy& policy) { row_of(key).store(text, policy); }

std::optional<Key> find_key(std::string_view name) {
  const auto* row = std::ranges::find(kSettings, name, &SettingRow::name);
  return row != kSettings.end() ? std::optional(row->key) : std::nullopt;
}

std::string_view permission_for(Key key, std::string_view value) {
  const auto& permission = row_of(key).permission;
  return value == permission.value ? permission.word : "";
}

bool holds_back_steps(const Policy& scope) {
  return std::ranges::any_of(kSettings,
                             [&](const SettingRow& row) { return !is_inherited(row.key) && row.holds_back(scope); });
}

std::string_view conflict_name(OnConflict on_conflict) {
  return kOnConflicts.at(static_cast<std::size_t>(on_conflict));
}
std::string_view on_eviction_name(OnEviction value) { return kOnEvictions.at(static_cast<std::size_t>(value)); }
std::string_view rendezvous_name(Rendezvous rendezvous) { return kRendezvous.at(static_cast<std::size_t>(rendezvous)); }

std::string_view placement_name(Placement placement) { return kPlacements.at(static_cast<std::size_t>(placement)); }

}  // namespace gangway
