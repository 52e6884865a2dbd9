#include "core/objects/rendezvous.h"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "core/model/stored/names.h"
#include "core/objects/workloads.h"

namespace gangway {
namespace {

using nlohmann::json;

struct Variable {
  std::string_view name;
  Rendezvous given_by;
  // Empty for the port.
  std::string_view annotation;
  // An author's own variable of this name changes this one too.
  std::string_view follows;
};

constexpr std::string_view kTorchPort = "29500";
constexpr auto kVariables = std::to_array<Variable>({
    {"GANGWAY_RANK", Rendezvous::kEnv, mark::kRank},
    {"GANGWAY_SIZE", Rendezvous::kEnv, mark::kSize},
    {"GANGWAY_LEADER", Rendezvous::kEnv, mark::kLeader},
    {"RANK", Rendezvous::kTorch, mark::kRank},
    {"WORLD_SIZE", Rendezvous::kTorch, mark::kSize},
    {"MASTER_ADDR", Rendezvous::kTorch, mark::kLeader},
    {"MASTER_PORT", Rendezvous::kTorch, ""},
    {"PET_NODE_RANK", Rendezvous::kTorch, mark::kRank},
    {"PET_NNODES", Rendezvous::kTorch, mark::kSize},
    {"PET_MASTER_ADDR", Rendezvous::kTorch, mark::kLeader, "MASTER_ADDR"},
    {"PET_MASTER_PORT", Rendezvous::kTorch, "", "MASTER_PORT"},
});

json entry_for(const Variable& variable) {
  json entry{{"name", variable.name}};
  if (variable.annotation.empty()) {
    entry["value"] = kTorchPort;
  } else {
    entry["valueFrom"]["fieldRef"]["fieldPath"] = fmt::format("metadata.annotations['{}']", variable.annotation);
  }
  return entry;
}

// A variable can refer only to those before it, so ours come first, where an author's can use them.
void add_to_container(JsonPatch& patch, const std::string& pointer, JsonView env, Rendezvous rendezvous) {
  std::set<std::string_view> own;
  for (const JsonView entry : env.items()) own.insert(entry["name"].str());
  if (!env.is_array()) patch.add(pointer, json::array());
  int added = 0;
  for (const Variable& variable : kVariables) {
    if (variable.given_by > rendezvous || own.contains(variable.name)) continue;
    if (!variable.follows.empty() && own.contains(variable.follows)) {
      patch.add(pointer + "/-", {{"name", variable.name}, {"value", fmt::format("$({})", variable.follows)}});
    } else {
      patch.add(fmt::format("{}/{}", pointer, added++), entry_for(variable));
    }
  }
}

}  // namespace

void add_variables(JsonPatch& patch, JsonView pod, const Engine& engine, Rendezvous rendezvous) {
  int index = 0;
  for (const JsonView container : pod["spec"]["containers"].items()) {
    if (engine.is_steps_own(pod, container["name"].str()))
      add_to_container(patch, fmt::format("/spec/containers/{}/env", index), container["env"], rendezvous);
    ++index;
  }
}

std::string service_object(const RunRef& run, std::string_view name, std::string_view gang) {
  json object{{"apiVersion", "v1"}, {"kind", "Service"}, {"metadata", metadata_owned_by(run, name)}};
  // Rank 0 may be Ready only once the others have reached it.
  object["spec"] = {{"clusterIP", "None"}, {"publishNotReadyAddresses", true}};
  object["spec"]["selector"][mark::kLeaderOf] = gang;
  return to_text(object);
}

}  // namespace gangway
