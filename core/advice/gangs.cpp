// Checks of each gang by itself.
#include <fmt/format.h>

#include <functional>

#include <algorithm>
#include <map>
#include <ranges>

#include "core/advice/checks.h"

namespace gangway {
namespace {

void check_size(const Subject& subject, const GangOutline& gang, Findings& found) {
  const auto counted = static_cast<int>(gang.members.size());
  const NodeId step = gang.members.front();
  const auto& declared = gang.policy.gang_size;
  if (declared && !gang.open && (gang.conditional ? *declared > counted : *declared != counted)) {
    found.push_back({Severity::kError, "gang-size-wrong", subject.path_of(Key::kGangSize, step),
                     fmt::format("it is {}, but {} has {} members", *declared, gang.title, counted),
                     "remove it, since the size can be read"});
  } else if (gang.size && gang.policy.gang_min > gang.size) {
    found.push_back({Severity::kNote, "gang-min-too-large", subject.path_of(Key::kGangMin, step),
                     fmt::format("gangway.dev/gang-min is {}, so all {} members of {} start together",
                                 *gang.policy.gang_min, *gang.size, gang.title),
                     fmt::format("make it less than {} to let some start later", *gang.size)});
  }
}

void check_rest(const Subject& subject, const GangOutline& gang, Findings& found) {
  if (!gang.policy.skip_rest || gang.policy.gang_min) return;
  found.push_back(
      {Severity::kWarning, "gang-min-needed", subject.path_of(Key::kGangRest, gang.members.front()),
       fmt::format("{} has no gangway.dev/gang-min, so it waits for all its members and skips none", gang.title),
       "set gangway.dev/gang-min to the fewest that are worth starting"});
}

void check_shapes(const Subject& subject, const GangOutline& gang, Findings& found) {
  const auto known = subject.surroundings.queues.most_pod_sets;
  if (gang.reserved || gang.shapes <= known.value_or(kPodSetsInOldestKueue)) return;
  const std::size_t most = known.value_or(kPodSetsInNewestKueue);
  const bool fits_some_kueue = gang.shapes <= most;
  const auto limit = fits_some_kueue ? fmt::format("{} before 0.18, and {} from 0.19", kPodSetsInOldestKueue, most)
                                     : std::to_string(most);
  found.push_back({gang.conditional || fits_some_kueue ? Severity::kWarning : Severity::kError, "too-many-shapes",
                   subject.template_path(gang.members.front()),
                   fmt::format("{} has {} shapes of pod, and Kueue takes {}", gang.title, gang.shapes, limit),
                   "give more members the same requests and nodes"});
}

// A setting on a run or graph reaches many steps, and is a mistake only if it does nothing for any of them. For each
// template or run whose `key` is such a mistake, this returns one of the steps that it reaches.
std::vector<NodeId> find_useless(const Subject& subject, Key key, std::string_view off,
                                 const std::function<std::optional<bool>(const Part&)>& is_useful_to) {
  const Run& run = subject.run;
  std::map<std::string, std::pair<NodeId, bool>> uses;
  for (const Part& part : subject.outline.parts) {
    if (part.admission == Part::Admission::kUndecided) return {};
    const std::optional<bool> is_useful = part.is_queued() ? is_useful_to(part) : std::nullopt;
    if (!is_useful) continue;
    NodeId holder = part.node;
    while (holder != kNoNode && (!run[holder].spec || run[holder].spec->settings.find(key) == nullptr))
      holder = run[holder].parent;
    const Setting* setting = (holder == kNoNode ? run.settings : run[holder].spec->settings).find(key);
    if (setting == nullptr || setting->value == off) continue;
    const std::string name = holder == kNoNode ? "" : run[holder].spec->name;
    uses.try_emplace(name, part.node, false).first->second.second |= *is_useful;
  }
  std::vector<NodeId> steps;
  for (const auto& [holder, use] : uses) {
    if (!use.second) steps.push_back(use.first);
  }
  return steps;
}

void check_gangs_of_one(const Subject& subject, Findings& found) {
  const auto makes_gang = [&](const Part& part) -> std::optional<bool> {
    if (part.policy.gang == Gang::kNone) return std::nullopt;
    return part.gang >= 0 && subject.outline.gangs[static_cast<std::size_t>(part.gang)].size != 1;
  };
  for (const NodeId step : find_useless(subject, Key::kGang, "false", makes_gang)) {
    found.push_back({Severity::kWarning, "gang-of-one", subject.path_of(Key::kGang, step),
                     fmt::format("{} is a gang of one", subject.run[step].name),
                     "put it in a loop, or give \"layer\" to the steps that start with it"});
  }
}

void check_rendezvous(const Subject& subject, Findings& found) {
  const auto is_in_gang = [](const Part& part) { return std::optional(part.policy.gang != Gang::kNone); };
  // A template that was not found may have the gang.
  if (!subject.run.missing.empty()) return;
  for (const NodeId step : find_useless(subject, Key::kRendezvous, "none", is_in_gang)) {
    found.push_back({Severity::kError, "rendezvous-without-gang", subject.path_of(Key::kRendezvous, step),
                     fmt::format("{} is in no gang, so it has nobody to meet", subject.run[step].name),
                     "set gangway.dev/gang too, or remove this"});
  }
}

// By node: a queued daemon among its siblings that starts before it, and so still runs beside it.
std::map<NodeId, NodeId> find_earlier_daemons(const Subject& subject) {
  const Run& run = subject.run;
  std::vector<std::pair<NodeId, NodeId>> open;
  for (NodeId id = kRoot; id < run.size(); ++id) {
    for (const NodeId item : run.items_of(id) | std::views::take(1)) {
      if (run[item].spec && run[item].spec->daemon && !step_policy(run, item, nullptr, subject.surroundings.site).skip)
        open.emplace_back(id, item);
    }
  }
  std::vector<std::vector<NodeId>> followers(open.empty() ? 0 : run.nodes.size());
  for (NodeId id = kRoot; id < std::ssize(followers); ++id) {
    for (const NodeId earlier : run[id].after) followers[static_cast<std::size_t>(earlier)].push_back(id);
  }
  std::map<NodeId, NodeId> daemons;
  while (!open.empty()) {
    const auto [id, daemon] = open.back();
    open.pop_back();
    for (const NodeId later : followers[static_cast<std::size_t>(id)]) {
      if (daemons.emplace(later, daemon).second) open.emplace_back(later, daemon);
    }
  }
  return daemons;
}

void check_daemons(const Subject& subject, Findings& found) {
  const auto daemons = find_earlier_daemons(subject);
  for (const Part& part : subject.outline.parts) {
    if (part.gang < 0 || part.reserved) continue;
    NodeId id = part.node;
    while (id != kNoNode && !daemons.contains(id)) id = subject.run[id].parent;
    const NodeId daemon = id == kNoNode ? kNoNode : daemons.at(id);
    if (daemon == kNoNode) continue;
    found.push_back({Severity::kWarning, "daemon-before-gang", subject.template_path(daemon),
                     fmt::format("daemon {} holds quota while gang {} waits, so runs can block each other",
                                 subject.run[daemon].name, subject.run[part.node].name),
                     "set gangway.dev/admit: reserve around both"});
  }
}

}  // namespace

void check_gangs(const Subject& subject, Findings& found) {
  for (const GangOutline& gang : subject.outline.gangs) {
    check_size(subject, gang, found);
    check_rest(subject, gang, found);
    check_shapes(subject, gang, found);
  }
  check_gangs_of_one(subject, found);
  check_rendezvous(subject, found);
  check_daemons(subject, found);
}

}  // namespace gangway
