#include "core/model/settings/settings.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "core/base/json_patch.h"
#include "core/base/text.h"
#include "core/model/settings/values.h"

namespace gangway {
namespace {

constexpr std::array<std::string_view, kKeyCount> kKeyNames{"kueue.x-k8s.io/queue-name",
                                                            "kueue.x-k8s.io/priority-class",
                                                            "kueue.x-k8s.io/max-exec-time-seconds",
                                                            "gangway.dev/gang",
                                                            "gangway.dev/gang-size",
                                                            "gangway.dev/gang-min",
                                                            "gangway.dev/gang-rest",
                                                            "gangway.dev/on-member-failure",
                                                            "gangway.dev/start-timeout",
                                                            "gangway.dev/placement",
                                                            "gangway.dev/on-eviction",
                                                            "gangway.dev/max-requeues",
                                                            "gangway.dev/skip",
                                                            "gangway.dev/expected-duration",
                                                            "gangway.dev/admit",
                                                            "gangway.dev/slots",
                                                            "gangway.dev/slot-queue",
                                                            "gangway.dev/requests",
                                                            "gangway.dev/max-run-time",
                                                            "gangway.dev/keep-place",
                                                            "gangway.dev/concurrency-key",
                                                            "gangway.dev/concurrency-limit",
                                                            "gangway.dev/on-conflict"};

// Each list is in the order of its enum.
constexpr std::array<std::string_view, 2> kBooleans{"false", "true"};
constexpr std::array<std::string_view, 3> kGangs{"false", "true", "layer"};
constexpr std::array<std::string_view, 2> kGangRests{"queue", "skip"};
constexpr std::array<std::string_view, 2> kOnFailures{"continue", "stop"};
constexpr std::array<std::string_view, 4> kPlacements{"none", "kubernetes", "volcano", "coscheduling"};
constexpr std::array<std::string_view, 3> kOnEvictions{"fail", "retry", "protect"};
constexpr std::array<std::string_view, 3> kAdmits{"step", "run", "reserve"};

constexpr std::array<std::string_view, 4> kOnConflicts{"queue", "replace", "cancel", "skip"};

// A key's Lease lists its holders, and Kubernetes allows 256 KiB for that.
constexpr int kMostKeyHolders = 1000;
// Stands before a variable, in place of the concurrency key that has it.
constexpr std::string_view kStuckVariable{"\0stuck ", 7};

constexpr std::string_view kKoordResources = "koord-queue/min-resources";
constexpr std::string_view kKonfluxRequest = "kueue.konflux-ci.dev/requests-";

// Compute is reserved. Any other name is a counted thing, such as a build host.
void read_foreign_requests(JsonView annotations, Settings& settings) {
  nlohmann::json requests;
  nlohmann::json slots;
  for (const auto [name, value] : annotations.members()) {
    if (name == kKoordResources) settings.set(Key::kRequests, value.text());
    if (!name.starts_with(kKonfluxRequest)) continue;
    const std::string resource(name.substr(kKonfluxRequest.size()));
    const bool compute = resource == "cpu" || resource == "memory" || resource == "ephemeral-storage";
    (compute ? requests : slots)[resource] = value.text();
  }
  if (!requests.is_null()) settings.set(Key::kRequests, to_text(requests));
  if (!slots.is_null()) settings.set(Key::kSlots, to_text(slots));
}

std::string key_text(std::string_view text) {
  if (!text.starts_with(kStuckVariable)) return std::string(text);
  throw InputError(
      fmt::format("the variable {} cannot be filled in", printable(text.substr(kStuckVariable.size()), 200)));
}

}  // namespace

std::string_view conflict_name(OnConflict on_conflict) {
  return kOnConflicts.at(static_cast<std::size_t>(on_conflict));
}
std::string_view on_eviction_name(OnEviction value) { return kOnEvictions.at(static_cast<std::size_t>(value)); }
std::string_view key_name(Key key) { return kKeyNames.at(static_cast<std::size_t>(key)); }
std::string_view placement_name(Placement placement) { return kPlacements.at(static_cast<std::size_t>(placement)); }

std::optional<Key> find_key(std::string_view name) {
  const auto* found = std::ranges::find(kKeyNames, name);
  if (found == kKeyNames.end()) return std::nullopt;
  return static_cast<Key>(found - kKeyNames.begin());
}

const Setting* Settings::find(Key key) const {
  const auto found = std::ranges::find(entries_, key, &Setting::key);
  return found == entries_.end() ? nullptr : &*found;
}

void Settings::set(Key key, std::optional<std::string> value) {
  const auto at = std::ranges::lower_bound(entries_, key, {}, &Setting::key);
  if (at != entries_.end() && at->key == key) {
    at->value = std::move(value);
  } else {
    entries_.insert(at, {key, std::move(value)});
  }
}

void Settings::erase(Key key) {
  std::erase_if(entries_, [&](const Setting& setting) { return setting.key == key; });
}

void Settings::inherit(const Settings& farther) {
  for (const auto& setting : farther) {
    if (find(setting.key) == nullptr) set(setting.key, setting.value);
  }
}

Settings read_settings(JsonView metadata, const Substitute& substitute) {
  Settings settings;
  read_foreign_requests(metadata["annotations"], settings);
  for (const std::string_view map : {"labels", "annotations"}) {
    for (const auto [name, value] : metadata[map].members()) {
      const auto key = substitute ? find_key(substitute(name).value_or("")) : find_key(name);
      if (!key) continue;
      auto text = substitute ? substitute(value.text()) : value.text();
      // A parameter left empty is how generated workflows leave a setting out.
      if (text != "") settings.set(*key, std::move(text));
    }
  }
  for (const auto [name, value] : metadata["annotations"].members()) {
    const auto key = name.starts_with(kKeptPrefix) ? find_key(name.substr(kKeptPrefix.size())) : std::nullopt;
    if (key) settings.set(*key, substitute ? substitute(value.text()) : value.text());
  }
  return settings;
}

Settings read_final_settings(JsonView metadata, const Substitute& substitute) {
  Settings settings =
      read_settings(metadata, [&](std::string_view text) { return substitute(text).value_or(std::string(text)); });
  refuse_stuck_key(settings, metadata, [&](std::string_view variable) { return !substitute(variable); });
  return settings;
}

void refuse_stuck_key(Settings& settings, JsonView metadata, const std::function<bool(std::string_view)>& is_stuck) {
  if (settings.find(Key::kConcurrencyKey) == nullptr) return;
  const Settings written = read_settings(metadata);
  const Setting* key = written.find(Key::kConcurrencyKey);
  const std::string text = key != nullptr ? key->value.value_or("") : "";
  for (const auto& [open, close] : {std::pair<std::string_view, std::string_view>("{{", "}}"), {"$(", ")"}}) {
    for (auto begin = text.find(open); text.find(close, begin) != std::string::npos;) {
      const auto end = text.find(close, begin) + close.size();
      const auto variable = text.substr(begin, end - begin);
      if (is_stuck(variable)) return settings.set(Key::kConcurrencyKey, std::string(kStuckVariable) + variable);
      begin = text.find(open, end);
    }
  }
}

Labels read_labels(JsonView map) {
  Labels labels;
  labels.reserve(map.size());
  for (const auto [name, value] : map.members()) labels.emplace_back(name, value.text());
  return labels;
}

void apply(Key key, std::string_view text, Policy& policy) {
  // clang-format off
  switch (key) {
    case Key::kQueue:            policy.queue = value::name(text); policy.names_queue = true; break;
    case Key::kPriorityClass:    policy.priority_class = value::name(text); break;
    case Key::kMaxExecTime:      policy.max_exec_seconds = value::count(text); break;
    case Key::kGang:             policy.gang = value::one_of<Gang>(text, kGangs); break;
    case Key::kGangSize:         policy.gang_size = value::count(text); break;
    case Key::kGangMin:          policy.gang_min = value::count(text); break;
    case Key::kGangRest:         policy.skip_rest = value::one_of<bool>(text, kGangRests); break;
    case Key::kOnMemberFailure:  policy.stop_on_member_failure = value::one_of<bool>(text, kOnFailures); break;
    case Key::kStartTimeout:     policy.start_timeout = value::duration_or_none(text); break;
    case Key::kPlacement:        policy.placement = value::one_of<Placement>(text, kPlacements); break;
    case Key::kOnEviction:       policy.on_eviction = value::one_of<OnEviction>(text, kOnEvictions); break;
    case Key::kMaxRequeues:      policy.max_requeues = value::count(text, 0); break;
    case Key::kSkip:             policy.skip = value::one_of<bool>(text, kBooleans); break;
    case Key::kExpectedDuration: policy.expected_duration = value::duration(text); break;
    case Key::kAdmit:            policy.admit = value::one_of<Admit>(text, kAdmits); break;
    case Key::kSlots:            policy.slots = value::resources(text); break;
    case Key::kSlotQueue:        policy.slot_queue = value::name(text); break;
    case Key::kRequests:         policy.requests = value::resources(text); break;
    case Key::kMaxRunTime:       policy.max_run_time = value::duration(text); break;
    case Key::kKeepPlace:        policy.keep_place = value::one_of<bool>(text, kBooleans); break;
    case Key::kConcurrencyKey:   policy.concurrency_key = key_text(text); break;
    case Key::kConcurrencyLimit: policy.concurrency_limit = value::count(text, 1, kMostKeyHolders); break;
    case Key::kOnConflict:       policy.on_conflict = value::one_of<OnConflict>(text, kOnConflicts); break;
  }
  // clang-format on
}

std::string_view permission_for(Key key, std::string_view value) {
  if (key == Key::kSkip && value == "true") return "skip";
  if (key == Key::kOnEviction && value == "protect") return "protect";
  if (key == Key::kKeepPlace && value == "true") return "keep-place";
  return {};
}

}  // namespace gangway
