#include "core/objects/read.h"

#include "core/base/yaml.h"
#include "tests/catch.h"

namespace gangway {
namespace {

template <class Reader>
auto read_from_yaml(const std::string& yaml, Reader reader) {
  JsonParser parser;
  return reader(parser.parse(read_yaml(yaml).at(0).json));
}

Pod pod_from_yaml(const std::string& yaml) {
  return read_from_yaml(yaml, [](JsonView object) { return read_pod(object, {}); });
}

TEST_CASE("what only an init container needs") {
  const auto [init, surplus] = GENERATE(table<std::string, Resources>({
      {"{}", {}},
      {"{resources: {requests: {cpu: 500m}}}", {}},
      {"{resources: {requests: {cpu: 3}}}", {{"cpu", 2 * kOne}}},
      {"{resources: {requests: {cpu: 3}}, restartPolicy: Always}", {}},
  }));
  const std::string main = "{resources: {requests: {cpu: 1}}}";
  CHECK(pod_from_yaml("spec: {initContainers: [" + init + "], containers: [" + main + "]}").traits->init_surplus ==
        surplus);
}

TEST_CASE("a Workload holds the pods that it was admitted for, and that have not been given back") {
  const auto [admitted, reclaimable, held] =
      GENERATE(table<int, int, int>({{4, 0, 4}, {4, 2, 2}, {2, 2, 2}, {2, 3, 1}}));
  const std::string count = std::to_string(admitted);
  const auto admission = read_from_yaml(
      "{spec: {podSets: [{name: s, count: 4}]}, status: {conditions: [{type: QuotaReserved, status: 'True'}], "
      "reclaimablePods: [{name: s, count: " +
          std::to_string(reclaimable) +
          "}], admission: {podSetAssignments: "
          "[{name: s, flavors: {cpu: f}, count: " +
          count + ", resourceUsage: {cpu: " + count + "}}]}}}",
      read_admission);
  CHECK(admission.value().amounts == Resources{{"f/cpu", held * kOne}});
}

TEST_CASE("a queue's cohort is read in both of Kueue's versions") {
  for (const std::string field : {"cohortName", "cohort"})
    CHECK(read_from_yaml("spec: {" + field + ": all}", read_cluster_queue).cohort == "all");
}

TEST_CASE("a pod has started once each of its containers has run") {
  const auto [status, started] = GENERATE(table<std::string, bool>({
      {"{}", false},
      {"{containerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]}", false},
      {"{initContainerStatuses: [{state: {terminated: {startedAt: t}}}]}", false},
      {"{containerStatuses: [{state: {terminated: {reason: ContainerStatusUnknown, startedAt: null}}}]}", false},
      {"{containerStatuses: [{state: {running: {}}}, {state: {waiting: {reason: ImagePullBackOff}}}]}", false},
      {"{initContainerStatuses: [{state: {running: {}}}], containerStatuses: [{state: {waiting: {reason: X}}}]}",
       false},
      {"{initContainerStatuses: [{state: {running: {}}}], containerStatuses: [{state: {waiting: {reason: "
       "PodInitializing}}}]}",
       true},
      {"{containerStatuses: [{state: {running: {}}}]}", true},
      {"{containerStatuses: [{state: {terminated: {startedAt: t}}}]}", true},
  }));
  CAPTURE(status);
  CHECK(pod_from_yaml("status: " + status).started == started);
}

TEST_CASE("a pod's group is named by an annotation, or else by a label") {
  const auto [metadata, group] = GENERATE(table<std::string, std::string>({
      {"{labels: {kueue.x-k8s.io/pod-group-name: a}}", "a"},
      {"{annotations: {kueue.x-k8s.io/pod-group-name: b}}", "b"},
      {"{labels: {kueue.x-k8s.io/pod-group-name: a}, annotations: {kueue.x-k8s.io/pod-group-name: b}}", "b"},
  }));
  const Pod pod = pod_from_yaml("metadata: " + metadata);
  CHECK(pod.group == group);
  CHECK(pod.in_authors_group);
}

TEST_CASE("a Workload is dropped if Kueue has evicted it and will not queue it again") {
  const std::string evicted = "{type: Evicted, status: 'True', reason: Preempted}, ";
  const auto requeued = [](const std::string& status, const std::string& reason) {
    return "{type: Requeued, status: '" + status + "', reason: " + reason + "}";
  };
  const std::vector<std::pair<std::string, bool>> cases{
      {evicted + requeued("False", "Preempted"), true},
      {evicted + requeued("False", "NodeFailures"), true},
      {evicted + requeued("True", "Preempted"), false},
      {evicted + requeued("False", "AdmissionCheck"), false},
      {evicted + requeued("False", "PodsReadyTimeout"), false},
      {evicted + requeued("False", "Preempted") + ", {type: QuotaReserved, status: 'True'}", false},
  };
  for (const auto& [conditions, dropped] : cases) {
    CAPTURE(conditions);
    CHECK(read_from_yaml("status: {conditions: [" + conditions + "]}", read_workload).dropped == dropped);
  }
}

TEST_CASE("an ungated pod says why it does not start") {
  const auto [fields, detail] = GENERATE(table<std::string, std::string>({
      {"spec: {}", ""},
      {"spec: {schedulingGates: [{name: a/b}, {name: c/d}]}", "a/b, c/d"},
      {"spec: {schedulingGates: [{name: a/b}, {name: gangway.dev/admission}]}", ""},
      {"status: {conditions: [{type: PodScheduled, status: 'False', reason: SchedulingGated}]}", ""},
      {"status: {conditions: [{type: PodScheduled, status: 'False', message: '0/1 nodes. preemption: none'}]}",
       "0/1 nodes."},
      {"status: {containerStatuses: [{name: main, state: {waiting: {reason: ContainerCreating}}}]}", ""},
      {"status: {containerStatuses: [{name: main, image: x, state: {waiting: {reason: ErrImagePull, message: a}}}]}",
       "container main cannot pull image x"},
      {"status: {initContainerStatuses: [{name: init, state: {waiting: {reason: CreateContainerError, message: a}}}]}",
       "container init cannot start: CreateContainerError: a"},
  }));
  CAPTURE(fields);
  const Pod pod = pod_from_yaml("{metadata: {labels: {gangway.dev/managed: 'true'}}, " + fields + "}");
  CHECK((pod.hindrance ? pod.hindrance->detail : "") == detail);
}

TEST_CASE("the queue that a pod was given is not its own setting") {
  const auto [annotations, own, relabelled] = GENERATE(table<std::string, std::string, bool>({
      {"{}", "main", false},
      {"{gangway.dev/made-with: ',', gangway.dev/queued-as: 'main,'}", "", false},
      {"{gangway.dev/made-with: 'first,', gangway.dev/queued-as: 'other,'}", "first", true},
      {"{gangway.dev/made-with: ',', kueue.x-k8s.io/queue-name: noted}", "noted", false},
  }));
  CAPTURE(annotations);
  const Pod pod =
      pod_from_yaml("metadata: {labels: {kueue.x-k8s.io/queue-name: main}, annotations: " + annotations + "}");
  const Setting* queue = pod.traits->settings.find(Key::kQueue);
  CHECK((queue != nullptr ? queue->value.value_or("") : "") == own);
  CHECK(pod.relabelled == relabelled);
}

TEST_CASE("a Workload is unfit if no flavor lacks only room") {
  const auto [generation, message, unfit] = GENERATE(table<std::string, std::string, bool>({
      {"1", "untolerated taint in flavor a", true},
      {"1", "untolerated taint in flavor a, insufficient unused quota for cpu in flavor b", false},
      {"1", "workload namespace doesn't match ClusterQueue selector", true},
      {"2", "untolerated taint in flavor a", false},
  }));
  CAPTURE(generation, message);
  const auto yaml = "{metadata: {generation: " + generation +
                    "}, status: {conditions: [{type: QuotaReserved, status: 'False', " +
                    "observedGeneration: 1, message: \"" + message + "\"}]}}";
  CHECK(read_from_yaml(yaml, read_workload).unfit == unfit);
}

TEST_CASE("a reservation that Kueue admitted as it was before it grew holds what it was charged") {
  const auto [admitted_as, cpus] = GENERATE(table<std::string, int>({{"1", 3}, {"2", 6}}));
  const auto yaml =
      "{metadata: {generation: 2, labels: {gangway.dev/role: reservation}}, spec: {podSets: [{name: a, count: 3, "
      "template: {spec: {containers: [{resources: {requests: {cpu: 2}}}]}}}]}, status: {admission: {podSetAssignments: "
      "[{name: a, count: 3, resourceUsage: {cpu: 3}}]}, conditions: [{type: QuotaReserved, status: 'True', "
      "observedGeneration: " +
      admitted_as + "}]}}";
  CHECK(read_from_yaml(yaml, read_workload).total() == Resources{{"cpu", cpus * kOne}});
}

TEST_CASE("a reservation of the first release does not limit the number of its pods") {
  const auto [annotations, flavors] =
      GENERATE(table<std::string, std::size_t>({{"{}", 1}, {"{gangway.dev/digest: a}", 2}}));
  const auto yaml = "{metadata: {labels: {gangway.dev/role: reservation}, annotations: " + annotations +
                    "}, spec: {podSets: [{name: a}]}, status: {admission: {podSetAssignments: [{name: a, flavors: "
                    "{cpu: f, pods: f}}]}}}";
  CHECK(read_from_yaml(yaml, read_workload).sets.at(0).flavors.size() == flavors);
}

}  // namespace
}  // namespace gangway
