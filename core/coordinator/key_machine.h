// The Coordinator's part for concurrency keys: when a KeyTable may decide, and how a decision reaches its Lease.
//
// Watches of different kinds can be ahead of each other, and runs are not planned in the order of their submission. So
// each namespace's keys are decided in rounds. A round learns from the API server which runs are new, waits for the
// reports that are due, and then writes one Lease at a time.
#pragma once

#include "core/coordinator/due_runs.h"
#include "core/coordinator/protocol.h"

namespace gangway {

class KeyMachine {
 public:
  void report(const RunKey& run, keys::KeyReport report);
  // Missing from a cache is not gone: a holder keeps its keys until request::FindRun says that it has been deleted.
  void note_missing(const RunKey& run, Instant now);
  // Returns the runs that must be planned again.
  std::set<RunKey> answer(const CoordinatorRequest& request, CoordinatorAnswer answer, Instant now);
  void advance(const DueRuns& due, Instant now, Effects& effects);
  // As KeyTable::guess.
  void guess();

  [[nodiscard]] keys::KeyStatuses statuses_of(const RunKey& run) const;
  [[nodiscard]] std::optional<keys::MissingKey> missing_key_of(std::span<const keys::Lender> makers) const {
    return table_.missing_key_of(makers);
  }
  [[nodiscard]] bool knows_holders() const { return knows_holders_; }
  [[nodiscard]] std::size_t keys_in_use() const { return table_.keys_in_use(); }

 private:
  struct Round {
    // The round does not begin before this.
    Instant not_before;
    bool awaits_answer = false;
    // The latest submission for which request::AwaitNewcomers was sent. nullopt if this round has sent none.
    std::optional<Time> horizon;
    std::optional<Barrier> barrier;
    std::set<keys::KeyId> undecided;
  };
  struct Search {
    std::string name;
    // nullopt while a request is under way.
    std::optional<Instant> ask_at;
  };

  // Each returns the runs that must be planned again.
  std::set<RunKey> take(const request::ListLeases& request, CoordinatorAnswer answer, Instant now);
  std::set<RunKey> take(const request::ReadLease& request, CoordinatorAnswer answer, Instant now);
  std::set<RunKey> take(const request::WriteLease& request, CoordinatorAnswer answer, Instant now);
  std::set<RunKey> take(const request::AwaitNewcomers& request, const CoordinatorAnswer& answer, Instant now);
  std::set<RunKey> take(const request::FindRun& request, const CoordinatorAnswer& answer, Instant now);
  std::set<RunKey> fail(const keys::KeyId& key, const std::string& trouble, Instant now);

  // False once the namespace has nothing left to decide.
  bool advance_round(const std::string& ns, Round& round, const DueRuns& due, Instant now, Effects& effects);
  std::optional<CoordinatorRequest> decide(const keys::KeyId& key, Effects& effects);

  keys::KeyTable table_;
  bool knows_holders_ = false;
  // When to ask for the Leases, unless that is under way or done, and why the last try failed.
  std::optional<Instant> list_at_ = Instant();
  std::string list_trouble_;
  // By namespace.
  std::map<std::string, Round> rounds_;
  // The last write to these keys' Leases failed, and may have been stored all the same.
  std::set<keys::KeyId> in_doubt_;
  std::map<RunKey, Search> missing_holders_;
};

}  // namespace gangway
