#include "core/coordinator/circles/graph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"

namespace gangway::circles {
namespace {

// An Event's note may have 1,024 bytes.
constexpr std::size_t kLongestDescription = 800;

// Nodes are numbers, and each has the nodes that it leads to.
using Edges = std::multimap<std::size_t, std::size_t>;

std::set<std::size_t> reached_from(std::vector<std::size_t> todo, const Edges& edges) {
  std::set<std::size_t> reached(todo.begin(), todo.end());
  while (!todo.empty()) {
    const auto [first, last] = edges.equal_range(todo.back());
    todo.pop_back();
    for (auto edge = first; edge != last; ++edge) {
      if (reached.insert(edge->second).second) todo.push_back(edge->second);
    }
  }
  return reached;
}

// The rooms of some queues, as they would be if only the given quota were held.
class Rooms {
 public:
  Rooms(const Queues& queues, const Usage& usage) : queues_(queues), usage_(usage) {}

  const line::Room& in(const std::string& queue) {
    const auto known = rooms_.find(queue);
    return known != rooms_.end() ? known->second : rooms_[queue] = line::room_in(queues_, usage_, queue);
  }

 private:
  const Queues& queues_;
  const Usage& usage_;
  std::map<std::string, line::Room> rooms_;
};

// Empty if the need can be met. `actual` has what is really held now.
Resources lacking_for(const QuotaNeed& wanted, const line::Room& room, const line::Room& actual) {
  Resources free = room.free;
  for (const auto& [lower, amounts] : room.preemptible) add(free, amounts, lower < wanted.priority ? 1 : 0);
  // Once the rest has ended, Kueue may preempt in ways that are not estimated.
  const bool may_preempt_later = room.may_get_more && room.free != actual.free;
  if (may_preempt_later || wanted.need.fit(free)) return {};
  Resources lacking = wanted.need.lacking(free);
  return lacking.empty() ? wanted.need.reach() : lacking;
}

}  // namespace

Graph::Graph(const std::map<RunKey, Stall>& stalls, const Queues& queues, const Usage& usage)
    : queues_(queues), usage_(usage) {
  for (const auto& [run, stall] : stalls) {
    for (const Held& held : stall.held) {
      HeldNode& node = helds_.emplace_back(HeldNode{&run, &stall, &held, held.until});
      for (std::size_t& wait : node.until) wait += waits_.size();
    }
    for (const Awaited& awaited : stall.awaited) waits_.push_back({&run, &stall, &awaited});
  }
  for (const auto& entry : lacks_beside({}, People::kDoNotAct)) hopeless_.insert(entry.first);
}

Graph::Indexes Graph::all_helds() const {
  Indexes all;
  for (std::size_t index = 0; index < helds_.size(); ++index) all.insert(all.end(), index);
  return all;
}

// The queues of one cohort lend each other quota, so they share a name for it.
std::vector<std::string> Graph::names_in(const std::string& cluster_queue, const Resources& amounts) const {
  const auto queue = queues_.cluster.find(cluster_queue);
  const bool is_alone = queue == queues_.cluster.end() || queue->second.cohort.empty();
  const std::string pool =
      is_alone ? "queue " + cluster_queue : fmt::format("cohort {}", queues_.root_of(queue->second.cohort));
  std::vector<std::string> names;
  for (const auto& entry : amounts) names.push_back(pool + " " + entry.first);
  return names;
}

std::vector<std::string> Graph::names_of(const Held& held) const {
  const auto* quota = std::get_if<Admission>(&held.what);
  return quota != nullptr ? names_in(quota->cluster_queue, quota->amounts)
                          : std::vector{std::get<Permits>(held.what).name};
}

std::multimap<std::string, std::size_t> Graph::holders_by_name(const Indexes& helds) const {
  std::multimap<std::string, std::size_t> holders;
  for (const std::size_t index : helds) {
    for (std::string& name : names_of(*helds_[index].held)) holders.emplace(std::move(name), index);
  }
  return holders;
}

Graph::Lacks Graph::lacks_beside(const Indexes& helds, People people) const {
  std::map<std::string_view, Amount> permits;
  Usage quota;
  for (const std::size_t index : helds) {
    const auto& what = helds_[index].held->what;
    if (const auto* some = std::get_if<Permits>(&what)) permits[some->name] += some->count;
    if (const auto* admission = std::get_if<Admission>(&what)) quota.put(std::to_string(index), *admission);
  }
  Rooms rooms(queues_, quota);
  Rooms actual(queues_, usage_);
  Lacks lacks;
  for (std::size_t index = 0; index < waits_.size(); ++index) {
    const auto& what = waits_[index].awaited->what;
    const auto* some = std::get_if<Permits>(&what);
    const auto* need = std::get_if<QuotaNeed>(&what);
    if (hopeless_.contains(index) ||
        (some == nullptr && (need == nullptr || !queues_.cluster.contains(need->cluster_queue)))) {
      if (people == People::kDoNotAct) lacks[index];
    } else if (some != nullptr) {
      if (permits[some->name] + some->count > some->limit) lacks[index] = {some->name};
    } else if (const Resources lacking =
                   lacking_for(*need, rooms.in(need->cluster_queue), actual.in(need->cluster_queue));
               !lacking.empty()) {
      lacks[index] = names_in(need->cluster_queue, lacking);
    }
  }
  return lacks;
}

Graph::Lacks Graph::reduce(Indexes& helds, People people) const {
  while (true) {
    Lacks lacks = lacks_beside(helds, people);
    const auto is_let_go = [&](std::size_t index) {
      return std::ranges::none_of(helds_[index].until, [&](std::size_t wait) { return lacks.contains(wait); });
    };
    if (std::erase_if(helds, is_let_go) == 0) return lacks;
  }
}

std::vector<Graph::Circle> Graph::circles() const {
  Indexes stuck = all_helds();
  const Lacks lacks = reduce(stuck, People::kAct);
  // The nodes are the helds, then the waits, and then one for each resource, which keeps the edges few.
  std::map<std::string, std::size_t> resources;
  const auto node_of = [&](const std::string& name) {
    return resources.try_emplace(name, helds_.size() + waits_.size() + resources.size()).first->second;
  };
  Edges forwards;
  for (const auto& [name, held] : holders_by_name(stuck)) forwards.emplace(node_of(name), held);
  for (const std::size_t held : stuck) {
    for (const std::size_t wait : helds_[held].until) {
      if (lacks.contains(wait)) forwards.emplace(held, helds_.size() + wait);
    }
  }
  for (const auto& [wait, names] : lacks) {
    for (const std::string& name : names) {
      if (resources.contains(name)) forwards.emplace(helds_.size() + wait, node_of(name));
    }
  }
  Edges backwards;
  for (const auto& [from, to] : forwards) backwards.emplace(to, from);

  std::vector<Circle> found;
  while (!stuck.empty()) {
    // Walks downhill to a node that all which it reaches can reach in turn.
    Indexes ahead;
    Indexes behind;
    for (std::vector<std::size_t> beyond{*stuck.begin()}; !beyond.empty();) {
      ahead = reached_from({beyond.front()}, forwards);
      behind = reached_from({beyond.front()}, backwards);
      beyond.clear();
      std::ranges::set_difference(ahead, behind, std::back_inserter(beyond));
    }
    Circle circle;
    for (const std::size_t node : ahead) {
      if (node < helds_.size()) circle.helds.insert(node);
      if (node >= helds_.size() && node < helds_.size() + waits_.size()) circle.waits.insert(node - helds_.size());
    }
    for (const std::size_t node : behind) stuck.erase(node);
    if (!circle.helds.empty()) found.push_back(std::move(circle));
  }
  return found;
}

std::vector<std::size_t> Graph::to_give_back(const Circle& circle, std::vector<std::size_t> candidates) const {
  const auto opens_it = [&](std::span<const std::size_t> given) {
    Indexes rest = circle.helds;
    for (const std::size_t index : given) rest.erase(index);
    reduce(rest, People::kAct);
    return rest.empty();
  };
  if (candidates.empty() || !opens_it(candidates)) return {};
  std::size_t enough = 1;
  while (!opens_it(std::span(candidates).first(enough))) ++enough;
  candidates.resize(enough);
  for (std::size_t index = enough - 1; index-- > 0;) {
    std::vector fewer = candidates;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
    if (opens_it(fewer)) candidates = std::move(fewer);
  }
  return candidates;
}

line::Standstill Graph::standstill() const {
  line::Standstill found;
  Indexes lasting = all_helds();
  reduce(lasting, People::kDoNotAct);
  std::map<std::string, std::vector<std::size_t>> quota_holders;
  for (std::size_t index = 0; index < helds_.size(); ++index) {
    const auto* quota = std::get_if<Admission>(&helds_[index].held->what);
    if (quota == nullptr) continue;
    found.stalled.insert(helds_[index].held->holding);
    if (lasting.contains(index)) found.lasting.insert(helds_[index].held->holding);
    for (const auto& entry : quota->amounts) quota_holders[entry.first].push_back(index);
  }

  const auto holders = holders_by_name(all_helds());
  for (auto& [resource, todo] : quota_holders) {
    std::set<std::string> followed;
    for (Indexes seen(todo.begin(), todo.end()); !todo.empty();) {
      const HeldNode& node = helds_[todo.back()];
      todo.pop_back();
      found.awaited[*node.run][resource] = 1;
      for (const std::size_t wait : node.until) {
        const auto& what = waits_[wait].awaited->what;
        std::vector<std::string> names;
        if (const auto* some = std::get_if<Permits>(&what)) names = {some->name};
        if (const auto* need = std::get_if<QuotaNeed>(&what)) names = names_in(need->cluster_queue, need->need.reach());
        std::erase_if(names, [&](const std::string& name) { return !followed.insert(name).second; });
        for (const std::string& name : names) {
          for (auto [holder, last] = holders.equal_range(name); holder != last; ++holder) {
            if (seen.insert(holder->second).second) todo.push_back(holder->second);
          }
        }
      }
    }
  }
  return found;
}

std::map<RunKey, std::map<std::string, std::string>> Graph::waiting_holders() const {
  const Indexes all = all_helds();
  const auto holders = holders_by_name(all);
  std::map<RunKey, std::map<std::string, std::string>> found;
  for (const auto& [wait, names] : lacks_beside(all, People::kAct)) {
    if (std::holds_alternative<Permits>(waits_[wait].awaited->what))
      found[*waits_[wait].run][names.front()] = helds_[holders.find(names.front())->second].stall->run_name;
  }
  return found;
}

std::string describe(const Graph& graph, const Graph::Circle& circle) {
  struct Part {
    std::set<std::string> held;
    std::set<std::string> awaited;
  };
  std::map<std::pair<Time, std::string>, Part> parts;
  const auto part_of = [&](const Stall* stall) -> Part& { return parts[{stall->submitted, stall->run_name}]; };
  for (const std::size_t index : circle.helds) {
    const auto& node = graph.helds()[index];
    if (!node.held->title.empty()) part_of(node.stall).held.insert(node.held->title);
  }
  for (const std::size_t index : circle.waits)
    part_of(graph.waits()[index].stall).awaited.insert(graph.waits()[index].awaited->title);
  std::vector<std::string> clauses;
  for (const auto& [run, part] : parts) {
    const auto holds = part.held.empty() ? "" : fmt::format("holds {} and ", fmt::join(part.held, ", "));
    clauses.push_back(fmt::format("run {} {}waits for {}", run.second, holds, fmt::join(part.awaited, ", ")));
  }
  return printable(fmt::format("{}", fmt::join(clauses, "; ")), kLongestDescription);
}

}  // namespace gangway::circles
