#include "core/coordinator/line/room.h"

#include <algorithm>

namespace gangway::line {
namespace {

// What the other queues and the Cohorts in a queue's tree have.
struct Neighbours {
  Resources nominal;
  Resources used;
  bool borrow = false;
  bool wait = false;
};

Neighbours neighbours_of(const Queues& queues, const Usage& usage, const ClusterQueue& queue) {
  Neighbours all;
  const auto root = queues.root_of(queue.cohort);
  for (const auto& [name, cohort] : queues.cohorts) {
    if (queues.root_of(name) == root) add(all.nominal, cohort.by_flavor);
  }
  for (const auto& [name, other] : queues.cluster) {
    if (&other == &queue || other.cohort.empty() || queues.root_of(other.cohort) != root) continue;
    const Resources used = usage.total(name);
    add(all.nominal, excess(other.by_flavor, other.never_lent));
    add(all.used, excess(used, other.never_lent));
    all.borrow |= !fits(used, other.by_flavor);
    all.wait |= other.pending > 0;
  }
  return all;
}

int count_foreign_pending(const Queues& queues, const Usage& usage, const std::string& cluster_queue) {
  int pending = 0;
  for (const auto& [rival, count] : usage.rivals()) {
    const auto local = rival.foreign ? queues.local.find(rival.local_queue) : queues.local.end();
    if (local != queues.local.end() && local->second.cluster_queue == cluster_queue) pending += count;
  }
  return pending;
}

}  // namespace

void take(Resources& free, const Resources& amounts) {
  for (const auto& [name, amount] : amounts) {
    Amount& left = free[name];
    left = std::max(-kMostAmount, left - amount);
  }
}

bool overlap(const Resources& one, const Resources& other) {
  return std::ranges::any_of(one, [&](const auto& entry) { return other.contains(entry.first); });
}

double dominant_share(const Resources& amounts, const Resources& whole) {
  double share = 0;
  for (const auto& [name, all] : whole)
    share = std::max(share, static_cast<double>(amount_of(amounts, name)) / static_cast<double>(all));
  return share;
}

std::optional<Resources> Need::fit(const Resources& free) const {
  Resources taken;
  const auto has_room = [&](const auto& entry) {
    return entry.second + amount_of(taken, entry.first) <= amount_of(free, entry.first);
  };
  for (const auto& choices : parts) {
    const auto chosen =
        std::ranges::find_if(choices, [&](const Resources& choice) { return std::ranges::all_of(choice, has_room); });
    if (chosen == choices.end()) return std::nullopt;
    add(taken, *chosen);
  }
  return taken;
}

Resources Need::reach() const {
  Resources all;
  for (const auto& choices : parts) {
    for (const Resources& choice : choices) add(all, choice);
  }
  return all;
}

Resources Need::lacking(const Resources& free) const {
  Resources all = reach();
  std::erase_if(all, [&](const auto& entry) { return entry.second <= amount_of(free, entry.first); });
  return all;
}

std::optional<Need> need_in(const Queues& queues, const ClusterQueue& queue, std::span<const PodSet> sets) {
  Need need;
  for (const PodSet& set : sets) {
    Shape whole{{{std::string(kPods), set.count * kOne}}, set.shape.node_constraints};
    add(whole.requests, set.shape.requests, set.count);
    for (const ResourceGroup& group : queue.groups) {
      Resources covered = whole.requests;
      std::erase_if(covered, [&](const auto& request) { return !group.covers(request.first); });
      if (covered.empty()) continue;
      auto& choices = need.parts.emplace_back();
      for (const std::string& flavor : queues.flavors_for(queue, whole, covered.begin()->first)) {
        Resources& choice = choices.emplace_back();
        for (const auto& [resource, amount] : covered) choice.emplace(flavored(flavor, resource), amount);
      }
      if (choices.empty()) return std::nullopt;
    }
  }
  return need;
}

Need need_of(const Queues& queues, std::string_view ns, const ClusterQueue& queue, std::span<const PodSet> sets) {
  const Resources asked = total(sets);
  const Resources& charged = queues.charge_for(ns, asked);
  for (const auto& [resource, amount] : charged) {
    if (!queue.most.contains(resource)) return {{{{{flavored("", resource), amount}}}}};
  }
  if (charged == asked) return need_in(queues, queue, sets).value_or(Need());
  const PodSet whole{{charged, sets.front().shape.node_constraints}};
  return need_in(queues, queue, {&whole, 1}).value_or(Need());
}

Room room_in(const Queues& queues, const Usage& usage, const std::string& cluster_queue) {
  const ClusterQueue& queue = queues.cluster.at(cluster_queue);
  const Neighbours others = queue.cohort.empty() ? Neighbours() : neighbours_of(queues, usage, queue);
  Room room{.used = usage.total(cluster_queue),
            .foreign = usage.foreign(cluster_queue),
            .foreign_pending = count_foreign_pending(queues, usage, cluster_queue),
            .contested = others.wait || queue.shares_by_local_queue,
            .may_get_more = queue.preempts_equal || (queue.reclaims != Reclaims::kNever && others.borrow)};
  if (queue.preempts_lower) room.preemptible = usage.by_priority(cluster_queue);
  for (const ResourceGroup& group : queue.groups) {
    for (const auto& quota : group.flavors) {
      if (queues.own_node_label(queue, quota.flavor)) room.avoidable.insert(quota.flavor);
      for (const auto& [resource, most] : quota.most) {
        const std::string name = flavored(quota.flavor, resource);
        Amount spare = amount_of(others.nominal, name) - amount_of(others.used, name);
        const Amount borrowed = amount_of(room.used, name) - amount_of(queue.by_flavor, name);
        if (borrowed > 0) room.left_for_lenders[name] = spare - borrowed;
        if (queue.reclaims == Reclaims::kAny) spare = std::max<Amount>(spare, 0);
        room.free[name] = std::min(most, amount_of(queue.by_flavor, name) + spare) - amount_of(room.used, name);
      }
    }
  }
  return room;
}

std::vector<Rival> rivals_of(const Queues& queues, const Usage& usage, const std::string& cluster_queue) {
  const std::string& cohort = queues.cluster.at(cluster_queue).cohort;
  std::vector<Rival> found;
  for (const auto& [rival, count] : usage.rivals()) {
    const auto local = queues.local.find(rival.local_queue);
    const auto other =
        local != queues.local.end() ? queues.cluster.find(local->second.cluster_queue) : queues.cluster.end();
    if (other == queues.cluster.end()) continue;
    const bool is_in_cohort = !cohort.empty() && queues.root_of(other->second.cohort) == queues.root_of(cohort);
    if (other->first == cluster_queue ? !rival.is_seat : is_in_cohort) found.push_back(rival);
  }
  return found;
}

}  // namespace gangway::line
