#include "core/engines/argo/pod_status.h"

#include <nlohmann/json.hpp>

#include "tests/catch.h"

namespace gangway::argo {
namespace {

using nlohmann::json;
using State = Work::State;
using Exits = std::map<std::string, int>;

constexpr int kRuns = -1;

json pod_with(const Exits& exits, const json& argo_template = json::object()) {
  json pod;
  const json variable{{"name", "ARGO_TEMPLATE"}, {"value", argo_template.dump()}};
  pod["spec"]["initContainers"].push_back({{"name", "init"}, {"env", json::array({variable})}});
  pod["status"]["phase"] = "Failed";
  for (const auto& [name, code] : exits) {
    pod["spec"]["containers"].push_back({{"name", name}});
    const json state = code == kRuns ? json{{"running", json::object()}} : json{{"terminated", {{"exitCode", code}}}};
    pod["status"]["containerStatuses"].push_back({{"name", name}, {"state", state}});
  }
  return pod;
}

Origin ending_of(const json& pod) {
  Origin origin;
  read_ending(JsonParser().parse(pod.dump()), origin);
  return origin;
}

TEST_CASE("a sidecar that Argo has killed does not fail its step") {
  const auto [exits, work, succeeded] = GENERATE(table<Exits, State, bool>({
      {Exits{{"wait", 0}, {"main", 0}, {"helper", 143}}, State::kSucceeded, true},
      {Exits{{"wait", 0}, {"main", 0}, {"helper", 137}}, State::kSucceeded, true},
      {Exits{{"wait", 0}, {"main", 0}, {"helper", 1}}, State::kSucceeded, false},
      {Exits{{"wait", 137}, {"main", 0}}, State::kSucceeded, false},
      {Exits{{"wait", 0}, {"main", 143}}, State::kFailed, false},
      {Exits{{"wait", kRuns}, {"main", kRuns}, {"helper", 0}}, State::kUnfinished, false},
  }));
  const Origin origin = ending_of(pod_with(exits));
  CHECK(origin.work.state == work);
  CHECK(origin.only_sidecars_failed == succeeded);
}

TEST_CASE("every member of a containerSet is work") {
  const json set = json::parse(R"({"containerSet": {"containers": [{"name": "main"}, {"name": "b"}]}})");
  CHECK(ending_of(pod_with({{"wait", 0}, {"main", 0}, {"b", 143}}, set)).work.state == State::kFailed);
  CHECK(ending_of(pod_with({{"wait", kRuns}, {"main", 0}, {"b", kRuns}}, set)).work.state == State::kUnfinished);
}

TEST_CASE("a pod that we have failed has not succeeded, whatever it exited with") {
  const Cause cause = GENERATE(Cause::kPreempted, Cause::kDrained);
  json pod = pod_with({{"wait", 0}, {"main", 0}});
  const json stored = pod_with({{"wait", kRuns}, {"main", kRuns}});
  pod["status"].merge_patch(failed_status(JsonParser().parse(stored.dump()), JsonParser().parse(pod.dump()),
                                          stop_for({cause, "why"}, {}), Time()));
  CHECK_FALSE(ending_of(pod).only_sidecars_failed);
  CHECK(pod["status"].contains("message") == (cause == Cause::kPreempted));
}

}  // namespace
}  // namespace gangway::argo
