// Collects what the leader's meters have counted, and adds it to each LocalQueue's daily totals at most once a minute.
#pragma once

#include <map>
#include <set>

#include "core/cache/cache.h"
#include "core/coordinator/line/history.h"
#include "core/planner/bookings.h"
#include "server/controller/environment.h"

namespace gangway::controller {

class Bookkeeper {
 public:
  // All three must outlive it.
  Bookkeeper(Environment& environment, const Cache& cache, line::History& history)
      : environment_(environment), cache_(cache), history_(history) {}

  // A new leader starts from the records, and from what the objects show of the time since those were written.
  void take_over(Time now);
  // What has not been written is left to the next leader.
  void resign();

  void book(const std::string& ns, const Bookings& bookings);
  // A run has been deleted, so until the next write nothing shows what it held.
  void hurry(const std::string& ns);

  // Call these when every meter has just been read. `busy` has the namespaces in which runs are being metered.
  void write_what_is_due(const std::set<std::string>& busy);
  kube::Task<> write_all();

 private:
  struct Account {
    UsageBatch next;
    // It is sent again as it is until its answer comes, so that the record can tell whether it has had it.
    std::optional<UsageBatch> unanswered;
    bool is_writing = false;
    // When `next` is to be written. nullopt while it has nothing.
    std::optional<Instant> due;
    std::optional<Instant> last_write;
  };

  [[nodiscard]] bool begin_write(const std::string& key, Account& account, bool is_closed);
  kube::Task<> write(std::string key);
  // Returns false if the batch must be sent again.
  kube::Task<bool> add_to_record(std::string key, UsageBatch batch);

  Environment& environment_;
  const Cache& cache_;
  line::History& history_;
  // By "<namespace>/<LocalQueue>".
  std::map<std::string, Account> accounts_;
  // Zero unless it leads.
  Time led_since_;
};

}  // namespace gangway::controller
