#include "server/controller/loop.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/catch.h"
#include "tests/server/controller/replica.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

const std::string kRun = "/apis/argoproj.io/v1alpha1/namespaces/a/workflows/w";
const std::string kPod = "/api/v1/namespaces/a/pods/p";

class Harness : public TestReplica {
 public:
  Harness() {
    api_server = [this](const kube::Request& request) {
      requests_.push_back(request.method + " " + request.path.substr(0, request.path.find('?')));
      bodies[requests_.back()] = request.body;
      on_request();
      const auto answer = answers.find(requests_.back());
      return answer != answers.end() ? answer->second : kWritten;
    };
    apply("{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {gangway.dev/enabled: 'true'}}}");
    loop.lead(true);
    pass();
  }

  void put_run(const std::string& annotations = "", const std::string& status = "phase: Running") {
    apply(fmt::format(R"({{apiVersion: argoproj.io/v1alpha1, kind: Workflow, status: {{{}}},
        metadata: {{name: w, namespace: a, uid: u, resourceVersion: '{}', annotations: {{{}}}}},
        spec: {{entrypoint: main, templates: [{{name: main, container: {{}}}}]}}}})",
                      status, ++version_, annotations));
  }

  void put_pod(const std::string& metadata = "",
               const std::string& rest = "spec: {schedulingGates: [{name: gangway.dev/admission}]}") {
    apply(fmt::format(
        R"({{apiVersion: v1, kind: Pod, {}, metadata: {{{} name: p, namespace: a, uid: p, resourceVersion: '{}',
        creationTimestamp: '{}', labels: {{gangway.dev/managed: 'true', workflows.argoproj.io/workflow: w}},
        annotations: {{workflows.argoproj.io/node-name: w}},
        ownerReferences: [{{apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: w, uid: u, controller: true}}]}}}})",
        rest, metadata, ++version_, format_time(wall)));
  }

  void lose_run() { cache.forget(*find_source("argoproj.io/v1alpha1", "Workflow"), "a/w"); }

  // Returns the requests that the loop has sent.
  Lines pass(Duration duration = 0ms) {
    let_pass(duration);
    return std::exchange(requests_, {});
  }

  // By "METHOD path". Any other request succeeds, with a version that the cache never reaches by itself.
  std::map<std::string, kube::Response> answers;
  std::function<void()> on_request = [] {};
  // Of the last request of each "METHOD path".
  std::map<std::string, std::string> bodies;

 private:
  inline static const kube::Response kWritten{200, R"({"metadata": {"uid": "u", "resourceVersion": "100"}})"};
  Lines requests_;
  int version_ = 0;
};

// Its plan writes the ledger, and then stops its pod.
void put_run_out_of_time(Harness& harness) {
  harness.put_run(R"(gangway.dev/max-run-time: 1s,
      gangway.dev/ledger: '{"run": "u", "clocks": {"run": "1970-01-01T00:00:00Z"}}')");
  harness.put_pod("", "spec: {nodeName: n}");
}

TEST_CASE_METHOD(Harness, "the ledger is written before the pod that it explains is deleted") {
  put_run_out_of_time(*this);
  CHECK(pass() == Lines{"PATCH " + kRun, "PATCH " + kPod, "DELETE " + kPod});
  CHECK(events == Lines{"Paused"});
}

TEST_CASE_METHOD(Harness, "if the ledger cannot be written, nothing else is, and no Event says that it was") {
  answers["PATCH " + kRun] = {GENERATE(409, 500)};
  put_run_out_of_time(*this);
  CHECK(pass() == Lines{"PATCH " + kRun});
  CHECK(events.empty());
}

TEST_CASE_METHOD(Harness, "a replica that loses the Lease begins no further write, and goes on when it leads again") {
  on_request = [&] { loop.lead(false); };
  put_run_out_of_time(*this);
  CHECK(pass() == Lines{"PATCH " + kRun});
  CHECK(pass(1min).empty());
  on_request = [] {};
  loop.lead(true);
  // A new leader also reads the Leases of the keys.
  CHECK(pass().size() == 1 + 3);
}

TEST_CASE_METHOD(Harness, "a run is not planned again until the cache shows its writes, or has had five seconds") {
  put_run();
  put_pod();
  CHECK(pass() == Lines{"PATCH " + kPod});
  put_run();
  CHECK(pass(4s).empty());
  CHECK(pass(1s) == Lines{"PATCH " + kPod});
}

const std::string kReservesForAnHour = R"(gangway.dev/requests: '{"cpu": 2}', gangway.dev/max-run-time: 1h)";

// Its next plan starts the clock in its ledger, and pays for its pod.
void put_run_with_reservation(Harness& harness) {
  harness.put_run(kReservesForAnHour);
  harness.put_pod();
  const std::string creation = "POST /apis/kueue.x-k8s.io/v1beta2/namespaces/a/workloads";
  REQUIRE_THAT(harness.pass(), Catch::Matchers::VectorContains(creation));
  auto reservation = nlohmann::json::parse(harness.bodies.at(creation));
  reservation["metadata"].update({{"namespace", "a"}, {"uid", "r"}, {"resourceVersion", "100"}});
  reservation["status"] = nlohmann::json::parse(R"({"admission": {"clusterQueue": "all"}, "conditions": [
      {"type": "QuotaReserved", "status": "True"},
      {"type": "Admitted", "status": "True", "lastTransitionTime": "1970-01-01T00:00:00Z"}]})");
  harness.apply(reservation.dump());
}

TEST_CASE_METHOD(Harness, "it waits far longer for a payment, since the same quota could be spent again") {
  put_run_with_reservation(*this);
  const auto writes_within = [&](Duration duration) {
    Lines requests = pass(duration);
    std::erase_if(requests, [](const std::string& request) { return request.starts_with("GET"); });
    return requests;
  };
  const Lines writes{"PATCH " + kRun, "PATCH " + kPod};
  SECTION("while the cache lacks the payment") {
    REQUIRE(writes_within(5s) == writes);
    CHECK(writes_within(14min).empty());
    CHECK(writes_within(1min) == writes);
  }
  SECTION("but not for the other writes of that plan") {
    answers["PATCH " + kPod] = {200, R"({"metadata": {"resourceVersion": "1"}})"};
    REQUIRE(writes_within(5s) == writes);
    CHECK(writes_within(5s) == writes);
  }
}

TEST_CASE_METHOD(Harness, "a small run is planned while any number of large ones wait for their plans") {
  for (int number = 0; number < 20; ++number) {
    apply(fmt::format(R"({{apiVersion: argoproj.io/v1alpha1, kind: Workflow, status: {{phase: Running}},
        metadata: {{name: large-{0}, namespace: a, uid: large-{0}, labels: {{gangway.dev/admit: run}},
          annotations: {{gangway.dev/held: 'true'}}}},
        spec: {{suspend: true, entrypoint: main, templates: [{{name: step, container: {{}}}},
          {{name: main, steps: [[{{name: s, template: step, withSequence: {{count: 1000}}}}]]}}]}}}})",
                      number));
  }
  CHECK(pass().empty());
  put_run();
  put_pod();
  CHECK(pass() == Lines{"PATCH " + kPod});
  REQUIRE(background.size() == 20);
  for (const auto& job : std::exchange(background, {})) job();
  CHECK(std::ranges::count(pass(), "POST /apis/kueue.x-k8s.io/v1beta2/namespaces/a/workloads") == 20);
}

TEST_CASE_METHOD(Harness, "a failed write is tried again after a delay that doubles, whatever the wall clock does") {
  answers["PATCH " + kPod] = {500};
  put_run();
  put_pod();
  CHECK(pass().size() == 1);
  for (const Duration delay : {50ms, 100ms, 200ms, 400ms}) {
    wall -= 1h;
    CHECK(pass(delay - 1ms).empty());
    CHECK(pass(1ms).size() == 1);
  }
  CHECK(errors == 5);
  CHECK(events.empty());
  pass(800ms);
  CHECK(events == Lines{"WriteFailed"});
}

TEST_CASE_METHOD(Harness, "a write that is refused counts as no sweep, and is reported if that lasts") {
  const auto [status, body, is_error] = GENERATE(table<int, std::string, bool>({
      {409, "{}", false},
      {422, R"({"details": {"causes": [{"field": "metadata.uid"}]}})", false},
      {422, R"({"details": {"causes": [{"field": "spec"}]}})", true},
  }));
  CAPTURE(status, body);
  answers["PATCH " + kPod] = {status, body};
  put_run();
  put_pod("finalizers: [kueue.x-k8s.io/managed], deletionTimestamp: '1970-01-01T00:00:00Z',");
  // A refusal is planned for again at once, so that the run gives its words.
  CHECK(pass().size() == (is_error ? 2 : 1));
  CHECK(errors == (is_error ? 2 : 0));
  CHECK(std::ranges::count(events, "WriteFailed") == 0);
  for (int tries = 0; tries < 8; ++tries) pass(30s);
  CHECK(std::ranges::count(events, "WriteFailed") > 0);
  CHECK(sweeps == 0);

  answers.clear();
  pass(30s);
  CHECK(sweeps == 1);
}

TEST_CASE_METHOD(Harness, "a run that drops out of the cache is swept only when a read shows that it is gone") {
  const std::string definitions = "GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  struct Row {
    std::string name;
    kube::Response run;
    kube::Response definition;
    bool is_gone;
  };
  const kube::Response defined{200, R"({"metadata": {}, "items": [{}]})"};
  const Row row = GENERATE_REF(values<Row>({
      {"it is there", {200, R"({"metadata": {"uid": "u"}})"}, defined, false},
      {"the API server fails", {500}, defined, false},
      {"its API is not served yet", {404, "404 page not found"}, defined, false},
      {"nothing is served yet", {404, "404 page not found"}, {404}, false},
      {"its engine has been uninstalled", {404, "404 page not found"}, {200, R"({"metadata": {}, "items": []})"}, true},
      {"it has been deleted", {404, R"({"details": {"name": "w"}})"}, defined, true},
      {"another run has its name", {200, R"({"metadata": {"uid": "other"}})"}, defined, true},
  }));
  CAPTURE(row.name);
  answers = {{"GET " + kRun, row.run}, {definitions, row.definition}};
  put_run();
  put_pod();
  lose_run();
  const Lines sent = pass();
  CHECK(sent.at(0) == "GET " + kRun);
  CHECK((std::ranges::count(sent, "DELETE " + kPod) > 0) == row.is_gone);
}

TEST_CASE_METHOD(Harness, "a loop that has had no turn for a minute is stuck") {
  pass();
  steady += 59s;
  CHECK(!loop.is_stuck());
  steady += 2s;
  CHECK(loop.is_stuck());
  pass();
  CHECK(!loop.is_stuck());
}

}  // namespace
}  // namespace gangway::controller
