// The runs that wait while they hold something, as the leader keeps them, and the ways out of their circles.
//
// The line lets through whatever stalled quota waits for, so kept room closes no circle. Any other that lasts is
// opened by giving back what has not been used. If that cannot open it, its youngest run fails.
#pragma once

#include <functional>

#include "core/coordinator/circles/graph.h"

namespace gangway::circles {

class CircleTable {
 public:
  // Both must outlive it.
  CircleTable(const Queues& queues, const Usage& usage) : queues_(queues), usage_(usage) {}

  void record(const RunKey& run, Stall stall, bool is_under_way);
  // When advance() has something to do. nullopt if it has not.
  [[nodiscard]] std::optional<Instant> next_look() const;
  // `is_due` says that a run's report may be out of date. Returns the runs that must be planned again.
  std::set<RunKey> advance(Instant now, const std::function<bool(const RunKey&)>& is_due);

  [[nodiscard]] Findings findings_of(const RunKey& run) const;
  [[nodiscard]] const line::Standstill& standstill() const { return standstill_; }

 private:
  // A run, and the id of an Awaited.
  using WaitId = std::pair<RunKey, std::string>;

  // A circle that has been broken.
  struct Rescue {
    std::multimap<RunKey, WayOut> ways_out;
    // It is in force until one of these waits has ended, or else until that time.
    std::set<WaitId> waits;
    Instant until;
  };
  // What a run has done to break circles.
  struct Sacrifices {
    // What it has given back is forgotten once Stall::progress passes this.
    int progress = 0;
    std::map<std::string, int> given_back;
    int failures = 0;
  };

  [[nodiscard]] bool is_awaited(const WaitId& wait) const;
  void end_rescues(Instant now, std::set<RunKey>& wake);
  Sacrifices& sacrifices_of(const RunKey& run);
  // Empty while it is too early.
  std::multimap<RunKey, WayOut> find_ways_out(const Graph& graph, const Graph::Circle& circle, Duration lasted);

  const Queues& queues_;
  const Usage& usage_;
  std::map<RunKey, Stall> stalls_;
  std::map<RunKey, Sacrifices> sacrifices_;
  // Since when each wait has been in a circle.
  std::map<WaitId, Instant> circling_since_;
  std::vector<Rescue> rescues_;
  std::map<RunKey, std::map<std::string, std::string>> holders_;
  line::Standstill standstill_;
  bool has_news_ = false;
  Instant last_look_;
};

}  // namespace gangway::circles
