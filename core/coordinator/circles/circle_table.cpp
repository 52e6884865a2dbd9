#include "core/coordinator/circles/circle_table.h"

#include <algorithm>

namespace gangway::circles {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLeastBetweenLooks = 250ms;
// Quota changes with no report, and a circle lasts by time alone.
constexpr Duration kMostBetweenLooks = 1s;
// Reports are made at different times, so a circle can show for a moment that never was.
constexpr Duration kLastsBeforeGivingBack = 3s;
constexpr Duration kLastsBeforeFailing = 10s;
constexpr Duration kLongestRescue = 1min;
// Two runs can hand a thing back and forth, and an engine can retry a failed step without end.
constexpr int kMostSacrifices = 3;

}  // namespace

void CircleTable::record(const RunKey& run, Stall stall, bool is_under_way) {
  if (!is_under_way) sacrifices_.erase(run);
  // The plan has had its one chance to fail something.
  for (Rescue& rescue : rescues_) {
    std::erase_if(rescue.ways_out,
                  [&](const auto& way) { return way.first == run && way.second.kind != WayOut::Kind::kGiveBack; });
  }
  if (stall.awaited.empty()) {
    has_news_ |= stalls_.erase(run) > 0;
  } else if (Stall& known = stalls_[run]; known != stall) {
    known = std::move(stall);
    has_news_ = true;
  }
}

std::optional<Instant> CircleTable::next_look() const {
  if (has_news_) return last_look_ + kLeastBetweenLooks;
  return stalls_.empty() && rescues_.empty() ? std::nullopt : std::optional(last_look_ + kMostBetweenLooks);
}

bool CircleTable::is_awaited(const WaitId& wait) const {
  const auto stall = stalls_.find(wait.first);
  return stall != stalls_.end() && std::ranges::count(stall->second.awaited, wait.second, &Awaited::id) > 0;
}

void CircleTable::end_rescues(Instant now, std::set<RunKey>& wake) {
  std::erase_if(rescues_, [&](const Rescue& rescue) {
    if (now < rescue.until && std::ranges::all_of(rescue.waits, std::bind_front(&CircleTable::is_awaited, this)))
      return false;
    for (const auto& way : rescue.ways_out) wake.insert(way.first);
    return true;
  });
}

CircleTable::Sacrifices& CircleTable::sacrifices_of(const RunKey& run) {
  Sacrifices& made = sacrifices_[run];
  if (const int progress = stalls_.at(run).progress; progress > made.progress) made = {progress, {}, made.failures};
  return made;
}

std::multimap<RunKey, WayOut> CircleTable::find_ways_out(const Graph& graph, const Graph::Circle& circle,
                                                         Duration lasted) {
  std::multimap<RunKey, WayOut> ways;
  if (lasted < kLastsBeforeGivingBack) return ways;
  std::vector<std::size_t> unused;
  // A run lists its own things from the oldest, and the youngest gives way first.
  std::copy_if(circle.helds.rbegin(), circle.helds.rend(), std::back_inserter(unused), [&](std::size_t index) {
    const auto& node = graph.helds()[index];
    return node.held->can_give_back && sacrifices_of(*node.run).given_back[node.held->id] < kMostSacrifices;
  });
  std::ranges::stable_sort(unused, std::greater(),
                           [&](std::size_t index) { return graph.helds()[index].stall->submitted; });
  for (const std::size_t index : graph.to_give_back(circle, std::move(unused))) {
    const auto& node = graph.helds()[index];
    ++sacrifices_of(*node.run).given_back[node.held->id];
    ways.emplace(*node.run, WayOut{WayOut::Kind::kGiveBack, node.held->id, describe(graph, circle)});
  }
  if (!ways.empty() || lasted < kLastsBeforeFailing) return ways;

  const auto& youngest = graph.waits()[std::ranges::max(circle.waits, {}, [&](std::size_t index) {
    const auto& node = graph.waits()[index];
    return std::tuple(node.stall->submitted, node.awaited->has_pods, index);
  })];
  const bool spares_run = youngest.awaited->has_pods && ++sacrifices_[*youngest.run].failures <= kMostSacrifices;
  ways.emplace(*youngest.run, WayOut{spares_run ? WayOut::Kind::kFailPods : WayOut::Kind::kStopRun,
                                     youngest.awaited->id, describe(graph, circle)});
  return ways;
}

std::set<RunKey> CircleTable::advance(Instant now, const std::function<bool(const RunKey&)>& is_due) {
  has_news_ = false;
  last_look_ = now;
  std::set<RunKey> wake;
  end_rescues(now, wake);
  const Graph graph(stalls_, queues_, usage_);
  std::map<WaitId, Instant> circling;
  for (const Graph::Circle& circle : graph.circles()) {
    Rescue rescue{.until = now + kLongestRescue};
    for (const std::size_t index : circle.waits)
      rescue.waits.emplace(*graph.waits()[index].run, graph.waits()[index].awaited->id);
    // Runs that keep joining a circle must not keep it young.
    Instant since = now;
    for (const WaitId& wait : rescue.waits) {
      const auto known = circling_since_.find(wait);
      since = std::min(since, circling[wait] = known != circling_since_.end() ? known->second : now);
    }
    if (std::ranges::any_of(rescue.waits, is_due, &WaitId::first)) continue;
    rescue.ways_out = find_ways_out(graph, circle, std::chrono::floor<Duration>(now - since));
    if (rescue.ways_out.empty()) continue;
    for (const WaitId& wait : rescue.waits) circling.erase(wait);
    // A run that gives way stops waiting by that alone, which says nothing of the others.
    const auto is_sacrificed = [&](const WaitId& wait) { return rescue.ways_out.contains(wait.first); };
    if (!std::ranges::all_of(rescue.waits, is_sacrificed)) std::erase_if(rescue.waits, is_sacrificed);
    for (const auto& way : rescue.ways_out) wake.insert(way.first);
    rescues_.push_back(std::move(rescue));
  }
  circling_since_ = std::move(circling);

  standstill_ = graph.standstill();
  for (const Rescue& rescue : rescues_) {
    for (const WaitId& wait : rescue.waits) standstill_.rescued.insert(wait.first);
  }
  auto holders = graph.waiting_holders();
  for (const auto* side : {&holders, &holders_}) {
    for (const auto& [run, names] : *side) {
      if (!holders.contains(run) || !holders_.contains(run) || holders.at(run) != holders_.at(run)) wake.insert(run);
    }
  }
  holders_ = std::move(holders);
  return wake;
}

Findings CircleTable::findings_of(const RunKey& run) const {
  Findings findings;
  for (const Rescue& rescue : rescues_) {
    for (auto [way, last] = rescue.ways_out.equal_range(run); way != last; ++way)
      findings.ways_out.push_back(way->second);
  }
  if (const auto holders = holders_.find(run); holders != holders_.end()) findings.holders = holders->second;
  return findings;
}

}  // namespace gangway::circles
