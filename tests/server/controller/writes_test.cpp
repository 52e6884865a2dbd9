#include "server/controller/writes.h"

#include <nlohmann/json.hpp>

#include "core/objects/placement.h"
#include "tests/catch.h"

namespace gangway::controller {
namespace {

using nlohmann::json;

TEST_CASE("a gang scheduler's group takes a new count, though a finalizer protects it") {
  struct Case {
    std::string name;
    Placement placement;
    std::string version;
    int had;
    json metadata;
    std::string methods;
  };
  const json plain = json::object();
  const json kept{{"finalizers", {"scheduling.k8s.io/podgroup-protection"}}};
  const json going{{"finalizers", {"example.com/any"}}, {"deletionTimestamp", "2030-01-01T00:00:00Z"}};
  const std::vector<Case> cases{
      {"the same count", Placement::kKubernetes, "v1alpha2", 2, kept, ""},
      {"Kubernetes 1.35", Placement::kKubernetes, "v1alpha1", 3, plain, "DELETE POST "},
      {"Kubernetes 1.36", Placement::kKubernetes, "v1alpha2", 3, kept, "DELETE PATCH POST "},
      {"Kubernetes 1.37", Placement::kKubernetes, "v1beta1", 3, kept, "PATCH "},
      {"Volcano", Placement::kVolcano, "v1beta1", 3, kept, "PATCH "},
      {"one that is being deleted", Placement::kCoscheduling, "v1alpha1", 2, going, "DELETE PATCH POST "},
  };
  for (const Case& each : cases) {
    CAPTURE(each.name);
    const Context context{.run = {.ns = "team"}, .schedulers = {{each.placement, each.version}}};
    json group = json::parse(group_object(*find_group_api(each.placement, each.version), context.run, "g", each.had));
    group["metadata"].update(each.metadata);
    JsonParser parser;
    const Write write = write_for(action::EnsurePodGroup{each.placement, "g", 2}, context, Time());
    std::string methods;
    for (const kube::Request& request : write.from_current(parser.parse(group.dump()))) {
      methods += request.method + " ";
      if (request.method == "PATCH") group.merge_patch(json::parse(request.body));
      if (request.method != "POST") continue;
      CHECK(!group["metadata"].contains("finalizers"));
      group = json::parse(request.body);
    }
    CHECK(methods == each.methods);
    CHECK(group_minimum(parser.parse(group.dump())) == 2);
  }
}

}  // namespace
}  // namespace gangway::controller
