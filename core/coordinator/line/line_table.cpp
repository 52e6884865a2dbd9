#include "core/coordinator/line/line_table.h"

#include <algorithm>

#include "core/coordinator/line/advance.h"
#include "core/coordinator/line/hand_over.h"

namespace gangway::line {
namespace {

bool is_shut(const ClusterQueue& queue) { return queue.stopped || !queue.inactive.empty(); }

bool has_something_to_decide(const Line& line) { return line.has_tickets() || !line.runs_with_vacancies().empty(); }

// Kueue orders Workloads by the second in which they were made. So the tickets that stand by because others' Workloads
// wait would tie with those, if they were sent at once.
void overlook_newcomers(Room& room, std::optional<Time>& pending_since, Time now) {
  pending_since = room.foreign_pending > 0 ? std::optional(pending_since.value_or(now)) : std::nullopt;
  if (pending_since && now < *pending_since + std::chrono::seconds(1)) room.foreign_pending = 0;
}

void add_seating(const Standing& standing, Turns::Seating& seating) {
  for (const Sent& sent : standing.sent) {
    if (sent.recalled || standing.batches[sent.batch].seat_kind.empty()) continue;
    seating.turns.emplace(sent.ticket.id, sent.turn);
    if (sent.has_followers) seating.followed.insert(sent.ticket.id);
  }
  for (const Vacancy& vacancy : standing.vacancies) {
    if (vacancy.taker) seating.takers.emplace(vacancy.id, *vacancy.taker);
  }
}

}  // namespace

const ClusterQueue* LineTable::find_queue(const std::string& name) const {
  const auto found = queues_.cluster.find(name);
  return found != queues_.cluster.end() ? &found->second : nullptr;
}

Room LineTable::room_of(const std::string& name) const {
  Room room = room_in(queues_, usage_, name);
  room.standstill = standstill_;
  const Line& line = lines_.at(name).line;
  free_vacant_seats(line, usage_, room);
  if (!line.runs_with_vacancies().empty()) room.rivals = rivals_of(queues_, usage_, name);
  return room;
}

void LineTable::set_standstill(Standstill standstill) {
  if (standstill == standstill_) return;
  standstill_ = std::move(standstill);
  note_time();
}

void LineTable::learn(const Known& before, const LineReport& report, Time now) {
  if (report.cut_short) return;
  for (const auto& [id, activity] : before.activities) {
    if (report.activities.contains(id) || report.spoiled.contains(id)) continue;
    history_.learn(activity.series, now - activity.since);
    has_learnt_ = true;
  }
}

void LineTable::estimate(Standing& standing, std::span<const RemainingWork> work, const Terms& terms) const {
  for (Batch& batch : standing.batches) batch.timing.estimate = history_.estimate(batch.timing);
  for (Holding& holding : standing.holdings) holding.timing.estimate = history_.estimate(holding.timing);
  standing.work_left = history_.work_left(work, terms.whole);
}

void LineTable::record(const RunKey& run, LineReport report, Time now) {
  if (const auto before = runs_.extract(run)) {
    learn(before.mapped(), report, now);
    for (const std::string& name : before.mapped().queues) {
      const auto queue = lines_.find(name);
      if (queue == lines_.end() || report.standings.contains(name)) continue;
      queue->second.line.erase(run);
      queue->second.publisher.observe(run, nullptr);
      changed_.insert(name);
    }
  }
  Known known{.work = std::move(report.work), .activities = std::move(report.activities)};
  for (auto& [name, standing] : report.standings) {
    const ClusterQueue* quota = find_queue(name);
    if (quota == nullptr) continue;
    if (!lines_.contains(name))
      lines_.emplace(name, Queue{Line(terms_of(*quota)), NoticePublisher(history_.calibration_of(name))});
    Queue& queue = lines_.at(name);
    estimate(standing, known.work, queue.line.terms());
    queue.line.put(run, std::move(standing));
    queue.publisher.observe(run, queue.line.find(run));
    known.queues.push_back(name);
    changed_.insert(name);
  }
  if (!known.queues.empty() || !known.activities.empty()) runs_.emplace(run, std::move(known));
}

void LineTable::note_usage(const std::string& cluster_queue) {
  if (lines_.contains(cluster_queue)) changed_.insert(cluster_queue);
  const auto quota = queues_.cluster.find(cluster_queue);
  if (quota == queues_.cluster.end() || quota->second.cohort.empty()) return;
  const auto root = queues_.root_of(quota->second.cohort);
  for (const auto& [name, queue] : lines_) {
    const ClusterQueue* other = has_something_to_decide(queue.line) ? find_queue(name) : nullptr;
    if (other != nullptr && queues_.root_of(other->cohort) == root) changed_.insert(name);
  }
}

void LineTable::note_time() {
  for (const auto& [name, queue] : lines_) changed_.insert(name);
}

bool LineTable::has_tickets() const {
  return std::ranges::any_of(lines_, [](const auto& entry) { return entry.second.line.has_tickets(); });
}

std::set<RunKey> LineTable::advance(Time now) {
  std::set<RunKey> told;
  for (const std::string& name : std::exchange(changed_, {})) {
    const ClusterQueue* quota = find_queue(name);
    if (quota == nullptr && lines_.erase(name) > 0) history_.forget_queue(name);
    const auto queue = lines_.find(name);
    if (queue == lines_.end() || !has_something_to_decide(queue->second.line)) continue;
    queue->second.line.set_terms(terms_of(*quota));
    if (is_shut(*quota)) continue;
    Room room = room_of(name);
    overlook_newcomers(room, queue->second.foreign_pending_since, now);
    told.merge(line::advance(queue->second.line, room, now).told);
  }
  return told;
}

Turns LineTable::turns_of(const RunKey& run) const {
  Turns turns;
  const auto known = runs_.find(run);
  if (known == runs_.end()) return turns;
  for (const std::string& name : known->second.queues) {
    const auto queue = lines_.find(name);
    const Standing* standing = queue != lines_.end() ? queue->second.line.find(run) : nullptr;
    if (standing == nullptr) continue;
    add_seating(*standing, turns.seating ? *turns.seating : turns.seating.emplace());
    for (const Sent& sent : standing->sent) {
      if (sent.recalled) turns.back.insert(sent.ticket.id);
      if (sent.recalled || sent.state != Sent::State::kOnItsWay) continue;
      turns.go.insert(sent.ticket.id);
      if (!sent.avoid.empty()) turns.avoid.emplace(sent.ticket.id, sent.avoid);
    }
    if (const Notice* notice = queue->second.publisher.notice_of(run)) turns.notices.emplace(name, *notice);
  }
  return turns;
}

std::vector<LineTable::ForecastJob> LineTable::forecast_jobs(Time now) {
  std::vector<ForecastJob> all;
  const bool has_learnt = std::exchange(has_learnt_, false);
  for (auto& entry : lines_) {
    Line& line = entry.second.line;
    for (const Number run : has_learnt ? line.runs() : std::vector<Number>())
      line.change(run, [&](Standing& standing) { estimate(standing, runs_.at(line.id_of(run)).work, line.terms()); });
    const ClusterQueue* quota = find_queue(entry.first);
    if (!line.has_tickets() || quota == nullptr) continue;
    // With no room that will ever come free, a forecast has positions and no ranges.
    Room room = room_of(entry.first);
    for (auto& [resource, free] : room.free) free = is_shut(*quota) ? -kMostAmount : free;
    all.push_back({entry.first, line, std::move(room), now});
  }
  return all;
}

std::vector<RunKey> LineTable::publish(const ForecastJob& job) {
  const auto queue = lines_.find(job.cluster_queue);
  if (queue == lines_.end()) return {};
  return queue->second.publisher.publish(queue->second.line, job.prospects, job.at, allowance_);
}

}  // namespace gangway::line
