// The runs in one ClusterQueue's line, with the indexes that let core/coordinator/line/advance.h look only at its head.
#pragma once

#include <array>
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
  Time served;
  Time time;
  Number run = 0;
  std::size_t batch = 0;
  auto operator<=>(const SortKey&) const = default;
};

// What `fair` knows of a namespace, or of a submitter in one. Lower goes first.
struct Account {
  double share = 0;
  Time served;
  auto operator<=>(const Account&) const = default;
};

class Line {
 public:
  // The batches of one kind that hold tickets.
  struct Waiting {
    // By the urgency and the submitter of their runs, between which core/coordinator/line/choice.h decides.
    std::map<std::pair<int, std::string>, std::set<SortKey>> by_order;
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
  // Gives a batch's first ticket its turn.
  Sent& send(Number run, std::size_t batch);
  // The first ticket of the batch at `owner` gives its turn away, and waits for that of `taker` instead.
  void exchange(const SortKey& owner, const SortKey& taker);
  // The same for a ticket that is being taken back.
  void note_exchange(Number run, Ticket& ticket, const SortKey& taker);
  // Only the fields that are the line's may be changed.
  std::vector<Sent>& sent_by(Number run) { return members_.at(run).standing.sent; }
  std::vector<Vacancy>& vacancies_of(Number run) { return members_.at(run).standing.vacancies; }

  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] bool empty() const { return members_.empty(); }
  [[nodiscard]] bool has_tickets() const { return !waiting_.empty() || !senders_.empty(); }
  [[nodiscard]] std::vector<Number> runs() const;
  [[nodiscard]] const RunKey& id_of(Number run) const { return members_.at(run).id; }
  [[nodiscard]] const std::string& namespace_of_run(Number run) const { return members_.at(run).payers.front(); }
  [[nodiscard]] const Standing& operator[](Number run) const { return members_.at(run).standing; }
  [[nodiscard]] const Batch& batch_at(const SortKey& key) const { return (*this)[key.run].batches[key.batch]; }
  // Each is empty if the run is not in the line.
  [[nodiscard]] std::optional<Number> number_of(const RunKey& id) const;
  [[nodiscard]] const Standing* find(const RunKey& id) const;

  [[nodiscard]] const std::map<Kind, Waiting>& waiting() const { return waiting_; }
  // By priority: the wide batches that hold a ticket, the oldest first.
  [[nodiscard]] const std::map<int, std::set<SortKey>>& wide() const { return wide_; }
  [[nodiscard]] const std::set<Number>& senders() const { return senders_; }
  [[nodiscard]] const std::set<Number>& holders() const { return holders_; }
  [[nodiscard]] const std::set<Number>& runs_with_vacancies() const { return with_vacancies_; }
  // Of a ticket in a batch, if its run has not starved.
  [[nodiscard]] SortKey sort_key_of(Number run, std::size_t batch, const Ticket& ticket) const;
  // All accounts are equal, except under `fair`.
  [[nodiscard]] Account account_of_namespace(Number run) const { return account_of(members_.at(run).payers.front()); }
  [[nodiscard]] Account account_of_submitter(Number run) const { return account_of(members_.at(run).payers.back()); }

 private:
  struct Member {
    RunKey id;
    Standing standing;
    // What it holds and has enqueued, and the dominant share of that.
    Resources taken;
    double share = 0;
    // The keys in `payers_` of its namespace and its submitter.
    std::array<std::string, 2> payers;
  };
  struct Payer {
    Account account;
    Resources taken;
    int runs = 0;
  };

  void recount(Number run);
  void index(Number run, bool present);
  void charge_payers(const Member& member, bool present);
  void keep_turns(Standing& old, Standing& fresh);
  void apply_exchanges(Number run);
  [[nodiscard]] Account account_of(const std::string& payer) const;

  Terms terms_;
  std::map<Number, Member> members_;
  std::unordered_map<RunKey, Number> numbers_;
  Number joined_ = 0;
  std::uint64_t turns_ = 0;
  std::map<Kind, Waiting> waiting_;
  std::map<int, std::set<SortKey>> wide_;
  std::set<Number> senders_;
  std::set<Number> holders_;
  std::set<Number> with_vacancies_;
  std::unordered_map<std::string, Payer> payers_;
  // As Ticket::exchanged, by ticket. A ticket that is taken back is out of the line for a moment, and must not regain
  // the turn that it has given away.
  std::unordered_map<RunKey, std::map<std::string, Precedence>> exchanges_;
};

// Since when it has had a ticket and got nothing. nullopt if it has none.
std::optional<Time> waiting_since(const Standing& standing);

}  // namespace gangway::line
