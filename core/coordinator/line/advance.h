// The order itself: which tickets go to Kueue now. It depends on nothing but its arguments, and its time grows with the
// kinds of ticket and with those that it sends, not with the length of the line.
//
// For each priority, from the highest:
//  1. Starved tickets go first. One that does not fit has room kept for it, if that can help.
//  2. Tickets that Kueue has already take their room, since it admits those first.
//  3. What room is left goes to the first in order that fit.
//  4. The first that does not fit stands by in Kueue's queue, so that Kueue can preempt, borrow, or find room that the
//     estimate has missed. If it could take the room of the others, that waits until Kueue has admitted them.
#pragma once

#include "core/coordinator/line/line.h"

namespace gangway::line {

struct Advance {
  // The runs that have a ticket to enqueue or to take back, or a seat to fill or to give back.
  std::set<RunKey> told;

  // A ticket that Kueue is expected to admit now.
  struct Start {
    Number run = 0;
    std::string ticket;
    Resources amounts;
  };
  std::vector<Start> starts;

  // Tickets of these kinds would fit, and wait for one that has starved.
  std::set<Kind> held_back;
  // How many batches were looked at.
  std::size_t work = 0;
};

// Marks in `line` the tickets that it sends or recalls, and who gets each vacant seat.
Advance advance(Line& line, const Room& room, Time now);

}  // namespace gangway::line
