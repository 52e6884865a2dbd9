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

// A step's Workload can be deleted as soon as the step ends, and with it the time of its admission.
void keep_times_of_service(const Standing& old, Standing& fresh) {
  fresh.served = std::max(fresh.served, old.served);
  std::unordered_map<std::string_view, Time> served;
  for (const Batch& batch : old.batches) served.emplace(batch.timing.series, batch.served);
  for (Batch& batch : fresh.batches) batch.served = std::max(batch.served, served[batch.timing.series]);
}

void keep_takers(const Standing& old, Standing& fresh) {
  std::unordered_map<std::string_view, std::optional<std::string>> takers;
  for (const Vacancy& vacancy : old.vacancies) takers.emplace(vacancy.id, vacancy.taker);
  for (Vacancy& vacancy : fresh.vacancies) vacancy.taker = takers[vacancy.id];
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
  if (is_new) {
    const std::string ns = namespace_of(id);
    const Member member{.id = id, .payers = {ns, ns + "/" + standing.submitter}};
    for (const std::string& payer : member.payers) ++payers_[payer].runs;
    members_.emplace(++joined_, member);
  }
  change(known->second, [&](Standing& old) {
    keep_times_of_service(old, standing);
    keep_ages(old, standing);
    keep_turns(old, standing);
    keep_takers(old, standing);
    old = std::move(standing);
    apply_exchanges(known->second);
  });
}

void Line::apply_exchanges(Number run) {
  const auto exchanges = exchanges_.find(id_of(run));
  if (exchanges == exchanges_.end()) return;
  for (Batch& batch : members_.at(run).standing.batches) {
    for (Ticket& ticket : batch.held) {
      if (const auto got = exchanges->second.find(ticket.id); got != exchanges->second.end())
        ticket.exchanged = got->second;
    }
    std::ranges::stable_sort(batch.held, std::greater(), [&](const Ticket& each) { return sort_key_of(run, 0, each); });
  }
}

void Line::note_exchange(Number run, Ticket& ticket, const SortKey& taker) {
  ticket.exchanged = exchanges_[id_of(run)][ticket.id] = {taker.work, taker.time};
}

void Line::exchange(const SortKey& owner, const SortKey& taker) {
  change(owner.run, [&](Standing& standing) {
    auto& held = standing.batches[owner.batch].held;
    note_exchange(owner.run, held.back(), taker);
    const auto key_of = [&](const Ticket& each) { return sort_key_of(owner.run, 0, each); };
    const auto place =
        std::ranges::lower_bound(held.begin(), held.end() - 1, key_of(held.back()), std::greater(), key_of);
    std::rotate(place, held.end() - 1, held.end());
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
    sent.refused_beside = known->second->refused_beside;
    sent.avoid = known->second->avoid;
    sent.has_followers = known->second->has_followers;
  }
}

void Line::erase(const RunKey& id) {
  const auto known = numbers_.extract(id);
  if (!known) return;
  index(known.mapped(), false);
  const Member member = std::move(members_.extract(known.mapped()).mapped());
  for (const std::string& payer : member.payers) {
    if (--payers_.at(payer).runs == 0) payers_.erase(payer);
  }
  if (std::ranges::none_of(member.standing.sent, &Sent::recalled)) exchanges_.erase(id);
  if (!has_tickets()) exchanges_.clear();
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

std::optional<Number> Line::number_of(const RunKey& id) const {
  const auto known = numbers_.find(id);
  return known == numbers_.end() ? std::nullopt : std::optional(known->second);
}

const Standing* Line::find(const RunKey& id) const {
  const auto run = number_of(id);
  return run ? &(*this)[*run] : nullptr;
}

Account Line::account_of(const std::string& payer) const {
  return terms_.order == Order::kFair ? payers_.at(payer).account : Account();
}

SortKey Line::sort_key_of(Number run, std::size_t batch, const Ticket& ticket) const {
  const Member& member = members_.at(run);
  const Standing& standing = member.standing;
  // A run of which nothing is known gets one step early, from which history can learn. If all are such, that is `fair`.
  const double guess = member.share > 0 ? std::numeric_limits<double>::infinity() : 0;
  const bool by_share = terms_.order == Order::kFair || (terms_.order == Order::kShortest && !standing.work_left);
  const Precedence own{terms_.order == Order::kShortest ? standing.work_left.value_or(guess) : 0,
                       terms_.order == Order::kStep ? ticket.ready() : standing.submitted};
  const Precedence precedence = std::max(own, ticket.exchanged.value_or(own));
  // A turn that was cut short does not count.
  const Time served = by_share && !ticket.is_requeued ? standing.served : Time();
  return {precedence.work, by_share ? member.share : 0, served, precedence.time, run, batch};
}

void Line::charge_payers(const Member& member, bool present) {
  if (terms_.order != Order::kFair) return;
  const Resources taken = without_flavors(member.taken);
  for (const std::string& name : member.payers) {
    Payer& payer = payers_.at(name);
    if (present) add(payer.taken, taken);
    if (!present) payer.taken = excess(payer.taken, taken);
    payer.account = {dominant_share(payer.taken, terms_.whole), std::max(payer.account.served, member.standing.served)};
  }
}

void Line::index(Number run, bool present) {
  Member& member = members_.at(run);
  const Standing& standing = member.standing;
  if (present) member.share = dominant_share(without_flavors(member.taken), terms_.whole);
  charge_payers(member, present);
  set_member(senders_, run, present && !standing.sent.empty());
  set_member(holders_, run, present && !standing.holdings.empty());
  set_member(with_vacancies_, run, present && !standing.vacancies.empty());
  const bool can_starve = terms_.starvation_limit && terms_.order != Order::kStep && standing.sent.empty();
  const Time waits = can_starve ? waiting_since(standing).value_or(Time()) : Time();
  const std::pair group(standing.urgency, terms_.order == Order::kFair ? standing.submitter : "");

  for (std::size_t index = 0; index < standing.batches.size(); ++index) {
    const Batch& batch = standing.batches[index];
    if (batch.held.empty()) continue;
    const auto of_kind = waiting_.try_emplace(batch.kind).first;
    auto& [by_order, by_wait] = of_kind->second;
    set_member(by_order[group], sort_key_of(run, index, batch.held.back()), present);
    if (can_starve) set_member(by_wait, {.time = waits, .run = run, .batch = index}, present);
    if (by_order.at(group).empty()) by_order.erase(group);
    if (by_order.empty()) waiting_.erase(of_kind);
    if (!batch.kind.wide) continue;
    set_member(wide_[batch.kind.priority], {.time = batch.held.back().since, .run = run, .batch = index}, present);
    if (wide_.at(batch.kind.priority).empty()) wide_.erase(batch.kind.priority);
  }
}

}  // namespace gangway::line
