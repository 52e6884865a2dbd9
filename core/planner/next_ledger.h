// The ledger after a plan's edits, kept within its room. All of a run's annotations together may take 256 KiB, and a
// write that fails for that would block every other.
#pragma once

#include <cstddef>
#include <string_view>

#include "core/planner/decision.h"

namespace gangway::planner {

// In bytes, for each part of the ledger that grows with the run.
struct LedgerRoom {
  std::size_t gangs = 96 << 10;
  std::size_t noted = 32 << 10;
  std::size_t scheduler_groups = 16 << 10;
  std::size_t services = 8 << 10;
  std::size_t flavors = 12 << 10;
  std::size_t attempts = 8 << 10;
  std::size_t clocks = 16 << 10;
  std::size_t requeues = 24 << 10;
  std::size_t losses = 12 << 10;
};
inline constexpr LedgerRoom kLedgerRoom;

// What a text takes as a JSON string, with a separator.
std::size_t stored_size(std::string_view text);

struct NextLedger {
  Ledger ledger;
  // The waits of the gangs whose new round had no room. They ask for it again in each plan.
  Decision decision;
};

NextLedger next_ledger(const View& view, const LedgerEdit& edit);

}  // namespace gangway::planner
