#include "core/objects/placement.h"

#include "core/objects/pod_edit.h"
#include "tests/catch.h"

namespace gangway {
namespace {

using nlohmann::json;

TEST_CASE("each scheduler gets its own group object and pod fields") {
  struct Case {
    Placement placement;
    std::string version;
    std::string api_version;
    std::string spec;
    std::string pod;
  };
  const std::string policy = R"({"schedulingPolicy": {"gang": {"minCount": 5}}})";
  const std::string member = R"({"spec": {"schedulingGroup": {"podGroupName": "g"}}})";
  const std::vector<Case> cases{
      {Placement::kKubernetes, "v1alpha1", "scheduling.k8s.io/v1alpha1",
       R"({"podGroups": [{"name": "gang", "policy": {"gang": {"minCount": 5}}}]})",
       R"({"spec": {"workloadRef": {"name": "g", "podGroup": "gang"}}})"},
      {Placement::kKubernetes, "v1alpha2", "scheduling.k8s.io/v1alpha2", policy, member},
      {Placement::kKubernetes, "v1alpha3", "scheduling.k8s.io/v1alpha3", policy, member},
      {Placement::kKubernetes, "v1beta1", "scheduling.k8s.io/v1beta1", policy, member},
      {Placement::kVolcano, "v1beta1", "scheduling.volcano.sh/v1beta1", R"({"minMember": 5})",
       R"({"metadata": {"annotations": {"scheduling.k8s.io/group-name": "g"}}, "spec": {"schedulerName": "volcano"}})"},
      {Placement::kCoscheduling, "v1alpha1", "scheduling.x-k8s.io/v1alpha1", R"({"minMember": 5})",
       R"({"metadata": {"labels": {"scheduling.x-k8s.io/pod-group": "g"}}, "spec": {"schedulerName": "second"}})"},
  };
  REQUIRE(cases.size() == group_apis().size());
  Config config;
  config.coscheduler_name = "second";
  JsonParser parser;
  for (const Case& each : cases) {
    CAPTURE(each.api_version);
    const GroupApi* api = find_group_api(each.placement, each.version);
    REQUIRE(api != nullptr);
    const std::string text = group_object(*api, {"tekton.dev/v1", "PipelineRun", "ns", "run", "u"}, "g", 5);
    const json object = json::parse(text);
    CHECK(object["apiVersion"] == each.api_version);
    CHECK(object["spec"] == json::parse(each.spec));
    CHECK(object["metadata"]["ownerReferences"][0]["uid"] == "u");
    CHECK(group_minimum(parser.parse(text)) == 5);

    PodEdit edit;
    join_group(edit, *api, "g", config);
    const json bare{{"metadata", json::object()}};
    json expected = bare;
    expected.update(json::parse(each.pod));
    CHECK(bare.patch(json::parse(edit.as_json_patch(parser.parse(bare.dump())).text())) == expected);
    CHECK(scheduler_group_of(parser.parse(each.pod)) == "g");
  }
}

TEST_CASE("a group has its members' priority class, where its API has one") {
  for (const GroupApi& api : group_apis()) {
    CAPTURE(api.group, api.version);
    const json spec = json::parse(group_object(api, {}, "g", 2, "high"))["spec"];
    const bool has_the_field = api.version != "v1alpha1";
    CHECK(spec.value("priorityClassName", "") == (has_the_field ? "high" : ""));
  }
}

TEST_CASE("a version that we cannot write is not found") {
  CHECK(find_group_api(Placement::kKubernetes, "v1") == nullptr);
  CHECK(find_group_api(Placement::kNone, "v1beta1") == nullptr);
}

}  // namespace
}  // namespace gangway
