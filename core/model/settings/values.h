// The kinds of value that settings have. Each throws InputError, saying what is allowed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/time.h"
#include "core/model/kubernetes/resources.h"

namespace gangway::value {

std::size_t index_among(std::string_view text, std::span<const std::string_view> choices);

// `choices` are in the order of the enum.
template <class Choice>
Choice one_of(std::string_view text, std::span<const std::string_view> choices) {
  return static_cast<Choice>(index_among(text, choices));
}

std::string name(std::string_view text);
int count(std::string_view text, int least = 1, int most = INT32_MAX);
Duration duration(std::string_view text);
// nullopt for zero, which turns the setting off.
std::optional<Duration> duration_or_none(std::string_view text);
Resources resources(std::string_view text);

}  // namespace gangway::value
