// The runs in one ClusterQueue's line, with the indexes that let core/coordinator/line/advance.h look only at its head.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "core/coordinator/line/standing.h"

namespace gangway::line {

// All of a ClusterQueue that the order depends on.
struct Terms {
  Order order = Order::kStep;
  std::optional<Duration> starvation_limit;
  bool strict_fifo = false;
  bool shares_by_local_queue = false;
  // The queue's quota by flavor, and what shares are parts of, without flavors.
  Resources nominal;
  Resources whole;
  bool operator==(const Terms&) const = default;
};

Terms terms_of(const ClusterQueue& queue);

// Runs are numbered as they join, which breaks all ties.
using Number = std::uint64_t;

// Lower goes first.
struct SortKey {
  double work = 0;
  double share = 0;
  Time time;
  Number run = 0;
  std::size_t batch = 0;
  auto operator<=>(const SortKey&) const = default;
};

class Line {
 public:
  // The batches of one kind that hold tickets.
  struct Waiting {
    std::set<SortKey> by_order;
    // Of runs that have nothing enqueued, by how long they have been waiting. Kept only with a starvation limit.
    std::set<SortKey> by_wait;
  };

  explicit Line(Terms terms) : terms_(std::move(terms)) {}

  // Replaces what is known of the run. A ticket that has had its turn keeps it.
  void put(const RunKey& id, Standing standing);
  void erase(const RunKey& id);
  void set_terms(Terms terms);

  // For any other change to a standing.
  template <class Change>
  void change(Number run, const Change& apply) {
    index(run, false);
    apply(members_.at(run).standing);
    recount(run);
    index(run, true);
  }
  // Gives a batch's oldest ticket its turn.
  Sent& send(Number run, std::size_t batch);
  // Only Sent::fits_since and Sent::recalled may be changed.
  std::vector<Sent>& sent_by(Number run) { return members_.at(run).standing.sent; }

  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] bool empty() const { return members_.empty(); }
  [[nodiscard]] bool has_tickets() const { return !waiting_.empty() || !senders_.empty(); }
  [[nodiscard]] std::vector<Number> runs() const;
  [[nodiscard]] const RunKey& id_of(Number run) const { return members_.at(run).id; }
  [[nodiscard]] const Standing& operator[](Number run) const { return members_.at(run).standing; }
  // Null if it is not in the line.
  [[nodiscard]] const Standing* find(const RunKey& id) const;

  [[nodiscard]] const std::map<Kind, Waiting>& waiting() const { return waiting_; }
  // By priority: the wide batches that hold a ticket, the oldest first.
  [[nodiscard]] const std::map<int, std::set<SortKey>>& wide() const { return wide_; }
  [[nodiscard]] const std::set<Number>& senders() const { return senders_; }
  [[nodiscard]] const std::set<Number>& holders() const { return holders_; }
  // Of a batch's ticket from `since`, if its run has not starved.
  [[nodiscard]] SortKey sort_key_of(Number run, std::size_t batch, Time since) const;

 private:
  struct Member {
    RunKey id;
    Standing standing;
    // What it holds and has enqueued, and the dominant share of that.
    Resources taken;
    double share = 0;
  };

  void recount(Number run);
  void index(Number run, bool present);
  void keep_turns(Standing& old, Standing& fresh);

  Terms terms_;
  std::map<Number, Member> members_;
  std::unordered_map<RunKey, Number> numbers_;
  Number joined_ = 0;
  std::uint64_t turns_ = 0;
  std::map<Kind, Waiting> waiting_;
  std::map<int, std::set<SortKey>> wide_;
  std::set<Number> senders_;
  std::set<Number> holders_;
};

// Since when it has had a ticket and got nothing. nullopt if it has none.
std::optional<Time> waiting_since(const Standing& standing);

}  // namespace gangway::line
