// Which single steps can use seats, and which of them can use the same ones.
#pragma once

#include <span>

#include "core/planner/demand/demand.h"

namespace gangway::planner {

// A run's steps of one queue, priority and shape that wait and are not enqueued.
struct SeatKind {
  // A seat for any of them, as yet without a name.
  NewWorkload seat;
  // The oldest first.
  std::vector<const Ask*> asks;
};

// By line::Batch::seat_kind.
using SeatKinds = std::map<std::string, SeatKind>;

SeatKinds find_seat_kinds(const View& view, std::span<const Ask> asks);
std::string seat_kind_of(const Workload& seat);

// For a seat that is made at this pod's turn. Another step may have taken the last one that was.
std::string new_seat_name(const View& view, const Pod& pod);

}  // namespace gangway::planner
