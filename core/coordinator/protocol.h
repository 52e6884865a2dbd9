// What passes between the Coordinator, the runs' plans, and whoever drives both.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "core/coordinator/circles/stall.h"
#include "core/coordinator/keys/key_table.h"
#include "core/coordinator/line/standing.h"

namespace gangway {

// All that one run's plan is told about the other runs.
struct SharedView {
  circles::Findings circles;
  line::Turns turns;
  keys::KeyStatuses keys;
  // A key around the step that has started the run, and which that step's run has yet to get back.
  std::optional<keys::MissingKey> makers_key;
  // False until a new leader has read the Leases. Until then a key's holder looks like a run that waits for it.
  bool knows_holders = true;
  // Changes whenever earlier views can no longer be trusted.
  std::uint64_t epoch = 0;
};

// All that one run's plan tells the Coordinator. The default is that of a run which Gangway has nothing to do with.
struct RunReport {
  circles::Stall stall;
  line::LineReport line{.cut_short = true};
  keys::KeyReport keys;
  // The run has not ended, so its next plan may have something to queue.
  bool is_under_way = false;
  // The epoch of the SharedView from which the plan was made.
  std::uint64_t epoch = 0;
};

// What the Coordinator needs from the API server. Each request gets exactly one Answer.
namespace request {

struct ListLeases {};
struct ReadLease {
  keys::KeyId key;
};
struct WriteLease {
  keys::KeyId key;
  keys::KeyTable::Change change;
};
// To be answered once every run of the namespace that has the label mark::kNewcomer is expected or has reported.
struct AwaitNewcomers {
  std::string ns;
};
struct FindRun {
  RunKey run;
  std::string name;
};

}  // namespace request

using CoordinatorRequest = std::variant<request::ListLeases, request::ReadLease, request::WriteLease,
                                        request::AwaitNewcomers, request::FindRun>;

struct CoordinatorAnswer {
  // Why the request has failed. Empty if it has not.
  std::string trouble;
  // The Leases that were listed, read or written. One that does not exist is left out.
  std::map<keys::KeyId, keys::Lease> leases;
  // For request::FindRun.
  bool is_gone = false;
};

// What the driver is to do after Coordinator::advance.
struct Effects {
  // These runs must be planned again.
  std::set<RunKey> wake;
  std::vector<CoordinatorRequest> requests;
  // When to advance again if nothing happens meanwhile.
  std::optional<Instant> next;
  // Whatever fits has had its turn, so a forecast that is made now is true.
  bool lines_have_advanced = false;

  void advance_again_at(Instant at) { next = std::min(at, next.value_or(at)); }
};

}  // namespace gangway
