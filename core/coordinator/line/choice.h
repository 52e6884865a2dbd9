// Which of the held tickets that may go is next.
//
//  1. A run that a broken circle was to free, and then a run that has starved.
//  2. Otherwise the order gives a namespace its turn. Under `fair` that is the namespace which holds least.
//  3. The turn goes to that namespace's most urgent runs. Under `fair` it then goes to the submitter who holds least.
#pragma once

#include <functional>

#include "core/coordinator/line/line.h"

namespace gangway::line {

struct Choice {
  // A batch, whose first ticket goes.
  SortKey batch;
  // The batch whose turn it takes, if that is of a less urgent run.
  std::optional<SortKey> instead_of;
};

class Chooser {
 public:
  using MayGo = std::function<bool(const SortKey&)>;

  Chooser(const Line& line, const std::set<RunKey>& rescued, Time now) : line_(line), rescued_(rescued), now_(now) {}

  // `is_open` says whether any ticket of a kind may go. The kinds that have none are dropped from `kinds`.
  std::optional<Choice> choose(std::vector<const Kind*>& kinds, const std::function<bool(const Kind&)>& is_open,
                               const MayGo& may_go);
  // How many batches have been looked at so far.
  [[nodiscard]] std::size_t work() const { return work_; }

 private:
  struct Heads {
    std::vector<SortKey> rescued;
    std::vector<SortKey> starved;
    std::vector<SortKey> in_order;

    [[nodiscard]] std::size_t size() const { return rescued.size() + starved.size() + in_order.size(); }
  };

  void add_heads(const Kind& kind, const MayGo& may_go, Heads& heads);
  [[nodiscard]] Choice choose_in_order(const std::vector<SortKey>& heads) const;

  const Line& line_;
  const std::set<RunKey>& rescued_;
  Time now_;
  std::size_t work_ = 0;
};

bool has_starved(const Terms& terms, Time since, Time now);

// Puts runs that are sorted by their SortKey into the order in which each would get its first turn.
void share_turns(const Line& line, std::span<Number> runs);

}  // namespace gangway::line
