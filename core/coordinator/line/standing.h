// What a run's plan tells the lines that it stands in, and what they answer.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/coordinator/line/room.h"
#include "core/model/run/run_key.h"
#include "core/model/stored/notice.h"

namespace gangway::line {

struct Estimate {
  Duration usual{};
  Duration longest{};
  // Its last times differ too much to say when one that runs will end.
  bool is_erratic = false;
  bool operator==(const Estimate&) const = default;
};

// How long something takes.
struct Timing {
  // A name that the steps of one template share if they declare the same, in all runs that are made from it.
  std::string series;
  // The step's expected-duration, and the time after which it is stopped.
  std::optional<Duration> declared;
  std::optional<Duration> limit;
  // Filled in from those and from history.
  std::optional<Estimate> estimate;
};

// Kueue gives the same answer to all of one kind.
struct Kind {
  int priority = 0;
  // "<namespace>/<name>"
  std::string local_queue;
  // A gang or a reservation.
  bool wide = false;
  Need need;
  // Not empty if the answer depends on more, as on topology.
  std::string apart;
  auto operator<=>(const Kind&) const = default;
};

// What `step`, `oldest` and `shortest` order tickets by. Lower goes first.
struct Precedence {
  double work = 0;
  Time time;
  auto operator<=>(const Precedence&) const = default;
};

// A step, gang, slot or reservation that is ready to start.
struct Ticket {
  // It stays the same when a step's pod is made again, and so does `since`.
  std::string id;
  Time since;
  // For `keep-place`: the earlier time at which it counts as ready.
  std::optional<Time> kept_place;
  // It has run before, and was stopped.
  bool is_requeued = false;
  // The line's: what it got in exchange when a more urgent run took its turn.
  std::optional<Precedence> exchanged;

  [[nodiscard]] Time ready() const { return kept_place.value_or(since); }
};

// A run's tickets of one kind and template. A wide kind has a batch for each.
struct Batch {
  Kind kind;
  Timing timing;
  // A step that runs may be waiting for it, so no gang gains by holding it back.
  bool frees_quota = false;
  // The tickets that Kueue does not know of yet, the newest first.
  std::vector<Ticket> held;
  // When the queue last admitted a step of its template.
  Time served;
  // As Vacancy::seat_kind. Empty if its steps each need a Workload of their own.
  std::string seat_kind;
};

// A ticket that has had its turn, and has no quota yet.
struct Sent {
  enum class State : std::uint8_t { kOnItsWay, kEnqueued, kRefused };
  Ticket ticket;
  std::size_t batch = 0;
  State state = State::kOnItsWay;

  // The rest is the line's. `turn` orders those that were sent as Kueue does.
  std::uint64_t turn = 0;
  std::optional<Time> fits_since;
  bool recalled = false;
  // Kueue has refused it while the queue held nothing that would end. This is what the queue held then.
  std::optional<Resources> refused_beside;
  // The flavors that it must not get, since their room is kept.
  std::vector<std::string> avoid;
  // Other steps of its run that could take its seat after it have found no room.
  bool has_followers = false;
};

// A seat that is admitted and has no step. Its quota counts as free.
struct Vacancy {
  // "<namespace>/<name>"
  std::string id;
  // The steps of one run and kind can use each other's seats.
  std::string seat_kind;
  Resources amounts;
  // Kueue has just admitted it, so one of the run's steps starts on it whatever the line decides.
  bool is_unused = false;
  // The line's: the ticket that gets the seat, or empty if its quota goes back to Kueue. nullopt until that is decided.
  std::optional<std::string> taker;
};

struct Holding {
  std::string id;
  int priority = 0;
  Resources amounts;
  Time since;
  Timing timing;
  // Slots do not count towards a run's share.
  bool is_slot = false;
};

// A run in one ClusterQueue.
struct Standing {
  Time submitted;
  // As Run::submitter and Run::urgency.
  std::string submitter;
  int urgency = 0;
  std::vector<Batch> batches;
  std::vector<Sent> sent;
  std::vector<Holding> holdings;
  // When the queue last admitted something of it.
  Time served;
  // In seconds of the whole queue. nullopt if nothing is known of how long its steps take.
  std::optional<double> work_left;
  // What the run says now.
  std::optional<Notice> notice;
  std::string run_name;
  std::vector<Vacancy> vacancies;
};

// Steps of one template that have yet to start. Their requests have no flavors.
struct RemainingWork {
  Timing timing;
  Resources requests;
  int count = 0;
};

// A step, slot or reservation that is under way. History learns from its end.
struct Activity {
  std::string series;
  Time since;
};

// Empty for a run that has nothing to do with any line.
struct LineReport {
  // By ClusterQueue.
  std::map<std::string, Standing> standings;
  std::vector<RemainingWork> work;
  // By a UID. The activities that have ended well since the last report are those that have gone, and are not
  // `spoiled`.
  std::map<std::string, Activity> activities;
  std::set<std::string> spoiled;
  // The run is stopped or gone, which spoils all of its activities.
  bool cut_short = false;
};

struct Turns {
  // The tickets that are to be enqueued, and those that are to leave Kueue's queue again.
  std::set<std::string> go;
  std::set<std::string> back;
  // As Sent::avoid, by ticket.
  std::map<std::string, std::vector<std::string>> avoid;
  // To be written on the run.
  Notices notices;

  struct Seating {
    // As Sent::turn and Sent::has_followers, for the tickets that have a Batch::seat_kind and are not recalled.
    std::map<std::string, std::uint64_t> turns;
    std::set<std::string> followed;
    // As Vacancy::taker, by seat.
    std::map<std::string, std::string> takers;
  };
  // nullopt if no line knows the run, as after a change of leader.
  std::optional<Seating> seating;
};

}  // namespace gangway::line
