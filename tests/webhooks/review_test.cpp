#include "webhooks/review.h"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include "core/base/file.h"
#include "core/base/text.h"
#include "tests/catch.h"
#include "tests/core/cache/cluster.h"

namespace gangway::test {
namespace {

using nlohmann::json;

constexpr const char* kQueue = "kueue.x-k8s.io/queue-name";
constexpr const char* kGroup = "kueue.x-k8s.io/pod-group-name";
constexpr const char* kManaged = "kueue.x-k8s.io/managed";
constexpr const char* kUnseen = "kueue.x-k8s.io/pod-suspending-parent";

json sample(const std::string& name) { return json::parse(read_file("tests/samples/" + name, 1 << 20)); }

class Hooks {
 public:
  // The sample pod's run, as it was submitted.
  void know_run(const json& changes = json::object()) {
    json run = sample("argo-workflow-review.json")["request"]["object"];
    run["metadata"]["uid"] = pod["metadata"]["ownerReferences"][0]["uid"];
    run.merge_patch(changes);
    load(cache, run.dump());
  }

  json response(const json& object) {
    json request = envelope_;
    request["request"]["object"] = object;
    return json::parse(review(Hook::kMutate, request.dump(), cache, now).body)["response"];
  }

  json mutated(const json& object) {
    const json answer = response(object);
    REQUIRE(answer["allowed"] == true);
    return answer.contains("patch")
               ? object.patch(json::parse(base64_decode(answer["patch"].get<std::string>()).value_or("")))
               : object;
  }

  Cache cache;
  Time now = wall_clock();
  json pod = sample("argo-pod-review.json")["request"]["object"];

 private:
  json envelope_ = sample("argo-pod-review.json");
};

// Kueue's hook, in a namespace that has a LocalQueue `default`.
json after_kueue(json pod) {
  const auto add = [](json& list, const json& item) {
    if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
  };
  json& metadata = pod["metadata"];
  if (!metadata["annotations"].contains(kUnseen)) {
    metadata["labels"].emplace(kQueue, "default");
    metadata["labels"][kManaged] = "true";
    add(metadata["finalizers"], kManaged);
  }
  metadata["annotations"].emplace("kueue.x-k8s.io/role-hash", "kueues");
  add(pod["spec"]["schedulingGates"], {{"name", "kueue.x-k8s.io/admission"}});
  return pod;
}

std::set<std::string> gates(json pod) {
  std::set<std::string> names;
  for (const json& gate : pod["spec"]["schedulingGates"]) names.insert(gate["name"].get<std::string>());
  return names;
}

TEST_CASE_METHOD(Hooks, "a member of a gang whose size follows from the spec is enqueued at admission") {
  know_run();
  pod["spec"]["fieldFromTheFuture"] = {{"a/b~c", 1}};
  pod["metadata"]["annotations"]["kueue.x-k8s.io/role-hash"] = "forged";
  pod["metadata"]["annotations"]["kueue.x-k8s.io/pod-group-fast-admission"] = "true";
  pod["metadata"]["annotations"]["gangway.dev/exempt"] = "helper";
  json enqueued = mutated(pod);
  json& annotations = enqueued["metadata"]["annotations"];
  CHECK(gates(enqueued) == std::set<std::string>{"gangway.dev/admission", "kueue.x-k8s.io/admission"});
  CHECK(enqueued["metadata"]["labels"][kQueue] == "main");
  CHECK(annotations["kueue.x-k8s.io/pod-group-total-count"] == "5");
  CHECK(annotations["gangway.dev/rank"] == "0");
  CHECK(annotations["kueue.x-k8s.io/role-hash"] != "forged");
  CHECK(!annotations.contains("kueue.x-k8s.io/pod-group-fast-admission"));
  CHECK(!annotations.contains("gangway.dev/exempt"));
  CHECK(enqueued["spec"]["fieldFromTheFuture"] == pod["spec"]["fieldFromTheFuture"]);
}

TEST_CASE_METHOD(Hooks,
                 "a pod comes out the same in either order with Kueue's hook, and a second call changes nothing") {
  const std::string fate = GENERATE("enqueued", "deferred", "skipped");
  CAPTURE(fate);
  cache.configure(parse_config("{allow: [skip], defaults: {kueue.x-k8s.io/queue-name: batch}}", "config"));
  if (fate != "deferred")
    know_run(
        {{"metadata", {{"labels", {{kQueue, nullptr}, {"gangway.dev/skip", fate == "skipped" ? "true" : "false"}}}}}});
  json first = mutated(after_kueue(mutated(pod)));
  json second = mutated(after_kueue(pod));
  CHECK(!response(first).contains("patch"));
  CHECK(!response(second).contains("patch"));
  CHECK(first["metadata"]["labels"] == second["metadata"]["labels"]);
  CHECK(first["metadata"]["annotations"] == second["metadata"]["annotations"]);
  CHECK(first["metadata"]["finalizers"].size() == second["metadata"]["finalizers"].size());
  CHECK(gates(first) == gates(second));
  CHECK(gates(first).empty() == (fate == "skipped"));
  CHECK(first["metadata"]["labels"].value(kQueue, "") == (fate == "enqueued" ? "batch" : ""));
}

TEST_CASE_METHOD(Hooks, "what is not certain is left to the loop") {
  SECTION("a retry") {
    know_run();
    pod["metadata"]["annotations"]["workflows.argoproj.io/node-name"] = "train[0].worker(0:0)(1)";
  }
  SECTION("a run that holds a slot") { know_run({{"metadata", {{"labels", {{"gangway.dev/admit", "run"}}}}}}); }
  SECTION("a value that is not valid") { know_run({{"metadata", {{"labels", {{"gangway.dev/gang-min", "few"}}}}}}); }
  SECTION("a declared size that is not the real one") {
    know_run({{"metadata", {{"labels", {{"gangway.dev/gang-size", "4"}}}}}});
  }
  SECTION("a run that has ended") { know_run({{"status", {{"phase", "Failed"}}}}); }
  json deferred = mutated(pod);
  CHECK(gates(deferred).size() == 2);
  CHECK(deferred["metadata"]["annotations"].contains(kUnseen));
  CHECK(!deferred["metadata"]["labels"].contains(kGroup));
}

TEST_CASE_METHOD(Hooks, "skip needs the administrator's leave") {
  know_run({{"metadata", {{"labels", {{"gangway.dev/skip", "true"}}}}}});
  CHECK(gates(mutated(pod)).size() == 2);
}

TEST_CASE_METHOD(Hooks, "a helper is exempt only within the limit, and a label does not make one") {
  know_run();
  pod["metadata"]["labels"]["workflows.argoproj.io/component"] = "agent";
  CHECK(gates(mutated(pod)).size() == 2);
  pod["metadata"]["annotations"].erase("workflows.argoproj.io/node-name");
  CHECK(gates(mutated(pod)).empty());
  pod["spec"]["containers"][1]["resources"]["requests"]["nvidia.com/gpu"] = "1";
  CHECK(gates(mutated(pod)).size() == 2);
}

TEST_CASE_METHOD(Hooks, "a step that names its node is refused") {
  pod["spec"]["nodeName"] = "fast";
  CHECK_THAT(response(pod)["status"]["message"].get<std::string>(), Contains("spec.nodeName"));
}

TEST_CASE_METHOD(Hooks, "other pods are untouched") {
  SECTION("with only Argo's labels") { pod["metadata"].erase("ownerReferences"); }
  SECTION("in a namespace that has not opted in") {
    load(cache, "{apiVersion: v1, kind: Namespace, metadata: {name: team-a}}");
  }
  CHECK(mutated(pod) == pod);
}

TEST_CASE_METHOD(Hooks, "a resubmitted run keeps our hold, and loses its original's ledger") {
  json run = sample("argo-workflow-review.json")["request"]["object"];
  run["metadata"]["labels"]["gangway.dev/admit"] = "run";
  const json held = mutated(run);
  CHECK(held["spec"]["suspend"] == true);
  json copy = held;
  copy["metadata"]["annotations"]["gangway.dev/ledger"] = "{}";
  copy["metadata"]["annotations"]["gangway.dev/name"] = "its-original";
  CHECK(mutated(copy) == held);
  run["spec"]["suspend"] = true;
  const json authors = mutated(run);
  run["metadata"]["annotations"] = {{"gangway.dev/name", "train"},
                                    {"gangway.dev/submitted", format_micro_time(now)},
                                    {"gangway.dev/submitter", "argo"}};
  CHECK(authors == run);
}

TEST_CASE("a review goes to the first desk that has time for it, and its answer is the same there") {
  const auto loop = [](int items) {
    return json::parse(fmt::format(R"({{"spec": {{"entrypoint": "m", "templates": [{{"name": "s", "container": {{}}}},
        {{"name": "m", "steps": [[{{"name": "s", "template": "s", "withSequence": {{"count": {}}}}}]]}}]}}}})",
                                   items));
  };
  const json padded{{"metadata", {{"annotations", {{"note", std::string(200'000, 'x')}}}}}};
  const auto [file, changes, expected] = GENERATE_COPY(table<std::string, json, ReviewThread>({
      {"argo-pod-review.json", json::object(), ReviewThread::kPods},
      {"argo-pod-review.json", padded, ReviewThread::kSmallRuns},
      {"argo-workflow-review.json", loop(100), ReviewThread::kSmallRuns},
      {"argo-workflow-review.json", loop(1000), ReviewThread::kLargeRuns},
      {"argo-workflow-review.json", padded, ReviewThread::kLargeRuns},
  }));
  const Hook hook = GENERATE(Hook::kMutate, Hook::kValidate);
  json request = sample(file);
  request["request"]["object"].merge_patch(changes);
  const std::string body = request.dump();
  const Cache cache;
  for (const ReviewThread thread : {ReviewThread::kPods, ReviewThread::kSmallRuns, ReviewThread::kLargeRuns}) {
    const auto outcome = review_at(thread, hook, body, cache, Time());
    CAPTURE(file, thread, expected);
    REQUIRE(std::holds_alternative<Answer>(outcome) == (thread >= expected));
    if (thread >= expected) CHECK(std::get<Answer>(outcome).body == review(hook, body, cache, Time()).body);
  }
}

TEST_CASE("an integer past 64 bits does not make a review unreadable") {
  std::string body = sample("argo-workflow-review.json").dump();
  body.insert(body.find(R"("entrypoint")"), R"("big":100000000000000000000,)");
  CHECK(review(Hook::kMutate, body, Cache()).status == 200);
}

TEST_CASE("a malformed review is answered with its cause") {
  const auto with = [](const json& changes) {
    json request = sample("argo-pod-review.json");
    request.merge_patch(changes);
    return request.dump();
  };
  const auto [body, cause] = GENERATE_COPY(
      table<std::string, std::string>({{"", "not valid JSON"},
                                       {"{\"kind\":", "not valid JSON"},
                                       {"[]", "kind must be"},
                                       {std::string(300, '[') + std::string(300, ']'), "nested"},
                                       {with({{"apiVersion", "admission.k8s.io/v1beta1"}}), "apiVersion must be"},
                                       {with({{"request", nullptr}}), "request is missing"},
                                       {with({{"request", {{"uid", nullptr}}}}), "request.uid"},
                                       {with({{"request", {{"object", 7}}}}), "request.object"}}));
  const Answer answer = review(Hook::kMutate, body, Cache());
  CHECK(answer.status == 400);
  CHECK_THAT(answer.body, Contains(cause));
}

}  // namespace
}  // namespace gangway::test
