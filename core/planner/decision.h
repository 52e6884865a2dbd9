// What a stage returns. Decisions are added together, and only the last stage reads the sum.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/planner/actions.h"
#include "core/planner/view.h"
#include "core/waits/wait.h"

namespace gangway::planner {

// Changes to the run's ledger. What is not set stays as it is.
struct LedgerEdit {
  // The part that the pause stage keeps. It is replaced whole.
  struct PauseState {
    std::optional<Pause> pause;
    std::map<std::string, Time> clocks;
    std::set<std::string> noted;
  };
  std::optional<PauseState> pause_state;
  std::map<ClaimId, GangRecord> gangs;
  // The name of each PodGroup to remember, and of its scheduler. nullopt removes the entry.
  std::map<std::string, std::optional<std::string>> scheduler_groups;
  // The same for Ledger::services.
  std::map<std::string, std::optional<std::string>> services;
  std::map<std::string, FlavorRecords> flavors;
  // To be added.
  std::vector<PastAttempt> attempts;
  // By requeue_key.
  std::map<std::string, Requeues> requeues;
  std::optional<Time> woken;
  std::optional<KeyRecord> keys;
  // It ends unless it is set.
  std::optional<RightOfWay> right_of_way;
};

// A step, gang, slot or reservation that waits in a ClusterQueue's line.
struct InLine {
  std::string id;
  const Claim* claim = nullptr;
  // The LocalQueue.
  std::string queue;
  std::vector<PodSet> sets;
  int priority = 0;
  Time since;
  bool is_requeued = false;
  bool wide = false;
  bool enqueued = false;
  // Null until it has one.
  const Workload* workload = nullptr;
  // As line::Batch::seat_kind.
  std::string seat_kind;
};

struct Decision {
  std::vector<Action> actions;
  std::vector<Wait> waits;
  LedgerEdit ledger;
  std::vector<InLine> in_line;
  // By LocalQueue: the seats for which the line is to find a step.
  std::multimap<std::string, line::Vacancy> vacancies;
  // Whether to hold the run by its engine's own switch. If unset, the switch is not changed.
  std::optional<bool> held;
  // A concurrency key, a circle or a time limit ends the run.
  std::optional<ExitHandlers> stop;
  // When to plan again if nothing changes.
  std::optional<Time> wake;

  // Where both edit the same entry of the ledger, the earlier wins. For `held` and the pause, the later does.
  Decision& operator+=(Decision later);
  Decision& operator+=(Action action);
  Decision& operator+=(Wait wait);
  void wake_at(Time time);
};

template <class Object>
action::Target target(const Object& object) {
  return {object.name, object.uid, object.version};
}

action::Remove recreate(const Pod& pod);
// Ends a live pod. One that is still gated needs no message, since it loses nothing by being recreated.
Action stop(const Pod& pod, const Stop& why);
// Fails the steps of those pods that wait, because they can never start.
Decision refuse(std::span<const Step> steps, std::string_view why);
// `message` with the name of the run in place of the UID by which Kueue names a preemptor.
std::string naming_preemptor(const Snapshot& snapshot, std::string message);
// The preemptor that `message` names, as PastAttempt::preemptor. Empty unless it is a run of the same namespace.
std::string neighbouring_preemptor(const Snapshot& snapshot, std::string_view message);
// With a `key`, the Event is stored once however often it is asked for.
Action eviction_event(std::string_view subject, const Eviction& eviction, std::string key);
// The one that gives the reason already, or else the last, which will wait the longest. Null if there is none.
const Pod* speaker_of(const Pods& pods);

// `pods` are the claim's gated pods that wait for this.
Wait wait_of(const View& view, const Claim& claim, Why why, const Pods& pods);

}  // namespace gangway::planner
