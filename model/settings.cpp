#include "model/settings.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/json_patch.h"
#include "base/text.h"
#include "base/yaml.h"
#include "model/names.h"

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
                                                            "gangway.dev/admit",
                                                            "gangway.dev/slots",
                                                            "gangway.dev/slot-queue",
                                                            "gangway.dev/requests",
                                                            "gangway.dev/max-run-time",
                                                            "gangway.dev/keep-place"};

// Each list is in the order of its enum.
constexpr std::array<std::string_view, 2> kBooleans{"false", "true"};
constexpr std::array<std::string_view, 3> kGangs{"false", "true", "layer"};
constexpr std::array<std::string_view, 2> kGangRests{"queue", "skip"};
constexpr std::array<std::string_view, 2> kOnFailures{"continue", "stop"};
constexpr std::array<std::string_view, 4> kPlacements{"none", "kubernetes", "volcano", "coscheduling"};
constexpr std::array<std::string_view, 3> kOnEvictions{"fail", "retry", "protect"};
constexpr std::array<std::string_view, 3> kAdmits{"step", "run", "reserve"};

constexpr std::string_view kKoordResources = "koord-queue/min-resources";
constexpr std::string_view kKonfluxRequest = "kueue.konflux-ci.dev/requests-";

[[noreturn]] void refuse(std::string_view value, std::string_view wanted) {
  throw InputError(fmt::format("\"{}\" is not {}", printable(value, 80), wanted));
}

template <class Choice>
Choice choose(std::string_view value, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end()) refuse(value, fmt::format("one of {}", fmt::join(choices, ", ")));
  return static_cast<Choice>(found - choices.begin());
}

std::string name_from(std::string_view value) {
  if (!is_dns_subdomain(value) || value.size() > 63) {
    refuse(value, "a name of at most 63 lower-case letters, digits, dots and hyphens");
  }
  return std::string(value);
}

int count_from(std::string_view value, int least = 1) {
  const auto number = parse_integer(value).value_or(-1);
  if (number < least || number > INT32_MAX) refuse(value, fmt::format("a whole number of {} or more", least));
  return static_cast<int>(number);
}

Duration duration_from(std::string_view value) {
  const auto duration = parse_duration(value).value_or(Duration(0));
  if (duration < std::chrono::seconds(1)) refuse(value, "a duration of 1s or more, such as 20s or 1h30m");
  return duration;
}

Resources resources_from(std::string_view value) {
  const auto documents = read_yaml(value);
  JsonParser parser;
  Resources resources = check_resources(documents.size() == 1 ? parser.parse(documents[0].json) : JsonView());
  if (resources.empty()) refuse(value, "a map with an amount above zero");
  return resources;
}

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

}  // namespace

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
  return read_settings(metadata, [&](std::string_view text) { return substitute(text).value_or(std::string(text)); });
}

Labels read_labels(JsonView map) {
  Labels labels;
  labels.reserve(map.size());
  for (const auto [name, value] : map.members()) labels.emplace_back(name, value.text());
  return labels;
}

void apply(Key key, std::string_view value, Policy& policy) {
  // clang-format off
  switch (key) {
    case Key::kQueue:           policy.queue = name_from(value); break;
    case Key::kPriorityClass:   policy.priority_class = name_from(value); break;
    case Key::kMaxExecTime:     policy.max_exec_seconds = count_from(value); break;
    case Key::kGang:            policy.gang = choose<Gang>(value, kGangs); break;
    case Key::kGangSize:        policy.gang_size = count_from(value); break;
    case Key::kGangMin:         policy.gang_min = count_from(value); break;
    case Key::kGangRest:        policy.skip_rest = choose<bool>(value, kGangRests); break;
    case Key::kOnMemberFailure: policy.stop_on_member_failure = choose<bool>(value, kOnFailures); break;
    case Key::kStartTimeout:    policy.start_timeout = duration_from(value); break;
    case Key::kPlacement:       policy.placement = choose<Placement>(value, kPlacements); break;
    case Key::kOnEviction:      policy.on_eviction = choose<OnEviction>(value, kOnEvictions); break;
    case Key::kMaxRequeues:     policy.max_requeues = count_from(value, 0); break;
    case Key::kSkip:            policy.skip = choose<bool>(value, kBooleans); break;
    case Key::kAdmit:           policy.admit = choose<Admit>(value, kAdmits); break;
    case Key::kSlots:           policy.slots = resources_from(value); break;
    case Key::kSlotQueue:       policy.slot_queue = name_from(value); break;
    case Key::kRequests:        policy.requests = resources_from(value); break;
    case Key::kMaxRunTime:      policy.max_run_time = duration_from(value); break;
    case Key::kKeepPlace:       policy.keep_place = choose<bool>(value, kBooleans); break;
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
