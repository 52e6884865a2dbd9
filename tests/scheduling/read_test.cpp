#include "scheduling/read.h"

#include <catch2/catch.hpp>

#include "base/yaml.h"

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

}  // namespace
}  // namespace gangway
