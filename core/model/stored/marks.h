// The one table of the labels and annotations that Gangway writes on runs and pods, with the rules that each obeys.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/model/stored/names.h"

namespace gangway::mark {

enum Trait : std::uint8_t {
  // A run's manifest may have it, since resubmission copies it. It is no misspelt setting.
  kOnRun = 1U << 0U,
  // The loop keeps it up to date, and must clear it even after the namespace has opted out. An engine may not write an
  // older value back, for which the chart's match conditions have the same list.
  kKeptByLoop = 1U << 1U,
  // Nobody may change it once the run exists.
  kFixed = 1U << 2U,
  // A new run that was made from another loses it.
  kNotCopied = 1U << 3U,
  // `gangway release` removes it.
  kReleased = 1U << 4U,
  // Only Gangway may put it on a pod, so a new pod loses it.
  kOnPod = 1U << 5U,
};

struct Row {
  std::string_view name;
  unsigned traits = 0;
};

// clang-format off
inline constexpr auto kTable = std::to_array<Row>({
    {kHeld,             kOnRun | kReleased | kKeptByLoop},
    {kLedger,           kOnRun | kReleased | kKeptByLoop | kNotCopied},
    {kLine,             kOnRun | kReleased | kKeptByLoop | kNotCopied},
    {kWaiting,          kOnRun | kReleased | kKeptByLoop | kNotCopied},
    {kWaits,            kOnRun | kReleased | kKeptByLoop | kNotCopied},
    {kMaker,            kOnRun | kReleased | kFixed},
    {kName,             kOnRun | kReleased | kFixed},
    {kOriginal,         kOnRun | kReleased | kFixed},
    {kSubmitted,        kOnRun | kReleased | kFixed},
    {kSubmitter,        kOnRun | kReleased | kFixed},
    {kTemplateSettings, kOnRun | kReleased},
    {kUsage,            kOnRun | kNotCopied},
    {kDefaultTimeout,   kOnRun},
    {kNewcomer,         kOnRun},
    {kObserved,         kOnRun},
    {kRun,              kOnRun},
    {kExempt,           kOnPod},
    {kEnqueued,         kOnPod},
    {kQueuedAs,         kOnPod},
    {kRank,             kOnPod},
    {kSize,             kOnPod},
    {kVariables,        kOnPod},
    {kLeader,           kOnPod},
    {kLeaderOf,         kOnPod},
    {kRequeues,         kOnPod},
    {kLosses,           kOnPod},
    {kRound,            kOnPod},
    {kUngated,          kOnPod},
    {kStopped,          kOnPod},
    {kStop,             kOnPod},
    {kEnded,            kOnPod},
    {kPaidBy,           kOnPod},
});
// clang-format on

constexpr bool has_trait(std::string_view name, Trait trait) {
  return std::ranges::any_of(kTable, [&](const Row& row) { return (row.traits & trait) != 0 && row.name == name; });
}

// The names of the marks with that trait.
template <Trait kTrait>
inline constexpr auto kWith = [] {
  constexpr auto kHasIt = [](const Row& row) { return (row.traits & kTrait) != 0; };
  std::array<std::string_view, std::ranges::count_if(kTable, kHasIt)> names;
  std::size_t count = 0;
  for (const Row& row : kTable) {
    if (kHasIt(row)) names.at(count++) = row.name;
  }
  return names;
}();

}  // namespace gangway::mark
