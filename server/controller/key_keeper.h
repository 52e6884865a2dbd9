// Drives a keys::KeyTable for the loop: hears the contenders, and keeps the keys' Leases.
//
// Watches of different kinds can be ahead of each other, and runs are not planned in the order of their submission. So
// nothing is decided in a namespace until the API server has said which runs are new there, and all have been planned.
#pragma once

#include <functional>
#include <memory>

#include "core/cache/cache.h"
#include "core/coordinator/keys/key_table.h"
#include "kube/client/alarm.h"
#include "server/controller/environment.h"
#include "server/controller/observer.h"

namespace gangway::controller {

class KeyKeeper {
 public:
  // Is told each run that must be planned again.
  using Notice = std::function<void(const RunKey&)>;

  KeyKeeper(Environment& environment, const Cache& cache, Observer& observer, Notice notice)
      : environment_(environment), cache_(cache), observer_(observer), notice_(std::move(notice)) {}

  void lead(bool leading);

  // The run is due to be planned. One of the next two must follow.
  void expect(const RunKey& run);
  void record(const RunKey& run, keys::KeyReport report);
  void pass_over(const RunKey& run);

  [[nodiscard]] keys::KeyStatuses statuses_of(const RunKey& run) const;
  // Until the Leases have been read a holder looks like a waiter, so no plan that has contenders may be carried out.
  [[nodiscard]] bool knows_holders() const { return term_ && term_->knows_holders; }
  // Takes out of such a plan all but what tells people why it waits.
  void withhold(std::vector<Action>& actions) const;

 private:
  // While a namespace has keys to decide.
  struct Hearing {
    explicit Hearing(const kube::Executor& executor) : alarm(executor) {}

    kube::Alarm alarm;
    std::set<RunKey> awaited;
    // Their last write failed, so they are read before the next.
    std::set<keys::KeyId> in_doubt;
  };

  // All that holds for one time as the leader. Tasks of an earlier one end when they next wake.
  struct Term {
    keys::KeyTable board;
    bool knows_holders = false;
    // Why not.
    std::string trouble;
    std::set<RunKey> due;
    std::map<std::string, Hearing> hearings;
  };
  using TermPointer = std::shared_ptr<Term>;

  void start_hearing(const std::string& ns);
  void tell(const std::set<RunKey>& runs) const;
  kube::Task<> read_leases(TermPointer term);
  kube::Task<> keep(TermPointer term, std::string ns);
  kube::Task<> await_due_runs(const TermPointer& term, const std::string& ns);
  // These return what went wrong, or nothing.
  kube::Task<std::string> await_newcomers(const TermPointer& term, const std::string& ns);
  kube::Task<std::string> read_again(const TermPointer& term, const keys::KeyId& key);
  kube::Task<std::string> settle(const TermPointer& term, const keys::KeyId& key);

  Environment& environment_;
  const Cache& cache_;
  Observer& observer_;
  Notice notice_;
  // Null unless it leads.
  TermPointer term_;
};

}  // namespace gangway::controller
