// What a run's plan says of the things that it holds while it waits, and what it is answered.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/coordinator/line/room.h"

namespace gangway::circles {

// Some of a thing that is counted: a lock, a key, a run's parallelism, or the end of a run.
struct Permits {
  std::string name;
  Amount count = 1;
  // How many there are. Only a wait knows that.
  Amount limit = 1;
  bool operator==(const Permits&) const = default;
};

struct QuotaNeed {
  std::string cluster_queue;
  int priority = 0;
  line::Need need;
  bool operator==(const QuotaNeed&) const = default;
};

// Such as whoever will resume the run, or make its queue.
struct Somebody {
  bool operator==(const Somebody&) const = default;
};

struct Awaited {
  // The id is unique in the run, and the title is for people.
  std::string id;
  std::string title;
  std::variant<Permits, QuotaNeed, Somebody> what;
  // Gated pods wait for it, and can be failed without ending the run.
  bool has_pods = false;
  bool operator==(const Awaited&) const = default;
};

// Something under which no step runs that would end by itself.
struct Held {
  std::string id;
  std::string title;
  std::variant<Permits, Admission> what;
  // The run keeps it until all these waits have ended, as indexes into Stall::awaited.
  std::vector<std::size_t> until;
  // Nothing would be lost by giving it back.
  bool can_give_back = false;
  // For quota, as line::Holding::id.
  std::string holding;
  bool operator==(const Held&) const = default;
};

// Empty unless the run waits while it holds something.
struct Stall {
  std::string run_name;
  Time submitted;
  // Grows whenever a step of the run starts.
  int progress = 0;
  std::vector<Held> held;
  std::vector<Awaited> awaited;
  bool operator==(const Stall&) const = default;
};

struct WayOut {
  enum class Kind : std::uint8_t {
    // The run gives back the Held of that id, and does not ask for it while this is in force.
    kGiveBack,
    // The run fails the pods that wait for the Awaited of that id.
    kFailPods,
    kStopRun,
  };
  Kind kind = Kind::kGiveBack;
  std::string id;
  // Names every run in the circle, with what it holds and awaits.
  std::string circle;
  bool operator==(const WayOut&) const = default;
};

struct Findings {
  std::vector<WayOut> ways_out;
  // By Permits::name, for what the run awaits: the name of a holder, if all holders wait themselves.
  std::map<std::string, std::string> holders;
};

}  // namespace gangway::circles
