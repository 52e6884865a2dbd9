#include "cli/edit/move.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/model/stored/names.h"
#include "tests/catch.h"
#include "tests/cli/objects.h"

namespace gangway::cli {
namespace {

const Destination kToFast{{Key::kQueue, "fast"}};
const Destination kToHigh{{Key::kPriorityClass, "high"}};
const std::string kInSlow = "kueue.x-k8s.io/queue-name: slow";
const std::string kInFast = "kueue.x-k8s.io/queue-name: fast";
const std::string kEnqueued = "kueue.x-k8s.io/managed: 'true', ";
const std::string kOurGate = "schedulingGates: [{name: gangway.dev/admission}]";
const std::string kBothGates = "schedulingGates: [{name: gangway.dev/admission}, {name: kueue.x-k8s.io/admission}]";

// Each field is a part of a YAML map.
struct Movable {
  std::string metadata;
  std::string spec;
  std::string outer;
  std::string inner;
  std::string status;

  [[nodiscard]] std::string workflow() const {
    return fmt::format(
        "{{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {{name: w, namespace: a, uid: u, {}}}, "
        "status: {{{}}}, spec: {{entrypoint: main, templates: ["
        "{{name: main, metadata: {{labels: {{{}}}}}, steps: [[{{name: one, template: work}}]]}}, "
        "{{name: work, metadata: {{labels: {{{}}}}}, container: {{}}}}], {}}}}}",
        metadata, status, outer, inner, spec);
  }
};

std::string movable_pipeline_run(const std::string& annotations, const std::string& task_labels) {
  return "{apiVersion: tekton.dev/v1, kind: PipelineRun, metadata: {name: w, namespace: a, uid: u, annotations: {" +
         annotations + "}}, spec: {pipelineSpec: {tasks: [{name: build, taskSpec: {steps: [{}], metadata: {labels: {" +
         task_labels + "}}}}]}}}";
}

RunKey fill_for_move(ClusterView& cluster, const std::string& objects, const std::string& config) {
  cluster.knows_config = !config.empty();
  if (cluster.knows_config) cluster.cache.configure(parse_config(config, "config"));
  add_yaml(cluster.cache, R"(
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: a, name: fast}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: high}, value: 9}
---
)" + objects);
  return cluster.find("w");
}

TEST_CASE("a move is refused with the setting that would win") {
  struct Case {
    std::string name;
    std::string run;
    std::string obstacles;
    std::string others;
    std::string config = "{}";
    Destination destination = kToFast;
    std::optional<Source::Role> unreadable;
  };
  const std::string plain = Movable{.metadata = "labels: {" + kInSlow + "}"}.workflow();
  const std::string own = "template work has its own kueue.x-k8s.io/queue-name";
  const std::string on_run = "[kueue.x-k8s.io/queue-name] is \"slow\", and beats its label";
  const std::string done = "nodes: {n: {name: 'w[0].one', type: Pod, phase: Succeeded}}";
  const auto rule = [](const std::string& match, const std::string& set, bool enforce) {
    return fmt::format("{{match: {{{}}}, set: {{{}}}, enforce: {}}}, ", match, set, enforce);
  };
  const std::vector<Case> cases{
      {"its label", plain, ""},
      {"a default", plain, "", "", "defaults: {" + kInSlow + "}"},
      {"its annotation", Movable{.metadata = "annotations: {" + kInSlow + "}"}.workflow(),
       "the run's metadata.annotations" + on_run},
      {"an annotation that agrees", Movable{.metadata = "annotations: {" + kInFast + "}"}.workflow(), ""},
      {"podMetadata", Movable{.spec = "podMetadata: {labels: {" + kInSlow + "}}"}.workflow(),
       "the run's spec.podMetadata.labels" + on_run},
      {"workflowMetadata", Movable{.spec = "workflowMetadata: {labels: {" + kInSlow + "}}"}.workflow(),
       "the run's spec.workflowMetadata.labels" + on_run},
      {"a step's template", Movable{.inner = kInSlow}.workflow(), own + ": slow"},
      {"a template around it", Movable{.outer = kInSlow}.workflow(), "template main has its own " + kInSlow},
      {"a variable", Movable{.inner = "kueue.x-k8s.io/queue-name: '{{=a + b}}'"}.workflow(), own},
      {"a template that agrees", Movable{.outer = kInSlow, .inner = kInFast}.workflow(), ""},
      {"the other key", Movable{.inner = kInSlow}.workflow(), "", "", "{}", kToHigh},
      {"a step that has ended", Movable{.inner = kInSlow, .status = done}.workflow(), ""},
      {"a step that has quota", Movable{.inner = kInSlow}.workflow(), "", step_pod("one", kEnqueued, "")},
      {"a step that waits", Movable{.inner = kInSlow}.workflow(), own + ": slow",
       step_pod("one", kEnqueued, kBothGates)},
      {"a pod with the old label", plain, "", step_pod("one", kEnqueued + kInSlow, kBothGates)},
      {"a step that is not queued", Movable{.inner = kInSlow + ", gangway.dev/skip: 'true'"}.workflow(), "", "",
       "allow: [skip]"},
      {"an enforced rule", Movable{.inner = kInSlow}.workflow(), "rules[1] of Gangway's config enforces " + kInSlow, "",
       "rules: [" + rule("namespace: b", kInSlow, true) + rule("template: work", kInSlow, true) + "]"},
      {"a rule that is not enforced", plain, "", "", "rules: [" + rule("namespace: a", kInSlow, false) + "]"},
      {"a rule that agrees", plain, "", "", "rules: [" + rule("namespace: a", kInFast, true) + "]"},
      {"an author's pod group", plain, "pod group theirs was named by its author, and may have pods of other runs",
       step_pod("one", kEnqueued + "kueue.x-k8s.io/pod-group-name: theirs", kBothGates)},
      {"Tekton", movable_pipeline_run("", ""), ""},
      {"Tekton's annotation", movable_pipeline_run(kInSlow, ""), "the run's metadata.annotations" + on_run},
      {"Tekton's task", movable_pipeline_run("", kInSlow), "task build has its own " + kInSlow},
      {"no such queue or class",
       plain,
       "namespace a has no LocalQueue x; there is no WorkloadPriorityClass y",
       "",
       "{}",
       {{Key::kQueue, "x"}, {Key::kPriorityClass, "y"}}},
      {"queues that cannot be read", plain, "", "", "{}", {{Key::kQueue, "x"}}, Source::Role::kLocalQueue},
      {"classes that cannot be read",
       plain,
       "",
       "",
       "{}",
       {{Key::kPriorityClass, "y"}},
       Source::Role::kWorkloadPriority},
  };
  for (const Case& each : cases) {
    INFO(each.name);
    ClusterView cluster;
    if (each.unreadable) cluster.unreadable[*each.unreadable] = "forbidden";
    const RunKey key = fill_for_move(cluster, each.run + each.others, each.config);
    JsonParser parser;
    const auto obstacles =
        obstacles_to_move(parser.parse(read_yaml(each.run).at(0).json), key, each.destination, cluster);
    CHECK(fmt::format("{}", fmt::join(obstacles, "; ")) == each.obstacles);
  }
}

TEST_CASE("a move is done when what waits shows the new queue and priority") {
  struct Case {
    std::string name;
    std::string objects;
    std::string behind;
    Destination destination = kToFast;
    std::string annotations = "gangway.dev/admit: run";
    std::string config = "{}";
  };
  const std::string budget = object_name("w", "u", "slot");
  const auto workload = [&](const std::string& role, const std::string& spec, const std::string& condition = "") {
    return fmt::format(
        "\n---\n{{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {{namespace: a, name: {}, uid: x, "
        "labels: "
        "{{gangway.dev/role: '{}', gangway.dev/run: u}}, ownerReferences: [{{uid: {}}}]}}, spec: {{{}}}, status: "
        "{{conditions: [{{type: '{}', status: 'True'}}]}}}}",
        role.empty() ? "of-one" : budget, role, role.empty() ? "one" : "u", spec, condition);
  };
  const auto with_class = [](const std::string& name) {
    return "priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: " + name + "}";
  };
  const std::string old_pod = step_pod("one", kEnqueued + kInSlow, kBothGates);
  const std::string new_pod = step_pod("one", kEnqueued + kInFast, kBothGates);
  const std::vector<Case> cases{
      {"nothing waits", "", ""},
      {"nothing has followed", old_pod + workload("", "queueName: slow"), "pod one, Workload of-one"},
      {"only the pod", new_pod + workload("", "queueName: slow"), "Workload of-one"},
      {"both", new_pod + workload("", "queueName: fast"), ""},
      {"a pod that has quota", old_pod + workload("", "queueName: slow", "QuotaReserved"), ""},
      {"a pod that Kueue has let go", step_pod("one", kEnqueued + kInSlow, kOurGate), ""},
      {"a pod that is not enqueued", step_pod("one", kInSlow, kOurGate), ""},
      {"a reservation", workload("reservation", "queueName: slow"), "Workload " + budget},
      {"one that has quota", workload("reservation", "queueName: slow", "QuotaReserved"), ""},
      {"one that is finished", workload("reservation", "queueName: slow", "Finished"), ""},
      {"the old priority", workload("reservation", with_class("low")), "Workload " + budget, kToHigh},
      {"the new priority", workload("reservation", with_class("high")), "", kToHigh},
      {"a slot", workload("slots", "queueName: slow"), "Workload " + budget},
      {"a slot in its slot-queue", workload("slots", "queueName: slow"), "", kToFast,
       "gangway.dev/admit: run, gangway.dev/slot-queue: slow"},
      {"a slot in the former queue, with no config", workload("slots", "queueName: slow"), "Workload " + budget,
       kToFast, "", ""},
      {"a slot in another queue, with no config", workload("slots", "queueName: slots"), "", kToFast, "", ""},
  };
  for (const Case& each : cases) {
    INFO(each.name);
    ClusterView cluster;
    const Movable run{.metadata = "labels: {" + kInFast + "}, annotations: {" + each.annotations + "}"};
    const RunKey key = fill_for_move(cluster, run.workflow() + each.objects, each.config);
    CHECK(fmt::format("{}", fmt::join(yet_to_move(key, each.destination, "slow", cluster), ", ")) == each.behind);
  }
}

}  // namespace
}  // namespace gangway::cli
