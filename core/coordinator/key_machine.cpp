#include "core/coordinator/key_machine.h"

#include <utility>

namespace gangway {
namespace {

constexpr Duration kPauseAfterFailedWrite = std::chrono::seconds(1);
constexpr Duration kPauseAfterFailedSearch = std::chrono::seconds(5);
// Giving up on a report can only change the order of the turns. The Lease alone keeps two runs from one key.
constexpr Duration kLongestWaitForContenders = std::chrono::seconds(30);

// True if the time has come, and then clears it.
bool take_if_due(std::optional<Instant>& at, Instant now, Effects& effects) {
  if (at && now < *at) effects.advance_again_at(*at);
  if (!at || now < *at) return false;
  at.reset();
  return true;
}

}  // namespace

void KeyMachine::report(const RunKey& run, keys::KeyReport report) {
  missing_holders_.erase(run);
  table_.record(run, std::move(report));
  if (const std::string ns = namespace_of(run); table_.has_news(ns)) rounds_.try_emplace(ns);
}

void KeyMachine::note_missing(const RunKey& run, Instant now) {
  if (auto name = table_.name_of_holder(run)) {
    missing_holders_.try_emplace(run, Search{std::move(*name), now});
  } else {
    report(run, {});
  }
}

void KeyMachine::guess() {
  knows_holders_ = true;
  table_.guess();
}

keys::KeyStatuses KeyMachine::statuses_of(const RunKey& run) const {
  keys::KeyStatuses statuses = table_.statuses_of(run);
  for (auto& entry : statuses) {
    if (!knows_holders_) entry.second.trouble = list_trouble_;
  }
  return statuses;
}

void KeyMachine::advance(const DueRuns& due, Instant now, Effects& effects) {
  if (take_if_due(list_at_, now, effects)) effects.requests.emplace_back(request::ListLeases());
  if (!knows_holders_) return;
  for (auto& [run, search] : missing_holders_) {
    if (take_if_due(search.ask_at, now, effects)) effects.requests.emplace_back(request::FindRun{run, search.name});
  }
  for (auto round = rounds_.begin(); round != rounds_.end();)
    round = advance_round(round->first, round->second, due, now, effects) ? std::next(round) : rounds_.erase(round);
}

bool KeyMachine::advance_round(const std::string& ns, Round& round, const DueRuns& due, Instant now, Effects& effects) {
  while (!round.awaits_answer) {
    std::optional<CoordinatorRequest> request;
    if (!round.undecided.empty()) {
      request = decide(round.undecided.extract(round.undecided.begin()).value(), effects);
    } else if (!table_.has_news(ns)) {
      return false;
    } else if (now < round.not_before) {
      effects.advance_again_at(round.not_before);
      break;
    } else if (!round.barrier && !round.horizon && table_.has_newcomers(ns)) {
      round.horizon = table_.horizon(ns);
      request = request::AwaitNewcomers{ns};
    } else if (!round.barrier) {
      round.barrier = due.barrier(&Interests::keys, ns + '/', now, now + kLongestWaitForContenders);
    } else if (due.is_open(*round.barrier, now)) {
      round = {.undecided = table_.take_news(ns)};
    } else {
      effects.advance_again_at(round.barrier->deadline);
      break;
    }
    round.awaits_answer = request.has_value();
    if (request) effects.requests.push_back(std::move(*request));
  }
  return true;
}

std::optional<CoordinatorRequest> KeyMachine::decide(const keys::KeyId& key, Effects& effects) {
  // The Lease's holders then report again, and the next round decides.
  if (in_doubt_.contains(key)) return request::ReadLease{key};
  if (auto change = table_.decide(key)) return request::WriteLease{key, std::move(*change)};
  effects.wake.merge(table_.settle(key, std::nullopt));
  return std::nullopt;
}

std::set<RunKey> KeyMachine::answer(const CoordinatorRequest& request, CoordinatorAnswer answer, Instant now) {
  return std::visit([&](const auto& each) { return take(each, std::move(answer), now); }, request);
}

std::set<RunKey> KeyMachine::take(const request::ListLeases& /*request*/, CoordinatorAnswer answer, Instant now) {
  std::set<RunKey> wake = table_.runs();
  list_trouble_ = std::move(answer.trouble);
  knows_holders_ = list_trouble_.empty();
  if (!knows_holders_) list_at_ = now + kPauseAfterFailedSearch;
  for (auto& [key, lease] : answer.leases) {
    wake.merge(table_.read(key, std::move(lease)));
    rounds_.try_emplace(keys::namespace_of_key(key));
  }
  return wake;
}

std::set<RunKey> KeyMachine::take(const request::ReadLease& request, CoordinatorAnswer answer, Instant now) {
  rounds_.at(keys::namespace_of_key(request.key)).awaits_answer = false;
  if (!answer.trouble.empty()) return fail(request.key, answer.trouble, now);
  in_doubt_.erase(request.key);
  return table_.read(request.key, std::move(answer.leases[request.key]));
}

std::set<RunKey> KeyMachine::take(const request::WriteLease& request, CoordinatorAnswer answer, Instant now) {
  rounds_.at(keys::namespace_of_key(request.key)).awaits_answer = false;
  if (answer.trouble.empty()) return table_.settle(request.key, std::move(answer.leases[request.key].version));
  in_doubt_.insert(request.key);
  return fail(request.key, answer.trouble, now);
}

std::set<RunKey> KeyMachine::take(const request::AwaitNewcomers& request, const CoordinatorAnswer& answer,
                                  Instant now) {
  Round& round = rounds_.at(request.ns);
  round.awaits_answer = false;
  if (answer.trouble.empty()) {
    table_.note_reported(request.ns, round.horizon.value());
    return {};
  }
  round.horizon.reset();
  std::set<RunKey> wake;
  for (const keys::KeyId& key : table_.take_news(request.ns)) wake.merge(fail(key, answer.trouble, now));
  return wake;
}

std::set<RunKey> KeyMachine::take(const request::FindRun& request, const CoordinatorAnswer& answer, Instant now) {
  const auto search = missing_holders_.find(request.run);
  if (search == missing_holders_.end()) return {};
  search->second.ask_at = now + kPauseAfterFailedSearch;
  if (answer.is_gone) report(request.run, {});
  return {};
}

std::set<RunKey> KeyMachine::fail(const keys::KeyId& key, const std::string& trouble, Instant now) {
  rounds_.at(keys::namespace_of_key(key)).not_before = now + kPauseAfterFailedWrite;
  return table_.fail(key, trouble);
}

}  // namespace gangway
