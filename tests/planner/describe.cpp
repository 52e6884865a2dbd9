// A plan's actions as lines of text.
#include <fmt/format.h>

#include "tests/planner/scenario.h"

namespace gangway::testing {
namespace {

using Lines = std::vector<std::string>;

std::string rank_text(const std::optional<Rank>& rank) {
  return rank ? fmt::format(", rank {} of {}", rank->index, rank->size) : "";
}

Lines describe_ledger(const Ledger& before, const Ledger& after) {
  Lines lines;
  if (after.pause != before.pause)
    lines.push_back(after.pause ? fmt::format("pause{}: {}", after.pause->now ? " now" : "", after.pause->reason)
                                : "end the pause");
  for (const auto& [gang, record] : after.gangs) {
    if (before.gangs.contains(gang) && before.gangs.at(gang) == record) continue;
    lines.push_back(
        fmt::format("note that {} is {}{}{}", gang, record.group,
                    record.stopping.empty() ? "" : fmt::format("; stop {}: {}", record.stopping, record.why),
                    record.not_before ? fmt::format("; false start {}", record.false_starts) : ""));
  }
  if (after.clocks != before.clocks) lines.push_back(after.clocks.empty() ? "stop the clocks" : "start a clock");
  if (after.woken != before.woken) lines.emplace_back("wake the engine");
  return lines;
}

struct Describer {
  const Ledger& before;

  Lines operator()(const action::WriteRun& write) const {
    Lines lines = write.ledger ? describe_ledger(before, *write.ledger) : Lines();
    if (write.held) lines.emplace_back(*write.held ? "hold the run" : "end the hold");
    return lines;
  }
  Lines operator()(const action::RecordEvent& event) const {
    if (event.reason == "Waiting" || event.reason == "Paused") return {};
    return {"event " + event.reason};
  }
  Lines operator()(const action::Resume& resume) const { return {"resume " + resume.instance}; }
  Lines operator()(const action::EnsurePodGroup& group) const {
    return {fmt::format("PodGroup {} of {}", group.name, group.count)};
  }
  Lines operator()(const action::DeletePodGroup& group) const { return {"delete PodGroup " + group.name}; }
  Lines operator()(const action::CreateWorkload& create) const {
    const Resources need = total(create.workload.sets);
    return {"create " + create.workload.name + (need.empty() ? "" : " for " + describe(need))};
  }
  Lines operator()(const action::DeleteWorkload& remove) const { return {"delete " + remove.workload.name}; }
  Lines operator()(const action::ChangeStatus& change) const {
    const std::map<StatusChange, std::string> verbs{{StatusChange::kFinish, "finish "},
                                                    {StatusChange::kPodsReady, "mark ready "},
                                                    {StatusChange::kRequeue, "requeue "}};
    return {verbs.at(change.change) + change.workload.name};
  }
  Lines operator()(const action::Activate& activate) const { return {"activate " + activate.workload.name}; }
  Lines operator()(const action::SetPriority& set) const { return {"protect " + set.workload.name}; }
  Lines operator()(const action::Enqueue& enqueue) const {
    const QueueEntry& entry = enqueue.entry;
    const auto group = entry.group.empty() ? "" : fmt::format(" in {} of {}", entry.group, entry.count);
    return {"enqueue " + enqueue.pod.name + group + rank_text(entry.rank)};
  }
  Lines operator()(const action::Ungate& ungate) const { return {"ungate " + ungate.pod.name}; }
  Lines operator()(const action::Exempt& exempt) const { return {"exempt " + exempt.pod.name}; }
  Lines operator()(const action::Pay& pay) const { return {"pay for " + pay.pod.name + rank_text(pay.rank)}; }
  Lines operator()(const action::Fail& fail) const { return {fmt::format("fail {}: {}", fail.pod.name, fail.message)}; }
  Lines operator()(const action::Stop& stop) const { return {fmt::format("stop {}: {}", stop.pod.name, stop.message)}; }
  Lines operator()(const action::Recreate& recreate) const { return {"recreate " + recreate.pod.name}; }
  Lines operator()(const action::RemoveFinalizers& removal) const {
    return {fmt::format("free {} of{}{}{}", removal.pod.name, removal.gates ? " gates" : "",
                        removal.our_finalizer ? " our finalizer" : "",
                        removal.queue_finalizer ? " Kueue's finalizer" : "")};
  }
};

}  // namespace

std::vector<std::string> describe_actions(const std::vector<Action>& actions, const Ledger& before) {
  Lines all;
  for (const Action& action : actions) {
    for (auto& line : std::visit(Describer{before}, action)) all.push_back(std::move(line));
  }
  return all;
}

}  // namespace gangway::testing
