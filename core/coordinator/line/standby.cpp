#include "core/coordinator/line/standby.h"

#include <algorithm>

namespace gangway::line {

Standby::Standby(const Line& line, const Room& room, const Resources& free)
    : terms_(line.terms()), room_(room), free_(free) {}

Kind Standby::likeness_of(const Kind& kind) const {
  if (room_.may_get_more) return kind;
  return {.local_queue = terms_.shares_by_local_queue ? kind.local_queue : ""};
}

std::size_t Standby::find(const Kind& kind) const {
  const Kind alike = likeness_of(kind);
  const Resources lacking = kind.need.lacking(free_);
  const auto found = std::ranges::find_if(rivals_, [&](const Rivals& each) {
    return each.alike == alike && (overlap(each.lacking, lacking) || each.lacking == lacking);
  });
  return static_cast<std::size_t>(found - rivals_.begin());
}

void Standby::add(const Kind& kind, SentId ticket) {
  const std::size_t index = find(kind);
  if (index == rivals_.size()) rivals_.push_back({likeness_of(kind), kind.need.lacking(free_), {}, terms_.nominal});
  Rivals& rivals = rivals_[index];
  rivals.tickets.push_back(ticket);
  take(rivals.left, kind.need.fit(rivals.left).value_or(kind.need.reach()));
}

// Where others would take whatever comes free, enough stand by to fill the quota. A ticket that were sent only then
// could also pass them, since Kueue judges a new Workload before it looks again at those that it has refused. And with
// one for each Workload of theirs, neither side can starve the other.
bool Standby::has_place_for(const Kind& kind) const {
  const std::size_t index = find(kind);
  if (index == rivals_.size()) return true;
  if (!room_.contested && room_.foreign_pending == 0) return false;
  return kind.need.fit(rivals_[index].left) || std::ssize(rivals_[index].tickets) < room_.foreign_pending;
}

std::vector<Standby::SentId> Standby::ahead_of(const Kind& kind) const {
  constexpr std::size_t kMostTakenBack = 8;
  const std::size_t index = find(kind);
  const bool are_few = index < rivals_.size() && rivals_[index].tickets.size() <= kMostTakenBack;
  return are_few ? rivals_[index].tickets : std::vector<SentId>();
}

void Standby::clear_way_for(const Kind& kind) {
  if (const std::size_t index = find(kind); index < rivals_.size())
    rivals_.erase(rivals_.begin() + static_cast<std::ptrdiff_t>(index));
}

}  // namespace gangway::line
