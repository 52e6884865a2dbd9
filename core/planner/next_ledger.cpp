#include "core/planner/next_ledger.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/json_patch.h"

namespace gangway::planner {
namespace {

// Above this many, the records of gangs that have no pod under way are dropped. Such a gang, if it returns, merely
// takes more rounds to find a name that is free.
constexpr std::size_t kRecordsToKeep = 64;
// No less than a time takes, with its quotes and a separator.
constexpr std::size_t kTimeBytes = 30;

std::size_t record_size(const std::string& gang, const GangRecord& record) {
  std::size_t size = stored_size(gang) + stored_size(record.group) + sizeof(R"({"group":"round":1234567890})");
  if (!record.stopping.empty())
    size += stored_size(record.stopping) + stored_size(stored_message(record.stop)) +
            stored_size(cause_name(record.stop.cause)) + sizeof(R"("stopping":"why":"cause":"again":false,)");
  if (record.not_before) size += kTimeBytes + sizeof(R"("notBefore":"falseStarts":1234567890,)");
  if (record.selection)
    size += record.selection->members.size() * sizeof("99999") +
            sizeof(R"("selection":{"members":[],"round":1234567890},)");
  return size;
}

void drop_ended_gangs(const View& view, std::map<std::string, GangRecord>& gangs, bool is_tight) {
  std::set<std::string_view> active;
  for (const Claim& claim : view.claims) {
    if (std::ranges::any_of(steps_of(claim),
                            [](const Step& step) { return !step.pod->ended() || step.pod->terminating; }))
      active.insert(claim.id);
  }
  std::erase_if(gangs, [&](const auto& gang) {
    // Between two rounds a gang has no pods at all, and these are what it could not find out again.
    const bool is_worth_keeping = gang.second.selection || gang.second.false_starts > 0;
    return !active.contains(gang.first) && (is_tight || !is_worth_keeping);
  });
}

// Most of a record is about stopping the round before, and is of no more use once that has stopped.
GangRecord trimmed(const View& view, GangRecord record) {
  const Pods& pods = view.group(record.stopping);
  if (std::ranges::any_of(pods, &Pod::live) || std::ranges::any_of(view.followers(record.stopping), &Pod::live))
    return record;
  record.stop = {};
  const Workload* workload = view.workload(record.stopping);
  if (pods.empty() && (workload == nullptr || !workload->open())) record.stopping.clear();
  return record;
}

std::size_t size_of_all(const std::map<std::string, GangRecord>& gangs) {
  std::size_t size = 0;
  for (const auto& [gang, record] : gangs) size += record_size(gang, record);
  return size;
}

// Applies as many of the edits as there is room for, and returns the gangs of the others.
std::set<ClaimId> edit_gangs(const View& view, const std::map<ClaimId, GangRecord>& edits,
                             std::map<std::string, GangRecord>& gangs) {
  const bool is_tight = size_of_all(gangs) + size_of_all(edits) > kLedgerRoom.gangs / 2;
  const auto is_new = [&](const auto& edit) { return !gangs.contains(edit.first); };
  const bool has_many = gangs.size() + static_cast<std::size_t>(std::ranges::count_if(edits, is_new)) > kRecordsToKeep;
  if (has_many || is_tight) drop_ended_gangs(view, gangs, is_tight);
  if (is_tight) {
    for (auto& [gang, record] : gangs) record = trimmed(view, std::move(record));
  }

  std::set<ClaimId> left_out;
  std::size_t size = size_of_all(gangs);
  for (const auto& [gang, edit] : edits) {
    const GangRecord record = is_tight ? trimmed(view, edit) : edit;
    const auto stored = gangs.find(gang);
    const std::size_t grown =
        size + record_size(gang, record) - (stored == gangs.end() ? 0 : record_size(gang, stored->second));
    // The last sixteenth is for gangs that have a record already, or a full ledger could keep them all from ending.
    const std::size_t room = kLedgerRoom.gangs - (stored == gangs.end() ? kLedgerRoom.gangs / 16 : 0);
    if (grown > room && grown > size) {
      left_out.insert(gang);
    } else {
      gangs.insert_or_assign(gang, record);
      size = grown;
    }
  }
  return left_out;
}

// A count for which there is no room is not kept, and its step runs again all the same.
void edit_requeues(const View& view, const std::map<std::string, Requeues>& edits, Ledger& ledger) {
  const auto edit = [&](std::map<std::string, int>& counts, int Requeues::*count, std::size_t room) {
    // A run that is retried is the same object, and starts from zero.
    if (view.run.ended) counts.clear();
    if (edits.empty()) return;
    for (const auto& instance : view.run.closed) counts.erase(requeue_key(instance));
    for (const auto& [step, requeues] : edits) {
      const bool has_room = counts.size() < room / sizeof(R"("0123456789":999)") || counts.contains(step);
      if (has_room && requeues.*count > 0) counts[step] = requeues.*count;
    }
  };
  edit(ledger.requeues, &Requeues::all, kLedgerRoom.requeues);
  edit(ledger.losses, &Requeues::losses, kLedgerRoom.losses);
}

// Keeps those of `wanted` that are stored already, and as many others as there is room for.
template <class Map>
Map within_room(Map wanted, const Map& stored, std::size_t room) {
  const auto size_of = [](const auto& entry) { return stored_size(entry.first) + kTimeBytes; };
  std::size_t size = 0;
  for (const auto& entry : wanted) size += stored.contains(entry.first) ? size_of(entry) : 0;
  std::erase_if(wanted,
                [&](const auto& entry) { return !stored.contains(entry.first) && (size += size_of(entry)) > room; });
  return wanted;
}

// An object that is not remembered goes when its run is deleted.
void edit_objects(const std::map<std::string, std::optional<std::string>>& edits,
                  std::map<std::string, std::string>& objects, std::size_t room) {
  auto wanted = objects;
  for (const auto& [name, value] : edits) {
    if (value) wanted[name] = *value;
    if (!value) wanted.erase(name);
  }
  objects = within_room(std::move(wanted), objects, room);
}

std::size_t size_of_flavors(const std::pair<const std::string, FlavorRecords>& entry) {
  std::size_t size = stored_size(entry.first) + sizeof("{}");
  for (const auto& [flavor, record] : entry.second)
    size +=
        stored_size(flavor) + sizeof(R"({"left":1000,"lost":[]})") + record.attempts.size() * sizeof(R"("0123456789")");
  return size;
}

// A loss for which there is no room is not counted.
void edit_flavors(const Run& run, const std::map<std::string, FlavorRecords>& edits,
                  std::map<std::string, FlavorRecords>& flavors) {
  if (run.ended) flavors.clear();
  if (edits.empty()) return;
  for (const Node& node : run.nodes) {
    if (node.kind == Node::Kind::kStep && has_ended(node.progress)) flavors.erase(requeue_key(node.path));
  }
  std::size_t size = 0;
  for (const auto& entry : flavors) size += size_of_flavors(entry);
  for (const auto& edit : edits) {
    const auto stored = flavors.find(edit.first);
    const std::size_t grown = size + size_of_flavors(edit) - (stored == flavors.end() ? 0 : size_of_flavors(*stored));
    if (grown > kLedgerRoom.flavors && grown > size) continue;
    flavors.insert_or_assign(edit.first, edit.second);
    size = grown;
  }
}

void add_attempts(const std::vector<PastAttempt>& added, std::vector<PastAttempt>& attempts) {
  for (const PastAttempt& each : added) {
    if (std::ranges::count(attempts, each.pod_uid, &PastAttempt::pod_uid) == 0) attempts.push_back(each);
  }
  if (added.empty()) return;
  std::size_t size = 0;
  const auto is_beyond_room = [&](const PastAttempt& each) {
    size += stored_size(each.pod_uid + each.path + each.message + each.preemptor) + 5 * kTimeBytes;
    return size > kLedgerRoom.attempts;
  };
  attempts.erase(attempts.begin(), std::find_if(attempts.rbegin(), attempts.rend(), is_beyond_room).base());
}

}  // namespace

std::size_t stored_size(std::string_view text) { return to_text(text).size() + 1; }

NextLedger next_ledger(const View& view, const LedgerEdit& edit) {
  const Ledger& stored = view.run.ledger;
  NextLedger next{stored};
  Ledger& ledger = next.ledger;
  if (const auto& state = edit.pause_state) {
    ledger.pause = state->pause;
    ledger.noted = state->noted;
    // A clock that has no room starts once another has stopped.
    ledger.clocks = within_room(state->clocks, stored.clocks, kLedgerRoom.clocks);
  }
  edit_objects(edit.scheduler_groups, ledger.scheduler_groups, kLedgerRoom.scheduler_groups);
  edit_objects(edit.services, ledger.services, kLedgerRoom.services);
  edit_flavors(view.run, edit.flavors, ledger.flavors);
  add_attempts(edit.attempts, ledger.attempts);
  ledger.woken = std::max(ledger.woken, edit.woken);
  ledger.keys = edit.keys.value_or(ledger.keys);
  ledger.right_of_way = edit.right_of_way;
  edit_requeues(view, edit.requeues, ledger);

  const std::set<ClaimId> left_out = edit_gangs(view, edit.gangs, ledger.gangs);
  for (const Claim& claim : view.claims) {
    if (!left_out.contains(claim.id)) continue;
    Pods waiting = pods_of(steps_of(claim));
    std::erase_if(waiting, [](const Pod* pod) { return !pod->waiting(); });
    next.decision += wait_of(view, claim, wait::ForRoomInLedger(), waiting);
  }
  return next;
}

}  // namespace gangway::planner
