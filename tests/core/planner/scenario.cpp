#include "tests/core/planner/scenario.h"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>

#include "core/model/stored/names.h"
#include "core/waits/wording.h"
#include "tests/catch.h"
#include "tests/core/planner/test_engine.h"

namespace gangway::testing {
namespace {

const Shape kOneCpu{{{"cpu", kOne}}};

std::string loop_path(int loop) { return fmt::format("/.work{}", loop); }

std::string difference(const std::vector<std::string>& expected, const std::vector<std::string>& got) {
  std::string text;
  for (const auto& line : expected) text += (std::ranges::count(got, line) > 0 ? "  " : "- ") + line + "\n";
  for (const auto& line : got) text += std::ranges::count(expected, line) > 0 ? "" : "+ " + line + "\n";
  return text;
}

}  // namespace

PodBuilder& PodBuilder::enqueued(const std::string& group, int size) {
  pod_.enqueued = pod_.queue_finalizer = true;
  pod_.group = group;
  pod_.group_size = size;
  pod_.queue_labels.queue = "default";
  return *this;
}

PodBuilder& PodBuilder::admitted() {
  pod_.queue_gated = false;
  return *this;
}

PodBuilder& PodBuilder::ungated() {
  pod_.gated = false;
  return admitted();
}

PodBuilder& PodBuilder::running() {
  pod_.on_node = pod_.started = true;
  pod_.phase = Pod::Phase::kRunning;
  node_.progress = Progress::kRunning;
  return ungated();
}

PodBuilder& PodBuilder::paid_by(const Workload& payer, const std::string& group) {
  const std::string seat_in = payer.role == Workload::Role::kSeat ? payer.queue : "";
  pod_.payment = std::make_shared<const Payment>(Payment{payer.uid, "main", Scenario::kCreated, group, seat_in});
  pod_.group = group;
  return running();
}

PodBuilder& PodBuilder::ended(Progress progress) {
  running();
  pod_.phase = progress == Progress::kSucceeded ? Pod::Phase::kSucceeded : Pod::Phase::kFailed;
  node_.progress = progress;
  run_.closed.insert(pod_.origin.instance);
  return *this;
}

PodBuilder& PodBuilder::failed_for_now() {
  ended(Progress::kFailed);
  node_.progress = Progress::kPending;
  node_.retried = true;
  return *this;
}

PodBuilder& PodBuilder::hidden(Cause cause) {
  running().terminating(cause).stopped(cause);
  pod_.phase = Pod::Phase::kFailed;
  pod_.end_hidden = pod_.finalizer = true;
  pod_.ended_at = Scenario::kCreated;
  return *this;
}

PodBuilder& PodBuilder::stopped(Cause cause) {
  pod_.stop = std::make_shared<const Stop>(stop_for({cause, "why"}, {}));
  return *this;
}

PodBuilder& PodBuilder::terminating(Cause cause) {
  pod_.terminating = true;
  pod_.disruption = Eviction{cause, "why"};
  pod_.deleted_at = Scenario::kCreated;
  pod_.kill_at = pod_.deleted_at + std::chrono::seconds(30);
  return *this;
}

WorkloadBuilder& WorkloadBuilder::admitted() {
  workload_.reserved = workload_.pods_ready = true;
  workload_.admitted_at = Scenario::kCreated;
  for (const auto& [resource, amount] : workload_.total()) workload_.held[flavored("default", resource)] = amount;
  return *this;
}

WorkloadBuilder& WorkloadBuilder::evicted(Cause cause) {
  workload_.eviction = Eviction{cause, "by Kueue"};
  return *this;
}

Scenario::Scenario(const RunSpec& spec) : width_(spec.width) {
  config.allow = {"skip", "protect", "keep-place"};
  const Resources quota{{"cpu", 8 * kOne}, {std::string(mark::kRunSlot), 2 * kOne}, {"door", 2 * kOne}};
  queues.local["team/default"] = {"all"};
  queues.local["team/other"] = {"all"};
  queues.workload_priorities["high"] = 10;
  queues.cluster["all"] = {.nominal = quota, .most = quota};

  run.ref = {"example.com/v1", "Run", "team", "run", "run-uid"};
  run.created = kCreated;
  run.ready = true;
  for (const auto& [key, value] : spec.run) run.settings.set(key, value);
  Template work{.name = "work", .shape = kOneCpu};
  for (const auto& [key, value] : spec.work) work.settings.set(key, value);
  if (spec.edit_work) spec.edit_work(work);
  const auto shared = std::make_shared<const Template>(work);
  const NodeId graph = run.add(kRoot, {.kind = Node::Kind::kGraph,
                                       .progress = Progress::kRunning,
                                       .path = "/",
                                       .name = "main",
                                       .spec = std::make_shared<const Template>(Template{.name = "main"})});
  for (int loop = 0; loop < spec.loops; ++loop) {
    const Node step{.kind = Node::Kind::kStep, .path = loop_path(loop), .name = "work", .spec = shared};
    const NodeId id =
        run.add(graph, width_ == 0 ? step : Node{.kind = Node::Kind::kLoop, .path = step.path, .name = "work"});
    for (int index = 0; index < width_; ++index) {
      Node item = step;
      item.path += fmt::format("({})", index);
      run.add(id, std::move(item));
    }
  }
  // Builders refer to nodes, which must not move when the run is sealed.
  run.nodes.shrink_to_fit();
}

Node& Scenario::node(int index, int loop) {
  return run[run.find(loop_path(loop) + (width_ == 0 ? "" : fmt::format("({})", index)))];
}

PodBuilder Scenario::pod(int index, int loop) {
  Node& step = node(index, loop);
  const auto name =
      fmt::format("work{}-{}{}", loop == 0 ? "" : std::to_string(loop), index, step.retried ? "-retry" : "");
  step.instance = name;
  step.progress = Progress::kPending;
  pods_.push_back({.name = name,
                   .uid = name,
                   .created = kCreated,
                   .origin = {.run = shared(run.ref),
                              .path = step.path,
                              .instance = name,
                              .first_attempt = !step.retried,
                              .engine = &kPlainEngine},
                   .traits = std::make_shared<const PodTraits>(PodTraits{.shape = kOneCpu}),
                   .role = "main",
                   .managed = true,
                   .gated = true,
                   .queue_gated = true});
  return {pods_.back(), step, run};
}

std::vector<PodBuilder> Scenario::enqueued_gang(int count, int loop) {
  std::vector<PodBuilder> members;
  members.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index)
    members.emplace_back(pod(index, loop).enqueued(gang(loop), count))->group_index = index;
  return members;
}

WorkloadBuilder Scenario::add_workload(const std::string& name, Workload::Role role, PodSet set) {
  const std::string digest = NewWorkload{.sets = {set}, .as_overhead = role == Workload::Role::kSlots}.digest();
  return WorkloadBuilder(workloads_.emplace_back(Workload{.ns = "team",
                                                          .name = name,
                                                          .uid = name,
                                                          .created = kCreated,
                                                          .role = role,
                                                          .owner_uids = {run.ref.uid},
                                                          .queue = "default",
                                                          .sets = {{"main", std::move(set)}},
                                                          .digest = digest}));
}

WorkloadBuilder Scenario::workload_of(PodBuilder pod) {
  WorkloadBuilder workload = add_workload("pod-" + pod->name, Workload::Role::kPods, {kOneCpu});
  workload->owner_uids = {pod->uid};
  return workload;
}

WorkloadBuilder Scenario::group_workload(int size, int loop) {
  return add_workload(gang(loop), Workload::Role::kPods, {kOneCpu, size});
}

WorkloadBuilder Scenario::slot() {
  return add_workload(name_for("slots in default "), Workload::Role::kSlots, {{{{std::string(mark::kRunSlot), kOne}}}});
}

WorkloadBuilder Scenario::reservation(int cpus) {
  return add_workload(name_for("reservation "), Workload::Role::kReservation, {kOneCpu, cpus});
}

WorkloadBuilder Scenario::seat(int number) {
  return add_workload(fmt::format("seat-{}", number), Workload::Role::kSeat, {kOneCpu});
}

WorkloadBuilder Scenario::job(StepsJob state) {
  WorkloadBuilder workload = add_workload("job-train", Workload::Role::kPods, {kOneCpu, 2});
  state.title = "Job train";
  workload->job = std::make_shared<const StepsJob>(std::move(state));
  return workload;
}

WorkloadBuilder Scenario::placeholder(int index) {
  WorkloadBuilder workload = add_workload(name_for(fmt::format("place {}", index)), Workload::Role::kPlaceholder, {});
  workload->sets.front().name = "unfitted";
  return workload;
}

std::string Scenario::name_for(const std::string& purpose) const {
  return object_name(run.ref.name, run.ref.uid, purpose);
}
std::string Scenario::gang(int loop) const { return name_for(fmt::format("gang {}(*)", loop_path(loop))); }
std::string Scenario::round(int number, int loop) const {
  return name_for(fmt::format("{} round {}", gang(loop), number));
}

Snapshot Scenario::snapshot() {
  if (!std::exchange(sealed_, true)) run.seal();
  Snapshot made{{config, ns, limits, queues}, queues, run_is_gone ? nullptr : &run, run_is_gone};
  made.awaiting_victims = awaiting_victims;
  for (const Pod& each : pods_) made.pods.push_back(&each);
  for (const Workload& each : workloads_) (each.job ? made.jobs : made.workloads).push_back(&each);
  made.family = family;
  made.shared = {findings, turns.value_or(line::Turns()), keys, makers_key};
  made.pods_in_namespace = pods_in_namespace;
  if (turns) return made;
  for (const auto& [queue, standing] : plan(made, now).report.line.standings) {
    for (const line::Batch& batch : standing.batches) {
      for (const line::Ticket& ticket : batch.held) made.shared.turns.go.insert(ticket.id);
    }
  }
  return made;
}

std::vector<std::string> Scenario::lines() {
  const Plan made = plan(snapshot(), now);
  auto all = describe_actions(made.actions, run.ledger);
  const auto is_in_kueue = [](const Pod& pod) { return pod.waiting() && pod.enqueued; };
  const auto enqueues = [](const Action& each) { return std::holds_alternative<action::Enqueue>(each); };
  // Whatever is enqueued now goes on waiting for quota, which only the cases about turns spell out.
  const bool hides_quota =
      !turns && std::ranges::any_of(made.actions, enqueues) && std::ranges::none_of(pods_, is_in_kueue);
  for (const Wait& wait : made.waits) {
    if (!hides_quota || wait.pods == 0 || !std::holds_alternative<wait::ForQuota>(wait.why))
      all.push_back(fmt::format("{} ({} gated): {}", wait.subject, wait.pods, describe(wait)));
  }
  std::map<std::string, std::string> names{{gang(), "<gang>"},
                                           {name_for("slots in default "), "<slot>"},
                                           {name_for("slots in other "), "<other slot>"},
                                           {name_for("reservation "), "<reservation>"}};
  for (int number = 0; number < 4; ++number) {
    names[name_for(fmt::format("seat work-{} 0", number))] = "<seat>";
    names[round(number)] = fmt::format("<round {}>", number);
    names[name_for(fmt::format("place {}", number))] = fmt::format("<placeholder {}>", number);
  }
  for (std::string& line : all) {
    for (const auto& [name, shown] : names) boost::replace_all(line, name, shown);
  }
  return all;
}

void check_cases(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    DYNAMIC_SECTION(each.name) {
      Scenario scenario(each.spec);
      each.set_up(scenario);
      const auto got = scenario.lines();
      INFO(difference(each.expected, got));
      const bool is_as_expected = got == each.expected;
      CHECK(is_as_expected);
    }
  }
}

}  // namespace gangway::testing
