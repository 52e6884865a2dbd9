// All concurrency keys of a cluster, as the leader keeps them: the Leases, and what the runs' plans have reported.
//
// A run is told that it holds a key only once the Lease says so, and no longer from the moment that it may be released.
#pragma once

#include <set>
#include <unordered_map>

#include "core/coordinator/keys/ruling.h"

namespace gangway::keys {

class Board {
 public:
  // Takes a Lease as the API server has it. Returns its holders, which must report again.
  std::set<RunId> read(const KeyId& key, Lease lease);
  // For a caller who cannot read the Leases: takes those that are under way for the holders, and decides the rest.
  void guess();

  void record(const RunId& run, Report report);
  [[nodiscard]] Standings standings_of(const RunId& run) const;
  [[nodiscard]] std::set<RunId> runs() const;
  [[nodiscard]] std::size_t keys_in_use() const { return keys_.size(); }

  // The keys of the namespace that are to be decided again.
  [[nodiscard]] bool has_news(const std::string& ns) const;
  std::set<KeyId> take_news(const std::string& ns);
  [[nodiscard]] std::vector<std::string> namespaces() const;
  // When the last of the namespace's runs that contend as a whole was submitted.
  [[nodiscard]] Time horizon(const std::string& ns) const;
  // Such a run is not decided on until the caller has made sure that all runs before it have been recorded.
  [[nodiscard]] bool has_newcomers(const std::string& ns) const;
  void note_heard(const std::string& ns, Time horizon) { namespaces_[ns].heard_to = horizon; }

  struct Change {
    // nullopt if it is to be deleted.
    std::optional<Record> record;
    std::string text;
    std::string version;
  };
  // nullopt if the Lease is as it should be. Either way, call settle() or fail() next.
  std::optional<Change> decide(const KeyId& key);
  // `version` is the Lease's after the change, if there was one. Both return the runs that must be planned again.
  std::set<RunId> settle(const KeyId& key, std::optional<std::string> version);
  std::set<RunId> fail(const KeyId& key, const std::string& trouble);

 private:
  // A run, and a Place::path.
  using Seat = std::pair<RunId, std::string>;

  struct KeyState {
    Lease lease;
    std::set<RunId> contenders;
    std::map<Seat, Standing> standings;
    // Holders that have not reported since the Lease was read.
    std::set<RunId> unheard;
    // What has been decided, and is not known to be stored.
    std::optional<Record> next;
    std::map<Seat, Standing> next_standings;
    std::string trouble;
  };

  struct Neighbourhood {
    std::set<KeyId> news;
    // Of the runs with Report::has_keys_ahead.
    std::multiset<Time> on_their_way;
    Time horizon;
    Time heard_to;
  };

  void forget_places(const RunId& run, const Report& before, const Report& after);
  void index(const RunId& run, const Report& report, bool present);
  void note_keys_ahead(const std::string& ns, Time submitted, bool present);
  void tidy(const std::string& ns);
  [[nodiscard]] bool is_awaited(const KeyId& key, const Record& record) const;
  [[nodiscard]] static Standing standing_in(const KeyState& state, const Seat& seat);

  std::map<KeyId, KeyState> keys_;
  std::unordered_map<RunId, Report> reports_;
  // For each run, the keys whose KeyState::unheard has it.
  std::unordered_map<RunId, std::set<KeyId>> unheard_;
  std::map<std::string, Neighbourhood> namespaces_;
};

}  // namespace gangway::keys
