#include "core/model/kubernetes/limit_range.h"
#include "core/model/kubernetes/resource_quota.h"
#include "core/model/kueue/flavor.h"
#include "tests/catch.h"

namespace gangway {
namespace {

TEST_CASE("a pod may have a flavor") {
  const auto required = [](const std::string& terms) {
    return R"({"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[)" +
           terms + "]}}}}";
  };
  const auto term = [](const std::string& key, const std::string& test, const std::string& value) {
    return R"({"matchExpressions":[{"key":")" + key + R"(","operator":")" + test + R"(","values":[")" + value +
           R"("]}]})";
  };
  const Flavor labelled{.additions = {{{"pool", "a"}, {"cores", "8"}}}};
  const Flavor tainted{.taints = {{"spot", "yes", "NoSchedule"}}};
  Flavor tolerating = tainted;
  tolerating.additions.tolerations = {R"({"key":"spot","operator":"Exists"})"};
  const auto& [what, constraints, flavor, expected] = GENERATE_COPY(table<std::string, std::string, Flavor, bool>({
      {"with no constraints", "", labelled, true},
      {"whose selector agrees", R"({"nodeSelector":{"pool":"a","zone":"b"}})", labelled, true},
      {"whose selector does not", R"({"nodeSelector":{"pool":"b"}})", labelled, false},
      {"In", required(term("pool", "In", "b")), labelled, false},
      {"NotIn", required(term("pool", "NotIn", "b")), labelled, true},
      {"DoesNotExist", required(term("pool", "DoesNotExist", "")), labelled, false},
      {"Gt", required(term("cores", "Gt", "4")), labelled, true},
      {"Lt", required(term("cores", "Lt", "4")), labelled, false},
      {"a label that the flavor lacks", required(term("zone", "In", "b")), labelled, true},
      {"one of two terms", required(term("pool", "In", "b") + "," + term("pool", "In", "a")), labelled, true},
      {"a taint", "", tainted, false},
      {"a taint that the flavor tolerates", "", tolerating, true},
      {"a toleration", R"({"tolerations":[{"key":"spot","value":"yes"}]})", tainted, true},
      {"of another value", R"({"tolerations":[{"key":"spot","value":"no"}]})", tainted, false},
      {"of another effect", R"({"tolerations":[{"operator":"Exists","effect":"NoExecute"}]})", tainted, false},
      {"of everything", R"({"tolerations":[{"operator":"Exists"}]})", tainted, true},
  }));
  CAPTURE(what);
  CHECK(may_run_on({{}, constraints}, flavor) == expected);
}

TEST_CASE("a toleration for a device tells no shapes apart") {
  const Shape plain{{{"cpu", kOne}, {"nvidia.com/gpu", kOne}}, R"({"tolerations":[{"operator":"Exists","key":"a"}]})"};
  const Shape tolerant = with_device_tolerations(plain);
  const Flavor tainted{.taints = {{"nvidia.com/gpu", "present", "NoSchedule"}}};
  CHECK(!may_run_on(plain, tainted));
  CHECK(may_run_on(tolerant, tainted));
  CHECK(with_device_tolerations(tolerant) == tolerant);
  CHECK(comparable_constraints(tolerant) == comparable_constraints(plain));
  CHECK(comparable_constraints(with_device_tolerations({plain.requests})).empty());
}

TEST_CASE("a LimitRange's default request is filled in as the API server does it") {
  const auto& [item, expected] = GENERATE(table<std::string, Amount>({
      {R"("defaultRequest":{"cpu":"100m"},"default":{"cpu":1},"max":{"cpu":2})", 100},
      {R"("default":{"cpu":1},"max":{"cpu":2})", 1000},
      {R"("min":{"cpu":"50m"},"max":{"cpu":2})", 2000},
      {R"("min":{"cpu":"50m"})", 50},
      {R"("defaultRequest":{"cpu":"0"},"max":{"cpu":2})", 0},
  }));
  CAPTURE(item);
  JsonParser parser;
  const LimitRange range = read_limit_range(parser.parse(R"({"spec":{"limits":[{"type":"Container",)" + item + "}]}}"));
  CHECK(amount_of(range.default_requests, "cpu") == expected);
  CHECK(range.leaves_alone({{"memory", kOne}}) == (expected == 0));
}

TEST_CASE("a ResourceQuota's refusal is read from an engine's message") {
  const auto refusal = read_quota_refusal(
      R"(TaskRun Pod exceeded available resources: pods "a" is forbidden: exceeded quota: cap, )"
      "requested: pods=1,requests.cpu=500m, used: pods=4,requests.cpu=2, limited: pods=4,requests.cpu=2");
  REQUIRE(refusal);
  CHECK(refusal.value().quota == "cap");
  CHECK(refusal.value().requested == Resources{{"pods", kOne}, {"requests.cpu", 500}});
  CHECK(refusal.value().limited == Resources{{"pods", 4 * kOne}, {"requests.cpu", 2 * kOne}});
  CHECK(!read_quota_refusal("Unschedulable: 0/1 nodes are available"));
}

}  // namespace
}  // namespace gangway
