// All the lines of a cluster, as the leader keeps them. It is filled from the runs' plans, so a new leader has it again
// once it has planned every run.
#pragma once

#include "core/coordinator/line/history.h"
#include "core/coordinator/line/notice_publisher.h"

namespace gangway::line {

class LineTable {
 public:
  // Both must outlive it.
  LineTable(const Queues& queues, const Usage& usage) : queues_(queues), usage_(usage) {}

  void record(const RunKey& run, LineReport report, Time now);
  void note_usage(const std::string& cluster_queue);
  // Time alone can starve a gang, so call this now and then.
  void note_time();
  void set_standstill(Standstill standstill);

  History& history() { return history_; }
  [[nodiscard]] bool has_news() const { return !changed_.empty(); }
  [[nodiscard]] bool has_tickets() const;
  // Advances the lines that have news. Returns the runs whose turns have changed.
  std::set<RunKey> advance(Time now);
  [[nodiscard]] Turns turns_of(const RunKey& run) const;

  // A copy of a line, to make a forecast from on any thread.
  struct ForecastJob {
    std::string cluster_queue;
    Line line;
    Room room;
    Time at;
    std::vector<Prospect> prospects;

    void run() { prospects = forecast(line, std::move(room), at); }
  };
  // Also ranks every run again by what history has learnt, so its time grows with the lines' length.
  std::vector<ForecastJob> forecast_jobs(Time now);
  // Returns the runs that have a new notice.
  std::vector<RunKey> publish(const ForecastJob& job);

 private:
  struct Queue {
    Line line;
    NoticePublisher publisher;
    // Since when Room::foreign_pending has been more than none.
    std::optional<Time> foreign_pending_since;
  };
  struct Known {
    std::vector<std::string> queues;
    std::vector<RemainingWork> work;
    std::map<std::string, Activity> activities;
  };

  void learn(const Known& before, const LineReport& report, Time now);
  void estimate(Standing& standing, std::span<const RemainingWork> work, const Terms& terms) const;
  // Null if there is no such ClusterQueue.
  [[nodiscard]] const ClusterQueue* find_queue(const std::string& name) const;
  [[nodiscard]] Room room_of(const std::string& name) const;

  const Queues& queues_;
  const Usage& usage_;
  std::map<std::string, Queue> lines_;
  std::unordered_map<RunKey, Known> runs_;
  std::set<std::string> changed_;
  Standstill standstill_;
  History history_;
  bool has_learnt_ = false;
  WriteAllowance allowance_;
};

}  // namespace gangway::line
