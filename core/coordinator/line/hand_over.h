// What becomes of vacant seats in one pass of the line.
//
// The line gives its turns as if their quota were free. A ticket that is to start on just that quota, and is of the
// same run and kind, gets the seat. A seat goes back to Kueue if a rival or a ticket needs its quota, or if a lender
// would find no other. Otherwise nothing is decided, and its run may keep it for a moment.
#pragma once

#include "core/coordinator/line/line.h"

namespace gangway::line {

// Counts the quota of the line's vacant seats as free, while `usage` still has them.
void free_vacant_seats(const Line& line, const Usage& usage, Room& room);

class HandOver {
 public:
  HandOver(Line& line, const Room& room);

  // Returns whether the ticket, which is about to start on `amounts`, gets a seat.
  bool offer(Number run, const Sent& sent, const Resources& amounts);
  // Marks the outcome in the line, and adds the runs for which it is news to `told`. No ticket needs `spare`.
  void finish(Resources spare, std::set<RunKey>& told);

 private:
  void mark_followers(Number run);

  Line& line_;
  // The seats that are still to be had: by run, kind and quota, and then by the ticket that the last pass gave them to.
  std::map<std::tuple<Number, std::string, Resources>, std::multimap<std::string, const Vacancy*>> open_;
  std::map<const Vacancy*, std::string> takers_;
};

}  // namespace gangway::line
