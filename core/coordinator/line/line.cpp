#include "core/coordinator/line/line.h"

#include <algorithm>
#include <limits>

namespace gangway::line {
namespace {

void add_ticket(Resources& sum, const Kind& kind) {
  for (const auto& choices : kind.need.parts) add(sum, choices.front());
}

Resources taken_by(const Standing& standing) {
  Resources sum;
  for (const Holding& holding : standing.holdings) {
    if (!holding.is_slot) add(sum, holding.amounts);
  }
  for (const Sent& sent : standing.sent) add_ticket(sum, standing.batches[sent.batch].kind);
  return sum;
}

template <class Value>
void set_member(std::set<Value>& set, const Value& value, bool present) {
  if (present) {
    set.insert(value);
  } else {
    set.erase(value);
  }
}

// A reservation that has no pods yet cannot say when it began to wait, but the line has seen that.
void keep_ages(const Standing& old, Standing& fresh) {
  std::unordered_map<std::string_view, Time> ages;
  for (const Batch& batch : old.batches) {
    if (batch.kind.wide && !batch.held.empty()) ages.emplace(batch.held.back().id, batch.held.back().since);
  }
  for (const Sent& sent : old.sent) ages.emplace(sent.ticket.id, sent.ticket.since);
  const auto keep_age = [&](Ticket& ticket) {
    if (const auto age = ages.find(ticket.id); age != ages.end()) ticket.since = std::min(ticket.since, age->second);
  };
  for (Batch& batch : fresh.batches) {
    if (batch.kind.wide) std::ranges::for_each(batch.held, keep_age);
  }
  for (Sent& sent : fresh.sent) keep_age(sent.ticket);
}

}  // namespace

Terms terms_of(const ClusterQueue& queue) {
  Resources whole = queue.nominal;
  // A queue that only borrows has no quota to take parts of.
  if (whole.empty())
    std::ranges::copy_if(queue.most, std::inserter(whole, whole.end()), &Resources::value_type::second);
  return {queue.line.order,  queue.line.starvation_limit,
          queue.strict_fifo, queue.shares_by_local_queue,
          queue.by_flavor,   std::move(whole)};
}

std::optional<Time> waiting_since(const Standing& standing) {
  Time oldest = Time::max();
  for (const Batch& batch : standing.batches) {
    if (!batch.held.empty()) oldest = std::min(oldest, batch.held.back().since);
  }
  for (const Sent& sent : standing.sent) oldest = std::min(oldest, sent.ticket.since);
  return oldest == Time::max() ? std::nullopt : std::optional(std::max(oldest, standing.served));
}

void Line::put(const RunKey& id, Standing standing) {
  const auto [known, is_new] = numbers_.try_emplace(id, joined_ + 1);
  if (is_new) members_.emplace(++joined_, Member{id});
  change(known->second, [&](Standing& old) {
    standing.served = std::max(standing.served, old.served);
    keep_ages(old, standing);
    keep_turns(old, standing);
    old = std::move(standing);
  });
}

void Line::keep_turns(Standing& old, Standing& fresh) {
  std::unordered_map<std::string_view, const Sent*> before;
  for (const Sent& sent : old.sent) before.emplace(sent.ticket.id, &sent);
  for (std::size_t batch = 0; batch < fresh.batches.size() && !before.empty(); ++batch) {
    std::erase_if(fresh.batches[batch].held, [&](const Ticket& ticket) {
      const auto sent = before.find(ticket.id);
      if (sent == before.end() || sent->second->state != Sent::State::kOnItsWay || sent->second->recalled) return false;
      fresh.sent.push_back({ticket, batch});
      return true;
    });
  }
  for (Sent& sent : fresh.sent) {
    const auto known = before.find(sent.ticket.id);
    sent.turn = known == before.end() ? ++turns_ : known->second->turn;
    if (known == before.end()) continue;
    sent.fits_since = known->second->fits_since;
    sent.recalled = known->second->recalled;
  }
}

void Line::erase(const RunKey& id) {
  const auto known = numbers_.extract(id);
  if (!known) return;
  index(known.mapped(), false);
  members_.erase(known.mapped());
}

void Line::set_terms(Terms terms) {
  if (terms == terms_) return;
  for (const auto& entry : members_) index(entry.first, false);
  terms_ = std::move(terms);
  for (const auto& entry : members_) index(entry.first, true);
}

// Unlike change(), it does not add up the run's share again, so a sweep's tickets are sent in linear time.
Sent& Line::send(Number run, std::size_t batch) {
  index(run, false);
  Member& member = members_.at(run);
  Standing& standing = member.standing;
  auto& held = standing.batches[batch].held;
  standing.sent.push_back({.ticket = std::move(held.back()), .batch = batch, .turn = ++turns_});
  held.pop_back();
  add_ticket(member.taken, standing.batches[batch].kind);
  index(run, true);
  return standing.sent.back();
}

void Line::recount(Number run) {
  Member& member = members_.at(run);
  member.taken = taken_by(member.standing);
}

std::vector<Number> Line::runs() const {
  std::vector<Number> all;
  all.reserve(members_.size());
  for (const auto& entry : members_) all.push_back(entry.first);
  return all;
}

const Standing* Line::find(const RunKey& id) const {
  const auto known = numbers_.find(id);
  return known == numbers_.end() ? nullptr : &(*this)[known->second];
}

SortKey Line::sort_key_of(Number run, std::size_t batch, Time since) const {
  const auto& [id, standing, taken, share] = members_.at(run);
  // A run of which nothing is known gets one step early, from which history can learn. If all are such, that is `fair`.
  const double guess = share > 0 ? std::numeric_limits<double>::infinity() : 0;
  const bool by_share = terms_.order == Order::kFair || (terms_.order == Order::kShortest && !standing.work_left);
  return {.work = terms_.order == Order::kShortest ? standing.work_left.value_or(guess) : 0,
          .share = by_share ? share : 0,
          .time = terms_.order == Order::kStep ? since : standing.submitted,
          .run = run,
          .batch = batch};
}

void Line::index(Number run, bool present) {
  Member& member = members_.at(run);
  const Standing& standing = member.standing;
  if (present) member.share = dominant_share(without_flavors(member.taken), terms_.whole);
  set_member(senders_, run, present && !standing.sent.empty());
  set_member(holders_, run, present && !standing.holdings.empty());
  const bool can_starve = terms_.starvation_limit && terms_.order != Order::kStep && standing.sent.empty();
  const Time waits = can_starve ? waiting_since(standing).value_or(Time()) : Time();

  for (std::size_t index = 0; index < standing.batches.size(); ++index) {
    const Batch& batch = standing.batches[index];
    if (batch.held.empty()) continue;
    const Time since = batch.held.back().since;
    const auto of_kind = waiting_.try_emplace(batch.kind).first;
    set_member(of_kind->second.by_order, sort_key_of(run, index, since), present);
    if (can_starve) set_member(of_kind->second.by_wait, {.time = waits, .run = run, .batch = index}, present);
    if (of_kind->second.by_order.empty()) waiting_.erase(of_kind);
    if (!batch.kind.wide) continue;
    set_member(wide_[batch.kind.priority], {.time = since, .run = run, .batch = index}, present);
    if (wide_.at(batch.kind.priority).empty()) wide_.erase(batch.kind.priority);
  }
}

}  // namespace gangway::line
