// When starved tickets can be expected to fit, and what may start meanwhile without delaying them.
#pragma once

#include <vector>

#include "core/coordinator/line/line.h"

namespace gangway::line {

class Backfill {
 public:
  // `free` is the room at `priority`. What began after `starved` was let in on the terms of this class.
  Backfill(const Line& line, const Room& room, Resources free, int priority, Time starved, Time now);

  // Keeps room for a ticket, after those before it. `amounts` is what it would take once all has ended that will.
  void protect(const Batch& starved, const Resources& amounts);
  // For one that Kueue refuses though it seems to fit: nothing tells how much more must end first.
  void protect_blindly(const Batch& starved);

  // The part of `free` on which the batch's ticket can start now, and delay none.
  [[nodiscard]] Resources room_for(const Batch& batch, Resources free) const;
  void count_start(const Batch& batch, const Resources& amounts);
  // Whether it could delay one by starting at some later time.
  [[nodiscard]] bool competes(const Batch& batch) const;
  // For how many tickets room is kept in any of those resources.
  [[nodiscard]] std::ptrdiff_t count_protected(const Resources& resources) const;

 private:
  struct End {
    Time at;
    // Of two that end together, the older is counted on.
    Time since;
    Resources amounts;
  };
  // A starved ticket's expected start.
  struct Booking {
    Time at;
    Resources amounts;
    // What will be left then of each resource in `amounts`.
    Resources spare;
    bool is_wide = false;
  };

  void expect(End end);
  void book(const Batch& starved, const Resources& amounts);
  [[nodiscard]] Time latest_end(const Batch& batch) const;

  Time now_;
  // The last to end comes first.
  std::vector<End> ends_;
  // When the last ticket starts, and the room after that.
  Time at_;
  Resources free_;
  std::vector<Booking> bookings_;
};

}  // namespace gangway::line
