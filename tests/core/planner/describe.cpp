// A plan's actions as lines of text.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/core/planner/scenario.h"

namespace gangway::testing {
namespace {

using Lines = std::vector<std::string>;

std::string rank_text(const std::optional<Rank>& rank) {
  return rank ? fmt::format(", rank {} of {}", rank->index, rank->size) : "";
}

std::string marks_text(const StartMarks& marks) {
  return rank_text(marks.rank) + (marks.requeues.all > 0 ? fmt::format(", requeue {}", marks.requeues.all) : "") +
         (marks.finalizer ? "" : ", without our finalizer") + (marks.leader_of.empty() ? "" : ", as leader") +
         (marks.leader == "localhost" ? ", as its own leader" : "");
}

std::string priority_text(const Priority& priority) {
  return priority == Priority() ? "" : fmt::format(" at priority {} of {}", priority.value, priority.class_name);
}

Lines describe_ledger(const Ledger& before, const Ledger& after) {
  Lines lines;
  if (after.pause != before.pause)
    lines.push_back(after.pause
                        ? fmt::format("pause{}: {}", after.pause->stops_steps ? " now" : "", after.pause->reason)
                        : "end the pause");
  for (const auto& [gang, record] : after.gangs) {
    if (before.record_of(gang).selection != record.selection) {
      lines.push_back(fmt::format("select {}", fmt::join(record.selection.value_or(Selection()).members, ", ")));
      continue;
    }
    if (before.gangs.contains(gang) && before.gangs.at(gang) == record) continue;
    lines.push_back(fmt::format(
        "note that {} is {}{}{}", gang, record.group,
        record.stopping.empty() ? "" : fmt::format("; stop {}: {}", record.stopping, stored_message(record.stop)),
        record.not_before ? fmt::format("; false start {}", record.false_starts) : ""));
  }
  if (after.right_of_way != before.right_of_way)
    lines.push_back(after.right_of_way ? "right of way for " + *after.right_of_way->paths.begin()
                                       : "end the right of way");
  if (after.keys.superseded != before.keys.superseded) lines.emplace_back("note that a newer run has had the key");
  if (after.keys.cancelled && !before.keys.cancelled) lines.push_back("cancelled by " + after.keys.cancelled->by);
  if (after.clocks != before.clocks) lines.push_back(after.clocks.empty() ? "stop the clocks" : "start a clock");
  for (const auto& count : after.requeues) {
    if (std::ranges::count(before.requeues, count) == 0) lines.push_back(fmt::format("count requeue {}", count.second));
  }
  for (const auto& count : after.losses) {
    if (std::ranges::count(before.losses, count) == 0) lines.push_back(fmt::format("count loss {}", count.second));
  }
  for (const auto& [claim, records] : after.flavors) {
    if (before.flavors.contains(claim) && before.flavors.at(claim) == records) continue;
    for (const auto& [flavor, record] : records)
      lines.push_back(record.left > 0 ? "leave " + flavor
                                      : fmt::format("{} lost on {}", record.attempts.size(), flavor));
  }
  if (after.woken != before.woken) lines.emplace_back("wake the engine");
  return lines;
}

struct Describer {
  const Ledger& before;

  Lines operator()(const action::WriteRun& write) const {
    Lines lines = write.ledger ? describe_ledger(before, *write.ledger) : Lines();
    if (write.held) lines.emplace_back(*write.held ? "hold the run" : "end the hold");
    if (write.stop) lines.emplace_back(write.stop == ExitHandlers::kRun ? "end the run" : "end the run at once");
    return lines;
  }
  Lines operator()(const action::RecordEvent& event) const {
    if (event.reason == "Waiting" || event.reason == "Paused") return {};
    return {"event " + event.reason + (event.requeue ? fmt::format(" for {}", cause_name(*event.requeue)) : "")};
  }
  // The waits show the same.
  Lines operator()(const action::Explain& /*explain*/) const { return {}; }
  Lines operator()(const action::Resume& resume) const { return {"resume " + resume.instance}; }
  Lines operator()(const action::CloseReport& close) const { return {"close the report of " + close.instance}; }
  Lines operator()(const action::EnsurePodGroup& group) const {
    return {fmt::format("PodGroup {} of {}", group.name, group.count)};
  }
  Lines operator()(const action::DeletePodGroup& group) const { return {"delete PodGroup " + group.name}; }
  Lines operator()(const action::EnsureService& service) const { return {"Service for " + service.gang}; }
  Lines operator()(const action::DeleteService& /*service*/) const { return {"delete a Service"}; }
  Lines operator()(const action::CreateWorkload& create) const {
    const Resources need = total(create.workload.sets);
    return {"create " + create.workload.name + (need.empty() ? "" : " for " + describe(need)) +
            priority_text(create.workload.priority)};
  }
  Lines operator()(const action::DeleteWorkload& remove) const { return {"delete " + remove.workload.name}; }
  Lines operator()(const action::ChangeStatus& change) const {
    const std::map<StatusChange, std::string> verbs{{StatusChange::kFinish, "finish "},
                                                    {StatusChange::kPodsReady, "mark ready "},
                                                    {StatusChange::kStopReadyClock, "stop Kueue's clock of "},
                                                    {StatusChange::kStartReadyClock, "start Kueue's clock of "},
                                                    {StatusChange::kRequeue, "requeue "},
                                                    {StatusChange::kWithdraw, "withdraw "},
                                                    {StatusChange::kReturn, "return "}};
    return {verbs.at(change.change) + change.workload.name};
  }
  Lines operator()(const action::SetPriority& set) const {
    return {set.priority == INT32_MAX ? "protect " + set.workload.name
                                      : fmt::format("put {} back at priority {}", set.workload.name, set.priority)};
  }
  Lines operator()(const action::UpdateWorkload& update) const {
    const NewWorkload& wanted = update.wanted;
    const auto sets = fmt::format(", for {}{}", describe(total(wanted.sets)), wanted.as_overhead ? " as overhead" : "");
    return {fmt::format("update {}: queue {}{}{}", update.workload.name, wanted.queue, priority_text(wanted.priority),
                        wanted.sets.empty() ? "" : sets)};
  }
  Lines operator()(const action::Reclaim& reclaim) const {
    Lines lines;
    for (const auto& [set, count] : reclaim.pods) lines.push_back(fmt::format("reclaim {} of {}", count, set));
    return lines;
  }
  Lines operator()(const action::ChangeJob& change) const {
    const std::map<JobChange, std::string> verbs{
        {JobChange::kPause, "pause "}, {JobChange::kResume, "resume "}, {JobChange::kLeave, "leave "}};
    return {verbs.at(change.change) + change.workload.name};
  }
  Lines operator()(const action::Relabel& relabel) const {
    const auto& [queue, priority] = relabel.labels;
    return {fmt::format("move {} to {}{}", relabel.pod.name, queue, priority.empty() ? "" : " at " + priority)};
  }
  Lines operator()(const action::Enqueue& enqueue) const {
    const QueueEntry& entry = enqueue.entry;
    const auto group = entry.group.empty() ? "" : fmt::format(" in {} of {}", entry.group, entry.count);
    return {
        "enqueue " + enqueue.pod.name + group + rank_text(entry.rank) +
        (entry.round.empty() ? "" : ", following " + entry.round) +
        (entry.index && entry.rank && entry.index != entry.rank->index ? fmt::format(", index {}", *entry.index) : "") +
        (entry.labels.queue == "default" ? "" : ", to queue " + entry.labels.queue) +
        (enqueue.node_affinity.find("spot") == std::string::npos ? "" : ", not on spot")};
  }
  Lines operator()(const action::Ungate& ungate) const {
    return {"ungate " + ungate.pod.name + marks_text(ungate.marks)};
  }
  Lines operator()(const action::Exempt& exempt) const { return {"exempt " + exempt.pod.name}; }
  Lines operator()(const action::Pay& pay) const { return {"pay for " + pay.pod.name + marks_text(pay.marks)}; }
  Lines operator()(const action::Fail& fail) const { return {fmt::format("fail {}: {}", fail.pod.name, fail.message)}; }
  Lines operator()(const action::Rehearse& rehearse) const { return {"rehearse " + rehearse.member.name}; }
  Lines operator()(const action::StopPod& stop) const {
    constexpr std::array kVerbs{"stop", "stop and keep", "mark"};
    return {fmt::format("{} {}: {}", kVerbs.at(static_cast<std::size_t>(stop.by)), stop.pod.name,
                        stored_message(stop.stop))};
  }
  Lines operator()(const action::Skip& skip) const { return {"skip " + skip.pod.name}; }
  Lines operator()(const action::Expire& expire) const { return {"expire " + expire.pod.name}; }
  Lines operator()(const action::Remove& removal) const {
    return {(removal.force ? "force out " : "recreate ") + removal.pod.name};
  }
  Lines operator()(const action::RemoveFinalizers& removal) const {
    return {fmt::format("free {} of{}{}{}{}", removal.pod.name, removal.gates ? " gates" : "",
                        removal.our_finalizer ? " our finalizer" : "",
                        removal.queue_finalizer ? " Kueue's finalizer" : "",
                        removal.engine_finalizer.empty() ? "" : " its engine's finalizer")};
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
