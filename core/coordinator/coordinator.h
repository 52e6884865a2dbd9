// All that runs share: the lines of the queues, the concurrency keys, and the graph of waits. It does no I/O, and reads
// no clock.
//
// Its driver plans each run from view_of(), and hands the plan's report back. After any call that changes the
// Coordinator, the driver calls advance() and does what that returns. The loop, `gangway status` and both simulations
// are such drivers.
#pragma once

#include "core/coordinator/circles/circle_table.h"
#include "core/coordinator/key_machine.h"
#include "core/coordinator/line/line_table.h"

namespace gangway {

class Coordinator {
 public:
  // Both must outlive it.
  Coordinator(const Queues& queues, const Usage& usage) : lines_(queues, usage), circles_(queues, usage) {}

  // For a change of leader. Requests that are under way must not be answered, and every run must be expected anew.
  void start_over(Instant now);

  // The run is to be planned at `due`. One of the next three calls must follow.
  void expect(const RunKey& run, Instant due) { due_.expect(run, due); }
  void report(const RunKey& run, RunReport report, Time time);
  // The run cannot be planned for now, and its last report stands.
  void pass_over(const RunKey& run) { due_.pass_over(run); }
  // The driver's cache has nothing of the run.
  void note_missing(const RunKey& run, Time time, Instant now);

  // The ClusterQueue has changed, or its usage has.
  void note_usage(const std::string& cluster_queue) { lines_.note_usage(cluster_queue); }
  void answer(const CoordinatorRequest& request, CoordinatorAnswer answer, Instant now);
  Effects advance(Time time, Instant now);
  // In place of advance(), for a driver that may not read the Leases: the runs that are under way count as holders.
  void guess_holders();

  // `makers` are the runs that have started it.
  [[nodiscard]] SharedView view_of(const RunKey& run, std::span<const keys::Lender> makers = {}) const;
  [[nodiscard]] std::size_t keys_in_use() const { return keys_.keys_in_use(); }

  // The driver stores some of it, so that estimates survive a change of leader.
  line::History& history() { return lines_.history(); }

  // A forecast is slow, so the driver chooses when and where each job runs. publish() returns the runs to plan again.
  using ForecastJob = line::LineTable::ForecastJob;
  std::vector<ForecastJob> forecast_jobs(Time time) { return lines_.forecast_jobs(time); }
  std::vector<RunKey> publish(const ForecastJob& job) { return lines_.publish(job); }

 private:
  void advance_circles(Instant now, Effects& effects);
  void advance_lines(Time time, Instant now, Effects& effects);

  line::LineTable lines_;
  KeyMachine keys_;
  circles::CircleTable circles_;
  DueRuns due_;
  std::set<RunKey> wake_;
  std::uint64_t epoch_ = 0;

  std::optional<Barrier> lines_barrier_;
  // A new leader's lines lack the runs that it has not planned yet, so their first advance may wait until this.
  Instant first_advance_by_;
  Instant next_tick_;
};

}  // namespace gangway
