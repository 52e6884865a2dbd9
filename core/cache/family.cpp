// The part of Cache that ties a run to the one that started it.
#include <algorithm>

#include "core/cache/cache.h"
#include "core/claims/loans.h"
#include "core/claims/maker.h"

namespace gangway {
namespace {

// Where no webhook guards the marks, they can form a cycle.
constexpr int kMostGenerations = 16;

bool is_step_at_work(const Pod* pod) { return !pod->origin.helper && may_use_budget(*pod); }

}  // namespace

void Cache::set_maker(const RunKey& key, RunKey maker) {
  RunEntry& entry = entry_of(key);
  if (entry.maker == maker) return;
  touch_ancestors(key);
  if (const auto old = runs_.find(entry.maker); old != runs_.end()) {
    old->second.children.erase(key);
    erase_if_empty(old->first);
  }
  entry.maker = std::move(maker);
  if (!entry.maker.empty()) entry_of(entry.maker).children.insert(key);
}

std::vector<const Cache::RunEntry*> Cache::ancestors_of(const Run& run) const {
  std::vector<const RunEntry*> ancestors;
  for (const Run* child = &run;
       child != nullptr && !child->maker.empty() && std::ssize(ancestors) < kMostGenerations;) {
    const auto maker = runs_.find(run_key({.ns = run.ref.ns, .uid = read_maker(child->maker).run_uid}));
    if (maker == runs_.end()) break;
    ancestors.push_back(&maker->second);
    child = maker->second.run.get();
  }
  return ancestors;
}

std::vector<Cache::Loan> Cache::loans_to(const Run& run) const {
  std::vector<Loan> loans;
  const Maker maker = read_maker(run.maker);
  for (const RunEntry* ancestor : ancestors_of(run)) {
    for (const Workload* slot : ancestor->slots) {
      if (Resources amounts = maker.loan_from(*slot); !amounts.empty() && slot->reserved)
        loans.push_back({slot, std::move(amounts)});
    }
  }
  return loans;
}

Resources Cache::lent_to(const Run& run) const {
  Resources lent;
  for (const auto& [slot, amounts] : loans_to(run)) add(lent, amounts, slot->admitted() ? 1 : 0);
  return lent;
}

void Cache::find_borrowed(const RunEntry& entry, int depth, std::set<std::string>& borrowed) const {
  if (depth == kMostGenerations) return;
  for (const RunKey& key : entry.children) {
    const RunEntry& child = runs_.at(key);
    find_borrowed(child, depth + 1, borrowed);
    std::vector<const Pod*> at_work;
    std::ranges::copy_if(child.pods, std::back_inserter(at_work), is_step_at_work);
    if (!child.run || at_work.empty()) continue;
    for (const Loan& loan : loans_to(*child.run)) {
      // A child takes a slot of its own while its maker has none.
      const auto stands_in = [&](const Workload* own) { return own->admitted() && fits(loan.amounts, own->total()); };
      // An eviction stops only the steps under the slot, and a daemon beside them would keep it for ever.
      if (loan.slot->admitted() || (std::ranges::none_of(child.slots, stands_in) &&
                                    any_is_under_loan(*child.run, site(child.run->ref.ns), at_work, loan.amounts)))
        borrowed.insert(loan.slot->uid);
    }
  }
}

bool Cache::holds_quota(const RunEntry& entry) const {
  return std::ranges::any_of(entry.pods,
                             [](const Pod* pod) { return (pod->enqueued || pod->payment) && pod->occupying(); });
}

void Cache::add_offspring(const RunEntry& entry, int depth, Child& child) const {
  const auto is_job_at_work = [&](const std::string& key) { return workloads_.at(key)->is_job_at_work(); };
  child.is_under_way |= entry.run && !entry.run->ended;
  child.is_at_work |=
      std::ranges::any_of(entry.pods, is_step_at_work) || std::ranges::any_of(entry.workloads, is_job_at_work);
  if (depth == kMostGenerations) return;
  for (const RunKey& key : entry.children) add_offspring(runs_.at(key), depth + 1, child);
}

Family Cache::family_of(const RunEntry& entry) const {
  Family family;
  for (const RunKey& key : entry.children) {
    const RunEntry& made = runs_.at(key);
    Child& child = family.children.emplace_back(Child{key, made.run ? made.run->ref.name : "", made.makers_step});
    add_offspring(made, 1, child);
    if (made.run)
      family.children_ended = std::max(family.children_ended, made.run->ended ? made.run->ended_at : Time::max());
  }
  find_borrowed(entry, 0, family.borrowed);
  if (!entry.run || entry.run->maker.empty()) return family;
  family.lent = lent_to(*entry.run);
  for (const Loan& loan : loans_to(*entry.run)) {
    if (loan.slot->eviction) family.recalled.push_back(loan.slot);
  }
  const Run* child = entry.run.get();
  for (const RunEntry* ancestor : ancestors_of(*entry.run)) {
    const Maker mark = read_maker(child->maker);
    // A maker that is gone still holds its keys for its children.
    if (!ancestor->run) {
      family.makers.push_back({run_key({.ns = child->ref.ns, .uid = mark.run_uid}), mark.step});
      break;
    }
    family.add_maker(*ancestor->run, mark);
    child = ancestor->run.get();
    family.makers_hold_quota |= !child->ended && !child->stopping && holds_quota(*ancestor);
  }
  return family;
}

void Cache::touch_descendants(const RunKey& key, int depth) {
  const auto entry = runs_.find(key);
  if (entry == runs_.end() || depth == kMostGenerations) return;
  for (const RunKey& child : entry->second.children) {
    touch(child);
    touch_descendants(child, depth + 1);
  }
}

void Cache::touch_ancestors(const RunKey& key) {
  auto entry = runs_.find(key);
  for (int depth = 0; entry != runs_.end() && !entry->second.maker.empty() && depth < kMostGenerations; ++depth) {
    touch(entry->second.maker);
    entry = runs_.find(entry->second.maker);
  }
}

}  // namespace gangway
