// What a run will ask for, worked out before it starts. It comes from the same claims that the webhook and the loop
// make, with expected pods in place of real ones.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/claims/budgets.h"
#include "core/claims/claim.h"
#include "core/model/settings/policy.h"

namespace gangway {

struct GangOutline {
  std::string title;
  Policy policy;
  NodeId anchor = kNoNode;
  std::vector<NodeId> members;
  // A loop's length is known only at run time.
  bool open = false;
  // Some members may be skipped.
  bool conditional = false;
  // Declared, or else counted.
  std::optional<int> size;
  // How many must start at once, what they ask for between them, and in how many shapes.
  std::optional<int> together;
  Resources need;
  std::size_t shapes = 0;
  // A reservation pays for it.
  bool reserved = false;
};

struct BudgetOutline {
  std::string title;
  Policy policy;
  NodeId scope = kRoot;
  bool is_reservation = false;
  Resources need;
  // A reservation of the peak, where not all of that is known.
  bool need_is_open = false;
  // The budget is held until all of these nodes have ended.
  std::vector<NodeId> covers;
};

// A step or graph, with all the items of the loops around it that come out alike.
struct Part {
  enum class Admission : std::uint8_t { kNone, kAlone, kGang, kSkipped, kHelper, kUndecided };

  // The first of them.
  NodeId node = kNoNode;
  // Indexes into Outline::parts.
  int parent = -1;
  std::set<int> after;
  int depth = 0;
  // nullopt if only the run will tell.
  std::optional<int> count = 0;
  // The step may ask for more than `requests`: a value is known only at run time, or its template could not be read.
  bool requests_are_open = false;

  // The rest is for steps.
  Admission admission = Admission::kNone;
  Policy policy;
  Resources requests;
  // An index into Outline::gangs, for the first of its gangs.
  int gang = -1;
  bool reserved = false;
  bool behind_slot = false;

  // After a disruption.
  bool runs_again = false;

  [[nodiscard]] bool is_queued() const { return admission == Admission::kAlone || admission == Admission::kGang; }
};

struct KeyOutline {
  NodeId scope = kRoot;
  // The key's text is empty if only the run will tell.
  ConcurrencyKey key;
};

struct Outline {
  // A graph comes just before what is in it.
  std::vector<Part> parts;
  std::vector<GangOutline> gangs;
  std::vector<BudgetOutline> budgets;
  // The items of a loop that have the same key count once.
  std::vector<KeyOutline> keys;
  // Of the run and of each template that carries settings for itself.
  std::vector<std::pair<NodeId, Policy>> scopes;
};

Outline outline_of(const Run& run, const Site& site);

// The most that a whole run asks for at once. No check needs it, so a submission does not pay for it.
struct RunPeak {
  Resources requests;
  // The run may ask for more: a loop of unknown length counts for one item, and what else is not known for nothing.
  bool is_open = false;
};

RunPeak peak_of_run(const Run& run, const Site& site);

}  // namespace gangway
