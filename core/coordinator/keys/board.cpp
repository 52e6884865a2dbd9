#include "core/coordinator/keys/board.h"

#include <algorithm>

#include "core/model/stored/notice.h"

namespace gangway::keys {
namespace {

std::string namespace_of_run(const RunId& run) { return run.substr(0, run.find('/')); }

bool lists(const Record& record, const RunId& run, const std::string& path) {
  return std::ranges::any_of(record.holders, [&](const Holder& each) { return each.run == run && each.path == path; });
}

// Far down the line nothing is written on a run, so a turn costs few plans however many wait.
bool is_news(const Standing& before, const Standing& after) {
  return before != after && (std::min(before.position, after.position) <= kExactPositions || before.loss != after.loss);
}

}  // namespace

std::set<RunId> Board::read(const KeyId& key, Lease lease) {
  KeyState& state = keys_[key];
  // Someone has deleted it. Its holders still run, so it is written again.
  if (lease.version.empty()) lease.record = state.lease.record;
  state.lease = std::move(lease);
  state.next.reset();
  namespaces_[namespace_of_key(key)].news.insert(key);
  for (const Holder& holder : state.lease.record.holders) {
    state.unheard.insert(holder.run);
    unheard_[holder.run].insert(key);
  }
  return state.unheard;
}

void Board::guess() {
  for (auto& [key, state] : keys_) {
    state.lease.record = {};
    for (const RunId& run : state.contenders) {
      const Report& report = reports_.at(run);
      for (const Contender& each : report.contenders) {
        if (each.place.key == key && each.under_way)
          state.lease.record.holders.push_back({run, report.submission.name, each.place.path, each.terms.limit});
      }
    }
    note_heard(namespace_of_key(key), Time::max());
    decide(key);
    state.lease.record = std::exchange(state.next, std::nullopt).value_or(Record());
    state.standings = std::move(state.next_standings);
  }
}

void Board::record(const RunId& run, Report report) {
  if (const auto awaited = unheard_.extract(run)) {
    for (const KeyId& key : awaited.mapped()) {
      if (const auto state = keys_.find(key); state != keys_.end()) state->second.unheard.erase(run);
      namespaces_[namespace_of_key(key)].news.insert(key);
    }
  }
  report.submission.run = run;
  if (const auto before = reports_.find(run); before != reports_.end()) {
    if (before->second == report) return;
    forget_places(run, before->second, report);
    index(run, before->second, false);
    reports_.erase(before);
  }
  if (report.contenders.empty() && !report.has_keys_ahead) return tidy(namespace_of_run(run));
  index(run, report, true);
  reports_.emplace(run, std::move(report));
}

// A run that comes back for a place starts afresh, and so is told whatever is decided next.
void Board::forget_places(const RunId& run, const Report& before, const Report& after) {
  std::set<Place> kept;
  for (const Contender& each : after.contenders) kept.insert(each.place);
  for (const Contender& each : before.contenders) {
    if (each.keeps_key() && kept.contains(each.place)) continue;
    KeyState& state = keys_.at(each.place.key);
    state.standings.erase({run, each.place.path});
    state.next_standings.erase({run, each.place.path});
  }
}

void Board::index(const RunId& run, const Report& report, bool present) {
  const std::string ns = namespace_of_run(run);
  Neighbourhood& around = namespaces_[ns];
  for (const Contender& each : report.contenders) {
    auto& contenders = keys_[each.place.key].contenders;
    if (present) contenders.insert(run);
    if (!present) contenders.erase(run);
    around.news.insert(each.place.key);
    if (each.place.path.empty()) around.horizon = std::max(around.horizon, report.submission.at);
  }
  if (report.has_keys_ahead) note_keys_ahead(ns, report.submission.at, present);
}

void Board::note_keys_ahead(const std::string& ns, Time submitted, bool present) {
  Neighbourhood& around = namespaces_[ns];
  if (present) {
    around.on_their_way.insert(submitted);
    return;
  }
  const auto entry = around.on_their_way.lower_bound(submitted);
  const bool was_oldest = entry == around.on_their_way.begin();
  around.on_their_way.erase(entry);
  for (auto key = keys_.lower_bound(ns + '.'); was_oldest && key != keys_.end() && key->first.starts_with(ns + '.');
       ++key) {
    if (key->second.contenders.empty()) around.news.insert(key->first);
  }
}

void Board::tidy(const std::string& ns) {
  const auto around = namespaces_.find(ns);
  if (around == namespaces_.end() || !around->second.news.empty() || !around->second.on_their_way.empty()) return;
  const auto key = keys_.lower_bound(ns + '.');
  if (key == keys_.end() || !key->first.starts_with(ns + '.')) namespaces_.erase(around);
}

Standing Board::standing_in(const KeyState& state, const Seat& seat) {
  const auto known = state.standings.find(seat);
  Standing standing = known != state.standings.end() ? known->second : Standing();
  standing.holds = lists(state.lease.record, seat.first, seat.second) &&
                   (!state.next || lists(*state.next, seat.first, seat.second));
  standing.trouble = state.trouble;
  return standing;
}

Standings Board::standings_of(const RunId& run) const {
  Standings standings;
  if (const auto report = reports_.find(run); report != reports_.end()) {
    for (const Contender& each : report->second.contenders) {
      Standing& standing = standings[each.place] = standing_in(keys_.at(each.place.key), {run, each.place.path});
      standing.holds &= each.keeps_key();
    }
  }
  const auto awaited = unheard_.find(run);
  if (awaited == unheard_.end()) return standings;
  for (const KeyId& key : awaited->second) {
    const auto state = keys_.find(key);
    if (state == keys_.end()) continue;
    for (const Holder& holder : state->second.lease.record.holders) {
      if (holder.run == run) standings[{key, holder.path}] = standing_in(state->second, {run, holder.path});
    }
  }
  return standings;
}

std::set<RunId> Board::runs() const {
  std::set<RunId> all;
  for (const auto& entry : reports_) all.insert(entry.first);
  return all;
}

bool Board::has_news(const std::string& ns) const {
  const auto around = namespaces_.find(ns);
  return around != namespaces_.end() && !around->second.news.empty();
}

std::set<KeyId> Board::take_news(const std::string& ns) { return std::exchange(namespaces_[ns].news, {}); }

std::vector<std::string> Board::namespaces() const {
  std::vector<std::string> all;
  all.reserve(namespaces_.size());
  for (const auto& entry : namespaces_) all.push_back(entry.first);
  return all;
}

Time Board::horizon(const std::string& ns) const {
  const auto around = namespaces_.find(ns);
  return around != namespaces_.end() ? around->second.horizon : Time();
}

bool Board::has_newcomers(const std::string& ns) const {
  const auto around = namespaces_.find(ns);
  return around != namespaces_.end() && around->second.horizon > around->second.heard_to;
}

// An older run may still get there, and must then learn that a newer one has.
bool Board::is_awaited(const KeyId& key, const Record& record) const {
  const auto around = namespaces_.find(namespace_of_key(key));
  if (!record.newest || is_of_run(key) || around == namespaces_.end() || around->second.on_their_way.empty())
    return false;
  return *around->second.on_their_way.begin() <= record.newest->at;
}

std::optional<Board::Change> Board::decide(const KeyId& key) {
  Neighbourhood& around = namespaces_[namespace_of_key(key)];
  KeyState& state = keys_[key];
  std::vector<Entry> entries;
  std::set<Seat> wanted;
  for (const RunId& run : state.contenders) {
    const Report& report = reports_.at(run);
    for (const Contender& each : report.contenders) {
      if (each.place.key != key) continue;
      if (each.keeps_key()) wanted.emplace(run, each.place.path);
      if (each.place.path.empty() && report.submission.at > around.heard_to) {
        around.news.insert(key);
      } else {
        entries.push_back({&report.submission, &each});
      }
    }
  }
  Record record = state.lease.record;
  std::erase_if(record.holders, [&](const Holder& holder) {
    return !state.unheard.contains(holder.run) && !wanted.contains({holder.run, holder.path});
  });
  Ruling ruling = rule(record, entries);
  state.next_standings.clear();
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const auto& [submission, contender] = entries[index];
    state.next_standings.emplace(Seat{submission->run, contender->place.path}, std::move(ruling.standings[index]));
  }
  const bool is_needed = !ruling.record.holders.empty() || (ruling.record.newest && !state.contenders.empty()) ||
                         is_awaited(key, ruling.record);
  state.next = is_needed ? std::move(ruling.record) : Record();
  const bool exists = !state.lease.version.empty();
  if (is_needed ? exists && state.next == state.lease.record : !exists) return std::nullopt;
  return Change{is_needed ? state.next : std::nullopt, entries.empty() ? "" : entries.front().contender->terms.text,
                state.lease.version};
}

std::set<RunId> Board::settle(const KeyId& key, std::optional<std::string> version) {
  KeyState& state = keys_.at(key);
  if (version) state.lease.version = std::move(*version);
  state.lease.record = std::exchange(state.next, std::nullopt).value_or(Record());
  std::set<RunId> told = std::exchange(state.trouble, "").empty() ? std::set<RunId>() : state.contenders;
  for (const auto& [seat, standing] : state.next_standings) {
    if (is_news(state.standings[seat], standing)) told.insert(seat.first);
  }
  state.standings = std::move(state.next_standings);
  if (state.contenders.empty() && state.lease.version.empty()) keys_.erase(key);
  tidy(namespace_of_key(key));
  return told;
}

std::set<RunId> Board::fail(const KeyId& key, const std::string& trouble) {
  KeyState& state = keys_[key];
  namespaces_[namespace_of_key(key)].news.insert(key);
  return std::exchange(state.trouble, trouble) == trouble ? std::set<RunId>() : state.contenders;
}

}  // namespace gangway::keys
