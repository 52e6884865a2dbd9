#include "core/coordinator/keys/key_table.h"

#include <algorithm>

#include "core/model/stored/notice.h"

namespace gangway::keys {
namespace {

bool lists(const LeaseRecord& record, const RunKey& run, const std::string& path) {
  return std::ranges::any_of(record.holders, [&](const Holder& each) { return each.run == run && each.path == path; });
}

// Far down the line nothing is written on a run, so a turn costs few plans however many wait.
bool is_news(const KeyStatus& before, const KeyStatus& after) {
  return before != after && (std::min(before.position, after.position) <= kExactPositions || before.loss != after.loss);
}

}  // namespace

std::set<RunKey> KeyTable::read(const KeyId& key, Lease lease) {
  KeyState& state = keys_[key];
  // Someone has deleted it. Its holders still run, so it is written again.
  if (lease.version.empty()) lease.record = state.lease.record;
  state.lease = std::move(lease);
  state.next.reset();
  namespaces_[namespace_of_key(key)].news.insert(key);
  for (const Holder& holder : state.lease.record.holders) {
    state.unreported.insert(holder.run);
    unreported_[holder.run].insert(key);
  }
  return state.unreported;
}

void KeyTable::guess() {
  for (auto& [key, state] : keys_) {
    state.lease.record = {};
    for (const RunKey& run : state.contenders) {
      const KeyReport& report = reports_.at(run);
      for (const Contender& each : report.contenders) {
        if (each.place.key == key && each.under_way)
          state.lease.record.holders.push_back({run, report.submission.name, each.place.path, each.terms.limit});
      }
    }
    note_reported(namespace_of_key(key), Time::max());
    decide(key);
    state.lease.record = std::exchange(state.next, std::nullopt).value_or(LeaseRecord());
    state.statuses = std::move(state.next_statuses);
  }
}

void KeyTable::record(const RunKey& run, KeyReport report) {
  if (const auto awaited = unreported_.extract(run)) {
    for (const KeyId& key : awaited.mapped()) {
      if (const auto state = keys_.find(key); state != keys_.end()) state->second.unreported.erase(run);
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
  if (report.contenders.empty() && !report.has_keys_ahead) return tidy(namespace_of(run));
  index(run, report, true);
  reports_.emplace(run, std::move(report));
}

// A run that comes back for a place starts afresh, and so is told whatever is decided next.
void KeyTable::forget_places(const RunKey& run, const KeyReport& before, const KeyReport& after) {
  std::set<Place> kept;
  for (const Contender& each : after.contenders) kept.insert(each.place);
  for (const Contender& each : before.contenders) {
    if (each.keeps_key() && kept.contains(each.place)) continue;
    KeyState& state = keys_.at(each.place.key);
    state.statuses.erase({run, each.place.path});
    state.next_statuses.erase({run, each.place.path});
  }
}

void KeyTable::index(const RunKey& run, const KeyReport& report, bool present) {
  const std::string ns = namespace_of(run);
  NamespaceState& in_namespace = namespaces_[ns];
  for (const Contender& each : report.contenders) {
    auto& contenders = keys_[each.place.key].contenders;
    if (present) contenders.insert(run);
    if (!present) contenders.erase(run);
    in_namespace.news.insert(each.place.key);
    if (each.place.path.empty()) in_namespace.horizon = std::max(in_namespace.horizon, report.submission.at);
  }
  if (report.has_keys_ahead) note_keys_ahead(ns, report.submission.as_first_submitted().at, present);
}

void KeyTable::note_keys_ahead(const std::string& ns, Time submitted, bool present) {
  NamespaceState& in_namespace = namespaces_[ns];
  if (present) {
    in_namespace.on_their_way.insert(submitted);
    return;
  }
  const auto entry = in_namespace.on_their_way.lower_bound(submitted);
  const bool was_oldest = entry == in_namespace.on_their_way.begin();
  in_namespace.on_their_way.erase(entry);
  for (auto key = keys_.lower_bound(ns + '.'); was_oldest && key != keys_.end() && key->first.starts_with(ns + '.');
       ++key) {
    if (key->second.lease.record.holders.empty()) in_namespace.news.insert(key->first);
  }
}

void KeyTable::tidy(const std::string& ns) {
  const auto in_namespace = namespaces_.find(ns);
  if (in_namespace == namespaces_.end() || !in_namespace->second.news.empty() ||
      !in_namespace->second.on_their_way.empty())
    return;
  const auto key = keys_.lower_bound(ns + '.');
  if (key == keys_.end() || !key->first.starts_with(ns + '.')) namespaces_.erase(in_namespace);
}

KeyStatus KeyTable::status_in(const KeyState& state, const ContenderId& id) {
  const auto known = state.statuses.find(id);
  KeyStatus status = known != state.statuses.end() ? known->second : KeyStatus();
  status.holds =
      lists(state.lease.record, id.first, id.second) && (!state.next || lists(*state.next, id.first, id.second));
  status.trouble = state.trouble;
  return status;
}

KeyStatuses KeyTable::statuses_of(const RunKey& run) const {
  KeyStatuses statuses;
  if (const auto report = reports_.find(run); report != reports_.end()) {
    for (const Contender& each : report->second.contenders) {
      KeyStatus& status = statuses[each.place] = status_in(keys_.at(each.place.key), {run, each.place.path});
      status.holds &= each.keeps_key();
    }
  }
  const auto awaited = unreported_.find(run);
  if (awaited == unreported_.end()) return statuses;
  for (const KeyId& key : awaited->second) {
    const auto state = keys_.find(key);
    if (state == keys_.end()) continue;
    for (const Holder& holder : state->second.lease.record.holders) {
      if (holder.run == run) statuses[{key, holder.path}] = status_in(state->second, {run, holder.path});
    }
  }
  return statuses;
}

std::optional<std::string> KeyTable::name_of_holder(const RunKey& run) const {
  for (const auto& [place, status] : statuses_of(run)) {
    if (status.holds) return std::ranges::find(keys_.at(place.key).lease.record.holders, run, &Holder::run)->name;
  }
  return std::nullopt;
}

std::optional<MissingKey> KeyTable::missing_key_of(std::span<const Lender> makers) const {
  for (const Lender& maker : makers) {
    const auto report = reports_.find(maker.run);
    if (report == reports_.end()) continue;
    for (const Contender& each : report->second.contenders) {
      // Of a step that is not known, only its run's key is certain to be around it.
      if (each.state == Contender::State::kEnded || !is_within(maker.step.value_or(""), each.place.path)) continue;
      const KeyStatus status = status_in(keys_.at(each.place.key), {maker.run, each.place.path});
      if (!status.holds || !each.keeps_key()) return MissingKey{each.place.key, each.terms, status};
    }
  }
  return std::nullopt;
}

std::set<RunKey> KeyTable::runs() const {
  std::set<RunKey> all;
  for (const auto& entry : reports_) all.insert(entry.first);
  return all;
}

bool KeyTable::has_news(const std::string& ns) const {
  const auto in_namespace = namespaces_.find(ns);
  return in_namespace != namespaces_.end() && !in_namespace->second.news.empty();
}

std::set<KeyId> KeyTable::take_news(const std::string& ns) { return std::exchange(namespaces_[ns].news, {}); }

Time KeyTable::horizon(const std::string& ns) const {
  const auto in_namespace = namespaces_.find(ns);
  return in_namespace != namespaces_.end() ? in_namespace->second.horizon : Time();
}

bool KeyTable::has_newcomers(const std::string& ns) const {
  const auto in_namespace = namespaces_.find(ns);
  return in_namespace != namespaces_.end() && in_namespace->second.horizon > in_namespace->second.reported_to;
}

// An older run may still get there, and must then learn that a newer one has.
bool KeyTable::is_awaited(const KeyId& key, const LeaseRecord& record) const {
  const auto in_namespace = namespaces_.find(namespace_of_key(key));
  if (!record.newest || is_of_run(key) || in_namespace == namespaces_.end() ||
      in_namespace->second.on_their_way.empty())
    return false;
  return *in_namespace->second.on_their_way.begin() <= record.newest->at;
}

std::optional<KeyTable::Change> KeyTable::decide(const KeyId& key) {
  NamespaceState& in_namespace = namespaces_[namespace_of_key(key)];
  KeyState& state = keys_[key];
  std::vector<Candidate> entries;
  std::set<ContenderId> wanted;
  for (const RunKey& run : state.contenders) {
    const KeyReport& report = reports_.at(run);
    for (const Contender& each : report.contenders) {
      if (each.place.key != key) continue;
      if (each.keeps_key()) wanted.emplace(run, each.place.path);
      if (each.place.path.empty() && report.submission.at > in_namespace.reported_to) {
        in_namespace.news.insert(key);
      } else {
        entries.push_back({&report.submission, &each});
      }
    }
  }
  LeaseRecord record = state.lease.record;
  std::erase_if(record.holders, [&](const Holder& holder) {
    return !state.unreported.contains(holder.run) && !wanted.contains({holder.run, holder.path});
  });
  Ruling ruling = rule(record, entries);
  state.next_statuses.clear();
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const auto& [submission, contender] = entries[index];
    state.next_statuses.emplace(ContenderId{submission->run, contender->place.path}, std::move(ruling.statuses[index]));
  }
  // A run that has ended needs the Lease only until it has noted its loss.
  const bool has_users =
      entries.size() < state.contenders.size() || std::ranges::any_of(entries, [&](const Candidate& each) {
        return each.contender->state != Contender::State::kEnded || each.submission->was_before(ruling.record.newest);
      });
  const bool is_needed =
      !ruling.record.holders.empty() || (ruling.record.newest && has_users) || is_awaited(key, ruling.record);
  if (is_needed || has_users) {
    in_use_.insert(key);
  } else {
    in_use_.erase(key);
  }
  state.next = is_needed ? std::move(ruling.record) : LeaseRecord();
  const bool exists = !state.lease.version.empty();
  if (is_needed ? exists && state.next == state.lease.record : !exists) return std::nullopt;
  return Change{is_needed ? state.next : std::nullopt, entries.empty() ? "" : entries.front().contender->terms.text,
                state.lease.version};
}

std::set<RunKey> KeyTable::settle(const KeyId& key, std::optional<std::string> version) {
  KeyState& state = keys_.at(key);
  if (version) state.lease.version = std::move(*version);
  state.lease.record = std::exchange(state.next, std::nullopt).value_or(LeaseRecord());
  std::set<RunKey> told = std::exchange(state.trouble, "").empty() ? std::set<RunKey>() : state.contenders;
  for (const auto& [id, status] : state.next_statuses) {
    if (is_news(state.statuses[id], status)) told.insert(id.first);
  }
  state.statuses = std::move(state.next_statuses);
  if (state.contenders.empty() && state.lease.version.empty()) keys_.erase(key);
  tidy(namespace_of_key(key));
  return told;
}

std::set<RunKey> KeyTable::fail(const KeyId& key, const std::string& trouble) {
  KeyState& state = keys_[key];
  namespaces_[namespace_of_key(key)].news.insert(key);
  return std::exchange(state.trouble, trouble) == trouble ? std::set<RunKey>() : state.contenders;
}

}  // namespace gangway::keys
