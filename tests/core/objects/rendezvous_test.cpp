#include "core/objects/rendezvous.h"

#include <nlohmann/json.hpp>

#include "tests/catch.h"
#include "tests/core/planner/test_engine.h"

namespace gangway {
namespace {

using nlohmann::json;

json env_after(const json& container, Rendezvous rendezvous) {
  json pod;
  pod["spec"]["containers"].push_back(container);
  JsonParser parser;
  JsonPatch patch;
  add_variables(patch, parser.parse(pod.dump()), testing::kPlainEngine, rendezvous);
  return pod.patch(json::parse(patch.text()))["spec"]["containers"][0]["env"];
}

TEST_CASE("a container gets its variables once") {
  const json env = env_after({{"name", "main"}}, Rendezvous::kEnv);
  REQUIRE(env.size() == 3);
  CHECK(env[2]["name"] == "GANGWAY_LEADER");
  CHECK(env[2]["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.annotations['gangway.dev/leader']");
  CHECK(env_after({{"env", env}}, Rendezvous::kEnv) == env);
  CHECK(env_after({{"env", env}}, Rendezvous::kTorch).size() == 11);
}

TEST_CASE("an author's variable wins, can use ours, and is followed by torchrun's") {
  const json own{{"name", "MASTER_PORT"}, {"value", "1234"}};
  const json env = env_after({{"env", json::array({own})}}, Rendezvous::kTorch);
  REQUIRE(env.size() == 11);
  CHECK(env[9] == own);
  CHECK(env[10] == json{{"name", "PET_MASTER_PORT"}, {"value", "$(MASTER_PORT)"}});
}

}  // namespace
}  // namespace gangway
