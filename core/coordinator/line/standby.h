// The tickets of one priority that wait in Kueue's queue without room.
//
// Kueue orders those by the age of their Workloads, and not as the line would. So there are as few as will do: one for
// each set of tickets that wait for the same thing.
#pragma once

#include "core/coordinator/line/line.h"

namespace gangway::line {

class Standby {
 public:
  // A ticket's run, and its index in Standing::sent.
  using SentId = std::pair<Number, std::size_t>;

  // `free` is the room that is left once all has started that fits.
  Standby(const Line& line, const Room& room, const Resources& free);

  void add(const Kind& kind, SentId ticket);
  [[nodiscard]] bool has_place_for(const Kind& kind) const;
  // The tickets that one of this kind would have to wait behind. None where they are too many to be taken back.
  [[nodiscard]] std::vector<SentId> ahead_of(const Kind& kind) const;
  void clear_way_for(const Kind& kind);

 private:
  // Tickets to which Kueue gives the same answer.
  struct Rivals {
    Kind alike;
    Resources lacking;
    std::vector<SentId> tickets;
    // What they leave of the queue's whole quota.
    Resources left;
  };

  [[nodiscard]] Kind likeness_of(const Kind& kind) const;
  // rivals_.size() if it has none.
  [[nodiscard]] std::size_t find(const Kind& kind) const;

  const Terms& terms_;
  const Room& room_;
  const Resources& free_;
  std::vector<Rivals> rivals_;
};

}  // namespace gangway::line
