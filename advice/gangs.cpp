// Checks of each gang by itself.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "advice/checks.h"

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

// A setting on a run or graph also reaches steps that have no loop. It is a mistake only if it makes no gang at all.
void check_gangs_of_one(const Subject& subject, Findings& found) {
  const Run& run = subject.run;
  struct Use {
    NodeId step;
    bool makes_gang = false;
  };
  std::map<std::string, Use> uses;
  for (const Part& part : subject.outline.parts) {
    if (part.admission == Part::Admission::kUndecided) return;
    if (!part.is_queued() || part.policy.gang == Gang::kNone) continue;
    NodeId holder = part.node;
    while (holder != kNoNode && (!run[holder].spec || run[holder].spec->settings.find(Key::kGang) == nullptr))
      holder = run[holder].parent;
    if (holder == kNoNode && run.settings.find(Key::kGang) == nullptr) continue;
    Use& use = uses.try_emplace(holder == kNoNode ? "" : run[holder].spec->name, Use{part.node}).first->second;
    use.makes_gang |= part.gang >= 0 && subject.outline.gangs[static_cast<std::size_t>(part.gang)].size != 1;
  }
  for (const auto& [holder, use] : uses) {
    if (use.makes_gang) continue;
    found.push_back({Severity::kWarning, "gang-of-one", subject.path_of(Key::kGang, use.step),
                     fmt::format("{} is a gang of one", run[use.step].name),
                     "put it in a loop, or give \"layer\" to the steps that start with it"});
  }
}

// A queued daemon that starts before `step` and still runs beside it.
NodeId earlier_daemon(const Subject& subject, NodeId step) {
  const Run& run = subject.run;
  std::vector<NodeId> open;
  for (NodeId id = step; id != kNoNode; id = run[id].parent)
    open.insert(open.end(), run[id].after.begin(), run[id].after.end());
  for (std::set<NodeId> seen; !open.empty();) {
    const NodeId id = open.back();
    open.pop_back();
    if (!seen.insert(id).second) continue;
    const NodeId item = run[id].kind == Node::Kind::kLoop && !run[id].children.empty() ? run[id].children.front() : id;
    if (run[item].spec && run[item].spec->daemon && !step_policy(run, item, nullptr, subject.surroundings.site).skip)
      return item;
    open.insert(open.end(), run[id].after.begin(), run[id].after.end());
  }
  return kNoNode;
}

void check_daemons(const Subject& subject, Findings& found) {
  for (const Part& part : subject.outline.parts) {
    const NodeId daemon = part.gang < 0 || part.reserved ? kNoNode : earlier_daemon(subject, part.node);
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
  check_daemons(subject, found);
}

}  // namespace gangway
