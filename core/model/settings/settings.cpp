#include "core/model/settings/settings.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/json_patch.h"
#include "core/base/text.h"

namespace gangway {
namespace {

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

}  // namespace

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

}  // namespace gangway
