#include "cli/init/init.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>

#include "core/base/yaml.h"
#include "tests/catch.h"

namespace gangway::cli {
namespace {

class Surveyed {
 protected:
  std::vector<JsonView> objects(const std::string& list) {
    std::vector<JsonView> all;
    for (const JsonView each : parsers_.emplace_back().parse(read_yaml("[" + list + "]").at(0).json).items())
      all.push_back(each);
    return all;
  }

 private:
  std::deque<JsonParser> parsers_;
};

std::string a_node(const std::string& name, const std::string& spec = "", const std::string& labels = "") {
  return fmt::format(
      "{{metadata: {{name: {}, labels: {{{}}}}}, spec: {{{}}}, status: {{allocatable: {{cpu: 4, pods: 110}}}}}}, ",
      name, labels, spec);
}

std::string tainted(const std::string& key, const std::string& effect = "NoSchedule") {
  return fmt::format("taints: [{{key: {}, effect: {}}}]", key, effect);
}

std::string a_pod(const std::string& cpu, const std::string& labels = "") {
  return fmt::format(
      "{{metadata: {{labels: {{{}}}}}, spec: {{nodeName: a, containers: [{{resources: {{requests: {{cpu: "
      "{}}}}}}}]}}}}, ",
      labels, cpu);
}

std::string as_line(const Pool& pool) {
  std::string line = describe(pool.room);
  for (const Taint& taint : pool.taints) line += " behind " + taint.key;
  for (const auto& label : pool.labels) line += " on " + label.second;
  return line;
}

std::vector<std::string> kinds_in(const Starter& starter) {
  std::vector<std::string> kinds;
  kinds.reserve(starter.objects.size());
  for (const auto& object : starter.objects) kinds.push_back(object["kind"]);
  return kinds;
}

TEST_CASE_METHOD(Surveyed, "nodes fall into pools by their lasting taints") {
  const std::string big = "node.kubernetes.io/instance-type: big";
  const auto [what, nodes, pods, pools] = GENERATE_COPY(table<std::string, std::string, std::string, std::string>({
      {"plain nodes add up", a_node("a") + a_node("b"), "", "8 cpu"},
      {"tainted ones come first", a_node("a", tainted("gpu")) + a_node("b"), "", "4 cpu behind gpu; 4 cpu"},
      {"a label of their own", a_node("a", tainted("gpu"), big) + a_node("b"), "", "4 cpu behind gpu on big; 4 cpu"},
      {"a label that others have", a_node("a", tainted("gpu"), big) + a_node("b", "", big), "",
       "4 cpu behind gpu; 4 cpu"},
      {"models of GPU",
       a_node("a", tainted("gpu"), "nvidia.com/gpu.product: t4") +
           a_node("b", tainted("gpu"), "nvidia.com/gpu.product: a100"),
       "", "4 cpu behind gpu on t4; 4 cpu behind gpu on a100"},
      {"a passing taint", a_node("a", tainted("node.kubernetes.io/not-ready")) + a_node("b"), "", "8 cpu"},
      {"a preference", a_node("a", tainted("spot", "PreferNoSchedule")), "", "4 cpu"},
      {"the control plane", a_node("a", tainted("node-role.kubernetes.io/control-plane")), "", ""},
      {"a cordoned node", a_node("a", "unschedulable: true") + a_node("b"), "", "4 cpu"},
      {"pods that no queue counts", a_node("a"), a_pod("1") + a_pod("2", "kueue.x-k8s.io/managed: 'true'"), "3 cpu"},
      {"a full node takes nothing from another", a_node("a") + a_node("b"), a_pod("9"), "4 cpu"},
  }));
  std::vector<std::string> lines;
  for (const Pool& pool : pools_of(objects(nodes), objects(pods))) lines.push_back(as_line(pool));
  CAPTURE(what);
  CHECK(fmt::format("{}", fmt::join(lines, "; ")) == pools);
}

TEST_CASE("every flavor has a quota for every resource, rounded down") {
  const Pool plain{.nodes = 2, .room = {{"cpu", 7900}, {"memory", (kOne << 34) - kOne}}};
  const Pool gpus{
      .taints = {{"gpu", "", "NoSchedule"}}, .nodes = 1, .room = {{"cpu", 500}, {"nvidia.com/gpu", 8 * kOne}}};
  const Starter starter = starter_for({.ns = "a", .pools = {plain, gpus}});
  CHECK(kinds_in(starter) == std::vector<std::string>{"Namespace", "ResourceFlavor", "ResourceFlavor", "ResourceFlavor",
                                                      "ClusterQueue", "LocalQueue"});
  std::vector<std::string> quotas;
  for (const auto& flavor : starter.objects.at(4)["spec"]["resourceGroups"][0]["flavors"]) {
    for (const auto& resource : flavor["resources"]) quotas.push_back(resource["nominalQuota"]);
  }
  CHECK(quotas == std::vector<std::string>{"7", "15Gi", "0", "500m", "0", "8"});
  CHECK(starter.objects.at(2)["spec"].dump() == R"({"nodeTaints":[{"key":"gpu","effect":"NoSchedule"}]})");
  CHECK_THAT(starter.notes.at(1), EndsWith("Only steps that tolerate gpu get it."));
}

TEST_CASE_METHOD(Surveyed, "a device that is in use still counts") {
  const auto nodes = objects("{metadata: {name: a}, status: {allocatable: {nvidia.com/gpu: 2}}}");
  const auto pods = objects("{spec: {nodeName: a, containers: [{resources: {limits: {nvidia.com/gpu: 2}}}]}}");
  CHECK(as_line(pools_of(nodes, pods).at(0)) == "2 nvidia.com/gpu");
}

std::string a_queue(const std::string& name, const std::string& spec, const std::string& resource = "cpu") {
  return "{metadata: {name: " + name +
         "}, spec: {resourceGroups: [{flavors: [{name: f, resources: [{name: " + resource +
         ", nominalQuota: 1}]}]}], " + spec + "}}, ";
}

TEST_CASE_METHOD(Surveyed, "a namespace joins the ClusterQueue that is most its own") {
  const auto [spec, resource, chosen] = GENERATE(table<std::string, std::string, std::string>({
      {"namespaceSelector: {}", "cpu", "open"},
      {"", "cpu", "open"},
      {"namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: a}}", "cpu", "other"},
      {"namespaceSelector: {matchLabels: {team: blue}}", "cpu", "open"},
      {"namespaceSelector: {matchExpressions: [{key: team, operator: In, values: [red]}]}", "cpu", "other"},
      {"namespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: [red]}]}", "cpu", "open"},
      {"namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}", "cpu", "other"},
      {"namespaceSelector: {matchLabels: {team: red}}, stopPolicy: Hold", "cpu", "open"},
      {"namespaceSelector: {matchLabels: {team: red}}", "gangway.dev/runs", "open"},
  }));
  const Starter starter = starter_for(
      {.ns = "a",
       .namespace_object = objects("{metadata: {labels: {team: red}}}").at(0),
       .cluster_queues = objects(a_queue("open", "namespaceSelector: {}") + a_queue("other", spec, resource))});
  CAPTURE(spec);
  CHECK(kinds_in(starter) == std::vector<std::string>{"Namespace", "LocalQueue"});
  CHECK(starter.objects.at(1)["spec"]["clusterQueue"].get<std::string>() == chosen);
  CHECK_THAT(starter.notes.back(), Contains("already: open, other"));
}

TEST_CASE_METHOD(Surveyed, "an inactive ClusterQueue is joined last, and with a word") {
  const std::string broken =
      "{metadata: {name: broken}, status: {conditions: [{type: Active, status: 'False', message: no flavor f}]},"
      " spec: {namespaceSelector: {}, resourceGroups: [{flavors: [{name: f, resources: [{name: cpu}]}]}]}}, ";
  CHECK_THAT(starter_for({.ns = "a", .cluster_queues = objects(broken)}).notes.back(),
             Contains("broken is not active") && Contains("no flavor f"));
  const Starter starter =
      starter_for({.ns = "a", .cluster_queues = objects(broken + a_queue("sound", "namespaceSelector: {}"))});
  CHECK(starter.objects.at(1)["spec"]["clusterQueue"].get<std::string>() == "sound");
}

TEST_CASE_METHOD(Surveyed, "a namespace that no ClusterQueue takes gets no LocalQueue that would lead nowhere") {
  const Survey survey{.ns = "a",
                      .cluster_queues = objects(a_queue("theirs", "namespaceSelector: {matchLabels: {team: b}}"))};
  CHECK_THROWS_WITH(starter_for(survey), Contains("already: theirs. None is open to namespace a"));
}

TEST_CASE_METHOD(Surveyed, "a namespace with queues gets only labels, and keeps what an earlier apply has set") {
  const std::string applied =
      R"(kubectl.kubernetes.io/last-applied-configuration: '{"metadata": {"labels": {"a": "1", "gone": "1"}}}')";
  const auto [metadata, labels, note] = GENERATE_COPY(table<std::string, std::string, std::string>({
      {"", R"({"gangway.dev/enabled":"true"})", "To choose one"},
      {"labels: {kueue.x-k8s.io/queue-name: two}",
       R"({"gangway.dev/enabled":"true","kueue.x-k8s.io/queue-name":"two"})", "go to two"},
      {"labels: {gangway.dev/enabled: observe}", R"({"gangway.dev/enabled":"true"})", "only observed"},
      {"labels: {a: '2', by-hand: x}, annotations: {" + applied + "}", R"({"a":"2","gangway.dev/enabled":"true"})",
       "Label it there with gangway.dev/enabled=true."},
  }));
  const Starter starter = starter_for({.ns = "a",
                                       .namespace_object = objects("{metadata: {" + metadata + "}}").at(0),
                                       .local_queues = objects("{metadata: {name: one}}, {metadata: {name: two}}")});
  CHECK(kinds_in(starter) == std::vector<std::string>{"Namespace"});
  CHECK(starter.objects.at(0)["metadata"]["labels"].dump() == labels);
  CHECK_THAT(starter.notes.back(), Contains(note));
}

TEST_CASE("with no queue and no node, init says what to do") {
  CHECK_THROWS_WITH(starter_for({.ns = "a"}), Contains("no node can run a step"));
}

}  // namespace
}  // namespace gangway::cli
