// Checks of single steps, and of what a run refers to.
#include <fmt/format.h>

#include <set>

#include "core/advice/checks.h"

namespace gangway {
namespace {

bool author_sets(const Run& run, NodeId node, Key key) {
  for (NodeId id = node; id != kNoNode; id = run[id].parent) {
    if (run[id].spec && run[id].spec->settings.find(key) != nullptr) return true;
  }
  return run.settings.find(key) != nullptr;
}

}  // namespace

void check_steps(const Subject& subject, Findings& found) {
  const Run& run = subject.run;
  for (const auto& missing : run.missing) {
    found.push_back({Severity::kNote, "reference-missing", "spec",
                     missing + " was not found, so its steps are not checked", "pass its file too"});
  }
  if (!run.cut_off.empty()) {
    found.push_back({Severity::kNote, std::string(kAdviceLeftOut), "spec",
                     fmt::format("steps past the limit of {} are not checked, and are queued and reserved for only as "
                                 "they start",
                                 run.cut_off),
                     "split it into smaller runs"});
  }
  for (const BudgetOutline& budget : subject.outline.budgets) {
    if (!budget.need_is_open || !budget.need.empty() || !run.missing.empty()) continue;
    found.push_back({Severity::kWarning, "reserves-nothing", subject.path_of(Key::kAdmit, budget.scope),
                     fmt::format("{} starts empty, since no step's requests are known yet", budget.title),
                     fmt::format("declare {}", key_name(Key::kRequests))});
  }
  std::set<const Template*> told;
  for (NodeId id = kRoot; id < run.size(); ++id) {
    const Node& node = run[id];
    const bool has_no_pod = node.kind == Node::Kind::kOther || node.kind == Node::Kind::kWait;
    if (!has_no_pod || !node.spec || !told.insert(node.spec.get()).second) continue;
    if (node.kind == Node::Kind::kOther && node.spec->settings.find(Key::kSlots) != nullptr) {
      found.push_back({Severity::kWarning, "slots-without-pod", subject.path_of(Key::kSlots, id),
                       fmt::format("{} makes no pod that could wait, so it runs without its slots", node.name),
                       "put the slots on the run"});
    }
    if (node.spec->settings.find(Key::kConcurrencyKey) != nullptr) {
      found.push_back(
          {Severity::kWarning, "key-without-pod", subject.path_of(Key::kConcurrencyKey, id),
           fmt::format("{} makes no pod that could wait, so it runs without its concurrency key", node.name),
           "put the key on the run"});
    }
  }
  for (const Part& part : subject.outline.parts) {
    const Node& step = run[part.node];
    if (step.spec && step.spec->runs_once && part.policy.on_eviction == OnEviction::kRetry &&
        author_sets(run, part.node, Key::kOnEviction)) {
      found.push_back({Severity::kWarning, "cannot-retry", subject.template_path(part.node),
                       fmt::format("{} would create its object twice, so a disruption of its pod fails it", step.name),
                       "give the object a fixed name, and use `action: apply`"});
    }
    if (!part.is_queued()) continue;
    if (step.spec->memoized && part.policy.is_elastic()) {
      found.push_back(
          {Severity::kError, "skip-memoized", subject.template_path(part.node),
           fmt::format("a member of {} that is skipped would be memoized as done, with no outputs", step.name),
           "memoize the template around the loop"});
    }
    if (step.spec->timeout && !part.reserved) {
      found.push_back(
          {Severity::kWarning, "timeout-in-queue", subject.template_path(part.node),
           fmt::format("the timeout of {} also runs while {} waits", format_duration(*step.spec->timeout), step.name),
           fmt::format("use {}, or allow for the queue", key_name(Key::kMaxExecTime))});
    }
  }
}

}  // namespace gangway
