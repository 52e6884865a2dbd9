// Drives a line::LineTable for the loop: when its lines advance, and when forecasts are made.
#pragma once

#include <functional>
#include <set>

#include "core/cache/cache.h"
#include "core/coordinator/line/line_table.h"
#include "server/controller/environment.h"

namespace gangway::controller {

class LineKeeper {
 public:
  // Is told each run that must be planned again.
  using Notice = std::function<void(const RunKey&)>;
  LineKeeper(Environment& environment, const Cache& cache, Notice notice)
      : environment_(environment), cache_(cache), notice_(std::move(notice)), board_(cache.queues(), cache.usage()) {}

  line::LineTable& board() { return board_; }

  // Reports the ClusterQueue's annotations that are not valid.
  void check_terms(const std::string& cluster_queue);
  // `settled` says that no run is due to be planned. Only a new leader also waits while it `plans_large_runs`. Returns
  // when there is more to do.
  std::optional<Instant> work(bool settled, bool plans_large_runs);
  // A new leader's board lacks the runs that it has not planned yet, so it gives no turns for a while.
  void start_over();

 private:
  void advance(Instant now);
  void study(Instant now);

  Environment& environment_;
  const Cache& cache_;
  Notice notice_;
  line::LineTable board_;
  std::set<std::string> reported_;

  // The lines do not advance before the first, and do by the second even if runs are still due.
  Instant rest_until_;
  std::optional<Instant> overdue_;
  Instant next_tick_;
  Instant next_study_;
  int studying_ = 0;
  bool has_advanced_ = false;
};

}  // namespace gangway::controller
