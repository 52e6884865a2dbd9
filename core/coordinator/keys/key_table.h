// All concurrency keys of a cluster, as the leader keeps them: the Leases, and what the runs' plans have reported.
//
// A run is told that it holds a key only once the Lease says so, and no longer from the moment that it may be released.
#pragma once

#include <set>
#include <unordered_map>

#include "core/coordinator/keys/ruling.h"

namespace gangway::keys {

class KeyTable {
 public:
  // Takes a Lease as the API server has it. Returns its holders, which must report again.
  std::set<RunKey> read(const KeyId& key, Lease lease);
  // For a caller who cannot read the Leases: takes those that are under way for the holders, and decides the rest.
  void guess();

  void record(const RunKey& run, KeyReport report);
  [[nodiscard]] KeyStatuses statuses_of(const RunKey& run) const;
  // The run's name as a Lease has it. nullopt unless the run holds a key.
  [[nodiscard]] std::optional<std::string> name_of_holder(const RunKey& run) const;
  [[nodiscard]] std::optional<MissingKey> missing_key_of(std::span<const Lender> makers) const;
  [[nodiscard]] std::set<RunKey> runs() const;
  [[nodiscard]] std::size_t keys_in_use() const { return in_use_.size(); }

  // The keys of the namespace that are to be decided again.
  [[nodiscard]] bool has_news(const std::string& ns) const;
  std::set<KeyId> take_news(const std::string& ns);
  // When the last of the namespace's runs that contend as a whole was submitted.
  [[nodiscard]] Time horizon(const std::string& ns) const;
  // Such a run is not decided on until the caller has made sure that all runs before it have been recorded.
  [[nodiscard]] bool has_newcomers(const std::string& ns) const;
  void note_reported(const std::string& ns, Time horizon) { namespaces_[ns].reported_to = horizon; }

  struct Change {
    // nullopt if it is to be deleted.
    std::optional<LeaseRecord> record;
    std::string text;
    std::string version;
  };
  // nullopt if the Lease is as it should be. Either way, call settle() or fail() next.
  std::optional<Change> decide(const KeyId& key);
  // `version` is the Lease's after the change, if there was one. Both return the runs that must be planned again.
  std::set<RunKey> settle(const KeyId& key, std::optional<std::string> version);
  std::set<RunKey> fail(const KeyId& key, const std::string& trouble);

 private:
  // A run, and a Place::path.
  using ContenderId = std::pair<RunKey, std::string>;

  struct KeyState {
    Lease lease;
    std::set<RunKey> contenders;
    std::map<ContenderId, KeyStatus> statuses;
    // Holders that have not reported since the Lease was read.
    std::set<RunKey> unreported;
    // What has been decided, and is not known to be stored.
    std::optional<LeaseRecord> next;
    std::map<ContenderId, KeyStatus> next_statuses;
    std::string trouble;
  };

  struct NamespaceState {
    std::set<KeyId> news;
    // Of the runs with KeyReport::has_keys_ahead.
    std::multiset<Time> on_their_way;
    Time horizon;
    Time reported_to;
  };

  void forget_places(const RunKey& run, const KeyReport& before, const KeyReport& after);
  void index(const RunKey& run, const KeyReport& report, bool present);
  void note_keys_ahead(const std::string& ns, Time submitted, bool present);
  void tidy(const std::string& ns);
  [[nodiscard]] bool is_awaited(const KeyId& key, const LeaseRecord& record) const;
  [[nodiscard]] static KeyStatus status_in(const KeyState& state, const ContenderId& id);

  std::map<KeyId, KeyState> keys_;
  // Those that a run holds or awaits.
  std::set<KeyId> in_use_;
  std::unordered_map<RunKey, KeyReport> reports_;
  // For each run, the keys whose KeyState::unreported has it.
  std::unordered_map<RunKey, std::set<KeyId>> unreported_;
  std::map<std::string, NamespaceState> namespaces_;
};

}  // namespace gangway::keys
