#include "core/coordinator/line/hand_over.h"

#include <algorithm>
#include <utility>

namespace gangway::line {
namespace {

bool waits_for(const Rival& rival, const Resources& amounts) {
  const auto is_needed = [&](const auto& held) {
    return rival.resources.contains(std::string(split_flavored(held.first).second));
  };
  return rival.resources.empty() || std::ranges::any_of(amounts, is_needed);
}

// Kueue looks again at what it has refused only a second after quota comes free. So a queue that borrows keeps one
// seat's quota on its way through Kueue, where a lender's Workload finds it as it would step by step. Null if no seat
// has to go back for that.
const Vacancy* seat_for_lenders(const Line& line, const Room& room) {
  const auto is_scarce = [&](const auto& held) {
    const auto left = room.left_for_lenders.find(held.first);
    return left != room.left_for_lenders.end() && left->second < held.second;
  };
  const Vacancy* chosen = nullptr;
  for (const Number run : line.runs_with_vacancies()) {
    for (const Vacancy& vacancy : line[run].vacancies) {
      if (vacancy.is_unused || std::ranges::none_of(vacancy.amounts, is_scarce)) continue;
      const bool is_going_back = vacancy.taker && vacancy.taker->empty();
      if (is_going_back) return &vacancy;
      if (!vacancy.taker && chosen == nullptr) chosen = &vacancy;
    }
  }
  return chosen;
}

}  // namespace

void free_vacant_seats(const Line& line, const Usage& usage, Room& room) {
  for (const Number run : line.runs_with_vacancies()) {
    for (const Vacancy& vacancy : line[run].vacancies) {
      const Admission* admission = usage.of(vacancy.id);
      if (admission == nullptr) continue;
      add(room.free, admission->amounts);
      room.used = excess(room.used, admission->amounts);
      if (const auto lower = room.preemptible.find(admission->priority); lower != room.preemptible.end())
        lower->second = excess(lower->second, admission->amounts);
    }
  }
}

HandOver::HandOver(Line& line, const Room& room) : line_(line) {
  const Vacancy* for_lenders = seat_for_lenders(line, room);
  for (const Number run : line.runs_with_vacancies()) {
    for (const Vacancy& vacancy : line[run].vacancies) {
      const auto waits_for_it = [&](const Rival& rival) { return waits_for(rival, vacancy.amounts); };
      if (&vacancy == for_lenders || std::ranges::any_of(room.rivals, waits_for_it)) {
        takers_.emplace(&vacancy, "");
      } else {
        open_[{run, vacancy.seat_kind, vacancy.amounts}].emplace(vacancy.taker.value_or(""), &vacancy);
      }
    }
  }
}

bool HandOver::offer(Number run, const Sent& sent, const Resources& amounts) {
  if (open_.empty()) return false;
  auto& seats = open_[{run, line_[run].batches[sent.batch].seat_kind, amounts}];
  if (seats.empty()) return false;
  // A ticket keeps the seat that it was given, since its pod may be being paid for at this moment.
  const auto own = seats.find(sent.ticket.id);
  takers_.emplace(seats.extract(own != seats.end() ? own : seats.begin()).mapped(), sent.ticket.id);
  return true;
}

void HandOver::finish(Resources spare, std::set<RunKey>& told) {
  for (const Number run : line_.runs_with_vacancies()) {
    for (Vacancy& vacancy : line_.vacancies_of(run)) {
      const bool is_spare = !takers_.contains(&vacancy) && fits(vacancy.amounts, spare);
      if (is_spare) take(spare, vacancy.amounts);
      const auto taker = is_spare ? std::nullopt : std::optional(takers_[&vacancy]);
      if (std::exchange(vacancy.taker, taker) != taker) told.insert(line_.id_of(run));
    }
  }
  for (const Number run : line_.senders()) mark_followers(run);
}

void HandOver::mark_followers(Number run) {
  const std::vector<Batch>& batches = line_[run].batches;
  std::set<std::string_view> kinds_left_waiting;
  for (const Batch& batch : batches) {
    if (!batch.held.empty() && !batch.seat_kind.empty()) kinds_left_waiting.insert(batch.seat_kind);
  }
  for (Sent& sent : line_.sent_by(run)) sent.has_followers = kinds_left_waiting.contains(batches[sent.batch].seat_kind);
}

}  // namespace gangway::line
