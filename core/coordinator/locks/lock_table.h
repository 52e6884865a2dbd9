// Passes each plan's LockShares on to the runs that wait for the same lock, and to no others.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/coordinator/locks/lock_share.h"
#include "core/model/run/run_key.h"

namespace gangway {

class LockTable {
 public:
  // Returns the runs that would now see other shares than before, which may include this one.
  std::set<RunKey> record(const RunKey& key, std::vector<LockShare> shares);
  // The shares of other runs in the locks that this one's last plan waited for.
  [[nodiscard]] std::vector<LockShare> seen_by(const RunKey& key) const;

 private:
  struct Part {
    // By lock.
    std::map<std::string, std::vector<LockShare>> holds;
    std::set<std::string> awaits;
    bool operator==(const Part&) const = default;
  };
  struct Users {
    std::set<RunKey> holders;
    std::set<RunKey> waiters;
  };

  void remove(const RunKey& key, const std::string& lock);

  std::map<RunKey, Part> by_run_;
  std::map<std::string, Users> by_lock_;
};

}  // namespace gangway
