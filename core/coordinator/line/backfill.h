// When starved gangs can be expected to fit, and what may start meanwhile without delaying them.
#pragma once

#include <vector>

#include "core/coordinator/line/line.h"

namespace gangway::line {

class Backfill {
 public:
  // `free` is the room at `priority`. What began after `starved` was let in on the terms of this class.
  Backfill(const Line& line, const Room& room, Resources free, int priority, Time starved, Time now);

  // Keeps room for a gang, after those before it.
  void protect(const Batch& gang);
  // For a gang that Kueue refuses though it seems to fit: nothing tells how much more must end first.
  void protect_blindly(const Batch& gang);

  // Whether the batch's ticket can start now on `amounts` and delay none.
  [[nodiscard]] bool allows(const Batch& batch, const Resources& amounts) const;
  // As allows(), and if so the amounts count as taken.
  bool admit(const Batch& batch, const Resources& amounts);
  // Whether it could take something that a protected gang needs.
  [[nodiscard]] bool competes(const Batch& batch) const;

 private:
  struct End {
    Time at;
    // Of two that end together, the older is counted on.
    Time since;
    Resources amounts;
  };
  // A gang's expected start, and the room that will be left then.
  struct Slot {
    Time at;
    Resources spare;
  };

  void expect(End end);
  [[nodiscard]] Time latest_end(const Batch& batch) const;

  Time now_;
  // The last to end comes first.
  std::vector<End> ends_;
  // When the last gang starts, and the room after that.
  Time at_;
  Resources free_;
  std::vector<Slot> slots_;
  Resources needed_;
};

}  // namespace gangway::line
