#include "core/coordinator/keys/ruling.h"

#include <algorithm>
#include <set>

namespace gangway::keys {
namespace {

using State = Contender::State;
using Losses = std::map<RunKey, Loss>;
using Entries = std::vector<const Candidate*>;

const RunKey& run_of(const Candidate* entry) { return entry->submission->run; }

bool is_lent(const LeaseRecord& record, const Candidate* entry) {
  const auto lends = [](const Holder& holder, const Lender& maker) {
    return holder.run == maker.run && maker.lends(holder.path);
  };
  return std::ranges::find_first_of(record.holders, entry->contender->makers, lends) != record.holders.end();
}

// One walk through the waiters, from the oldest. A new loser changes the room for others, so that calls for another.
class Walk {
 public:
  Walk(const LeaseRecord& record, Entries holders, const Entries& waiters, Losses& losses)
      : record_(record),
        seated_(std::move(holders)),
        unreported_(std::ssize(record.holders) - std::ssize(seated_)),
        losses_(losses) {
    // A family takes one place.
    std::erase_if(seated_, [&](const Candidate* each) { return is_lent(record, each); });
    for (const Holder& holder : record.holders) {
      limit_ = std::min(limit_, holder.limit);
      seated_runs_.insert(holder.run);
    }
    for (const Candidate* each : waiters) {
      if (!has_lost(each)) limit_ = std::min(limit_, each->contender->terms.limit);
    }
    for (const Candidate* each : waiters) {
      if (!has_lost(each)) meet(each);
    }
  }

  Entries granted;
  Entries waiting;

 private:
  [[nodiscard]] bool has_lost(const Candidate* entry) const { return losses_.contains(run_of(entry)); }
  [[nodiscard]] std::ptrdiff_t taken() const { return unreported_ + std::ssize(seated_); }

  void grant(const Candidate* entry) {
    granted.push_back(entry);
    seated_.push_back(entry);
    seated_runs_.insert(run_of(entry));
  }

  void meet(const Candidate* newcomer) {
    const Contender& contender = *newcomer->contender;
    if (is_lent(record_, newcomer)) {
      if (contender.state == State::kReady) granted.push_back(newcomer);
      return;
    }
    const auto& newest = record_.newest;
    if (contender.supersedes() && newest && newest->run != run_of(newcomer) &&
        newcomer->submission->was_before(newest)) {
      losses_.emplace(run_of(newcomer), Loss{Loss::Kind::kSuperseded, newest->name});
      return;
    }
    const bool may_end_others = !newcomer->submission->original;
    if (contender.supersedes() && may_end_others) replace_waiters(newcomer);
    if (contender.state == State::kReady && in_line_.empty() && taken() < limit_) return grant(newcomer);
    if (is_skipped(newcomer)) {
      const auto& holders = record_.holders;
      const Entries& others = granted.empty() ? in_line_ : granted;
      losses_.emplace(run_of(newcomer), Loss{Loss::Kind::kSkipped, holders.empty() ? others.front()->submission->name
                                                                                   : holders.front().name});
      return;
    }
    if (contender.terms.on_conflict == OnConflict::kCancel && may_end_others) cancel_holders(newcomer);
    waiting.push_back(newcomer);
    if (contender.state != State::kAside) in_line_.push_back(newcomer);
    // Where several may hold the key, one that only waits for its engine is as good as a holder.
    const bool has_place = limit_ > 1 && contender.state != State::kAside && taken() + std::ssize(in_line_) <= limit_;
    if (contender.supersedes() && !has_place) replaceable_.push_back(newcomer);
  }

  // A run's own parts only take turns with each other.
  [[nodiscard]] bool is_skipped(const Candidate* newcomer) const {
    return newcomer->contender->terms.on_conflict == OnConflict::kSkip && newcomer->contender->state != State::kAside &&
           taken() + std::ssize(in_line_) >= limit_ && !seated_runs_.contains(run_of(newcomer)) &&
           (in_line_.empty() || run_of(in_line_.back()) != run_of(newcomer));
  }

  // A run that holds the key counts as a holder, whatever else of it waits.
  void replace_waiters(const Candidate* newcomer) {
    if (replaceable_.empty() || run_of(replaceable_.front()) == run_of(newcomer)) return;
    for (const Candidate* older : std::exchange(replaceable_, {})) {
      if (!seated_runs_.contains(run_of(older)))
        losses_.emplace(run_of(older), Loss{Loss::Kind::kReplaced, newcomer->submission->name});
    }
    std::erase_if(in_line_, [&](const Candidate* each) { return has_lost(each); });
  }

  // As many as stand in its way, from the oldest.
  void cancel_holders(const Candidate* newcomer) {
    const auto stays = [&](const Candidate* each) {
      return each->contender->state != State::kLeaving && !has_lost(each);
    };
    for (const Candidate* holder : seated_) {
      if (!stays(holder) || !holder->contender->supersedes() || *holder->submission >= *newcomer->submission) continue;
      if (unreported_ + std::ranges::count_if(seated_, stays) + std::ranges::count_if(in_line_, stays) < limit_) return;
      losses_.emplace(run_of(holder), Loss{Loss::Kind::kCancelled, newcomer->submission->name});
    }
  }

  const LeaseRecord& record_;
  // The holders and those that become one. `unreported_` more have no entry.
  Entries seated_;
  std::ptrdiff_t unreported_;
  std::set<RunKey> seated_runs_;
  // Of those that wait: the ones that keep their place, and the ones of the last run that a newer one may end.
  Entries in_line_;
  Entries replaceable_;
  int limit_ = INT32_MAX;
  Losses& losses_;
};

}  // namespace

Ruling rule(const LeaseRecord& record, std::span<const Candidate> entries) {
  std::set<std::pair<std::string_view, std::string_view>> held;
  for (const Holder& holder : record.holders) held.emplace(holder.run, holder.path);
  Entries holders;
  Entries waiters;
  for (const Candidate& entry : entries) {
    if (held.contains({run_of(&entry), entry.contender->place.path})) {
      holders.push_back(&entry);
    } else if (entry.contender->state != State::kLeaving && entry.contender->state != State::kEnded) {
      waiters.push_back(&entry);
    }
  }
  const auto is_older = [](const Candidate* one, const Candidate* other) {
    return *one->submission < *other->submission;
  };
  std::ranges::stable_sort(holders, is_older);
  std::ranges::stable_sort(waiters, is_older);

  Losses losses;
  std::optional<Walk> walk;
  for (std::size_t known = SIZE_MAX; std::exchange(known, losses.size()) != losses.size();)
    walk.emplace(record, holders, waiters, losses);

  Ruling ruling{record, std::vector<KeyStatus>(entries.size())};
  const auto standing_of = [&](const Candidate* entry) -> KeyStatus& {
    return ruling.statuses[static_cast<std::size_t>(entry - entries.data())];
  };
  for (const Candidate* entry : walk->granted) {
    const auto& [submission, contender] = *entry;
    ruling.record.holders.push_back({submission->run, submission->name, contender->place.path, contender->terms.limit});
    if (!is_lent(record, entry))
      ruling.record.newest = std::max(std::optional(submission->as_first_submitted()), ruling.record.newest);
    holders.push_back(entry);
  }
  for (const Candidate* entry : holders) standing_of(entry) = {.holds = true, .is_lent = is_lent(record, entry)};
  int position = 0;
  for (const Candidate* entry : walk->waiting) {
    const auto& now_held = ruling.record.holders;
    standing_of(entry) = {.position = ++position,
                          .ahead = now_held.empty() ? walk->waiting.front()->submission->name : now_held.front().name,
                          .holders = static_cast<int>(now_held.size())};
  }
  for (const Candidate& entry : entries) {
    if (const auto loss = losses.find(run_of(&entry)); loss != losses.end()) standing_of(&entry).loss = loss->second;
    const auto& newest = ruling.record.newest;
    if (entry.contender->state == State::kEnded && newest && entry.submission->was_before(newest))
      standing_of(&entry).loss = {Loss::Kind::kSuperseded, newest->name};
  }
  return ruling;
}

}  // namespace gangway::keys
