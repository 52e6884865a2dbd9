// Targets for Kubernetes objects: reviews, and whole runs on their way to a plan.
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/base/yaml.h"
#include "core/claims/assign.h"
#include "core/engines/argo/compression.h"
#include "core/waits/wording.h"
#include "tests/fuzz/targets.h"
#include "webhooks/review.h"

namespace gangway::fuzz {
namespace {

using nlohmann::json;

json load(const std::filesystem::path& file) {
  json all = json::array();
  for (const auto& document : read_yaml(read_file(file, kMaxYamlBytes))) all.push_back(json::parse(document.json));
  return all;
}

void fill(Cache& cache, JsonView objects) {
  for (const JsonView object : objects.items()) {
    if (const Source* source = find_source(object["apiVersion"].str(), object["kind"].str()))
      cache.apply(*source, object);
  }
  for (const RunKey& key : cache.run_keys()) cache.refresh(key);
}

// A namespace that has opted in, with a queue.
void furnish(Cache& cache) {
  static const Config config = parse_config(read_file("tests/fuzz/seeds/config.yaml", kMaxYamlBytes), "config");
  static const std::string site = load("tests/fuzz/seeds/site.yaml").dump();
  cache.configure(config);
  fill(cache, JsonParser().parse(site));
}

// Each seed is a run, after the objects that it refers to and before its pods and Workloads.
Seeds run_seeds() {
  Seeds seeds;
  for (const char* file :
       {"tests/fuzz/seeds/argo.yaml", "tests/fuzz/seeds/tekton.yaml", "examples/gang.yaml", "examples/keep-place.yaml",
        "examples/reserve.yaml", "examples/slots.yaml", "tests/samples/argo-workflow-finished.json",
        "tests/samples/hera-loop-over-steps.yaml", "tests/samples/hera-sweep-parallelism.yaml"}) {
    json objects = load(file);
    for (json& object : objects) {
      object["metadata"].erase("managedFields");
      object["metadata"]["namespace"] = "team-a";
      object["metadata"].emplace("name", "run");
      object["metadata"].emplace("uid", object["metadata"]["name"]);
      if (object.contains("/status/finishedAt"_json_pointer)) {
        object["metadata"].erase("labels");
        object["status"]["phase"] = "Running";
      }
    }
    seeds.push_back(objects.dump());
  }
  return seeds;
}

std::string outline(const Run* run) {
  if (run == nullptr) return "";
  std::string text;
  for (const Node& node : run->nodes)
    text += node.path + node.instance + std::to_string(static_cast<int>(node.progress));
  return text;
}

void check_plan(const Snapshot& snapshot) {
  const bool admitted = std::ranges::any_of(snapshot.workloads, &Workload::admitted);
  const Plan made = plan(snapshot, Time(std::chrono::years(57)));
  for (const Action& each : made.actions) {
    const bool ungates = std::holds_alternative<action::Ungate>(each) || std::holds_alternative<action::Pay>(each);
    require(admitted || !ungates, "no pod is ungated while no Workload is admitted");
  }
  const auto is_gated = [&](const action::Target& target) {
    return std::ranges::any_of(snapshot.pods, [&](const Pod* pod) { return pod->uid == target.uid && pod->waiting(); });
  };
  for (const Action& each : made.actions) {
    if (const auto* enqueue = std::get_if<action::Enqueue>(&each))
      require(is_gated(enqueue->pod) && !enqueue->entry.labels.queue.empty(),
              "only a gated pod is enqueued, and in a queue");
  }
  for (const Wait& wait : made.waits) require(!describe(wait).empty() && !wait.subject.empty(), "each wait has words");
}

void check_run(Snapshot snapshot) {
  check_plan(snapshot);
  if (snapshot.run == nullptr) return;
  const Run& run = *snapshot.run;
  for (NodeId id = 1; id < run.size(); ++id) {
    require(run[id].parent >= 0 && run[id].parent < id, "parents come before their children");
    require(std::ranges::all_of(run[id].after, [&](NodeId other) { return run[other].parent == run[id].parent; }),
            "a node comes only after its siblings");
  }
  // And once more, as if every step had made its pod.
  std::vector<Pod> pods = expected_pods(run, snapshot.site);
  snapshot.pods.clear();
  for (Pod& pod : pods) {
    pod.name = pod.uid = std::to_string(snapshot.pods.size());
    pod.managed = pod.gated = pod.queue_gated = true;
    snapshot.pods.push_back(&pod);
  }
  check_plan(snapshot);
}

// The same objects, with each Workflow's nodes compressed.
std::string compress_nodes(JsonView objects) {
  json all = json::parse(objects.dump());
  for (json& object : all) {
    if (!object.contains("/status/nodes"_json_pointer) || object["status"].contains("compressedNodes")) continue;
    if (json& status = object["status"]; status["nodes"].is_object() && !status["nodes"].empty()) {
      status["compressedNodes"] = argo::pack(status["nodes"].dump());
      status.erase("nodes");
    }
  }
  return all.dump();
}

// The API server never sends a key twice, and two parsers need not agree on which one counts.
std::string without_repeated_keys(JsonView value) { return json::parse(value.dump()).dump(); }

void check_runs(std::string_view input) {
  JsonParser parser;
  JsonView objects = parser.try_parse(input);
  if (!objects.is_array()) return;
  objects = parser.parse(without_repeated_keys(objects));
  Cache plain;
  Cache compressed;
  furnish(plain);
  fill(plain, objects);
  fill(compressed, JsonParser().parse(compress_nodes(objects)));
  for (const RunKey& key : plain.run_keys()) {
    require(outline(plain.find_run(key)) == outline(compressed.find_run(key)), "compression does not change a run");
    check_run(plain.snapshot(key));
  }
}

const Cache& reviewers_inventory() {
  static Cache cache;
  if (cache.run_keys().empty()) {
    furnish(cache);
    for (const auto& seed : run_seeds()) fill(cache, JsonParser().parse(seed));
  }
  return cache;
}

void check_answer(Hook hook, const json& request) {
  const Answer answer = review(hook, request.dump(), reviewers_inventory());
  if (answer.status != 200) return;
  const json response = json::parse(answer.body).at("response");
  require(response.at("uid") == request.at("request").at("uid"), "an answer has its request's uid");
  require(response.at("allowed") == true || response.contains("/status/message"_json_pointer), "a denial says why");
  if (!response.contains("patch")) return;
  require(hook == Hook::kMutate, "only the mutating hook patches");
  const json patch = json::parse(base64_decode(response.at("patch").get<std::string>()).value_or(""));
  const json& object = request.at("request").at("object");
  // The API server decodes an object before it asks, so these two are maps.
  if (!object.value("spec", json()).is_object() || !object.value("status", json::object()).is_object()) return;
  try {
    require(object.patch(patch).is_object(), "a patch leaves an object");
  } catch (const json::exception& error) {
    require(false, "a patch applies: " + patch.dump() + ": " + error.what());
  }
}

void check_reviews(std::string_view input) {
  const Answer answer = review(Hook::kMutate, input, reviewers_inventory());
  if (answer.status != 200) return require(answer.status == 400 && !answer.body.empty(), "a refusal names its cause");
  const json request = json::parse(input);
  check_answer(Hook::kMutate, request);
  check_answer(Hook::kValidate, request);
}

Seeds review_seeds() {
  Seeds seeds{load("tests/samples/argo-pod-review.json").at(0).dump()};
  json review = load("tests/samples/argo-workflow-review.json").at(0);
  json& request = review["request"];
  for (const auto& objects : run_seeds()) {
    for (const json& object : json::parse(objects)) {
      request.update({{"operation", "CREATE"}, {"subResource", ""}, {"object", object}, {"oldObject", nullptr}});
      seeds.push_back(review.dump());
      if (!object.contains("status")) continue;
      request.update({{"operation", "UPDATE"}, {"oldObject", object}});
      request["oldObject"]["spec"].update(
          R"({"suspend":true,"schedulingGates":[{"name":"kueue.x-k8s.io/admission"}]})"_json);
      seeds.push_back(review.dump());
      request["subResource"] = "status";
      seeds.push_back(review.dump());
    }
  }
  return seeds;
}

}  // namespace

const Target kReviews{"reviews", check_reviews, review_seeds};
const Target kRuns{"runs", check_runs, run_seeds};

}  // namespace gangway::fuzz
