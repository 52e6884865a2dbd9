#include "core/engines/argo/patches.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <vector>

#include "core/engines/argo/compression.h"
#include "core/model/run/eviction.h"

namespace gangway::argo {
namespace {

using nlohmann::json;

// Supplied outputs get their defaults, as they do from `argo resume`.
json resumed(JsonView node, Time now) {
  json changes{{"phase", "Succeeded"}, {"finishedAt", format_time(now)}};
  if (!node["outputs"]["parameters"].is_array()) return changes;
  json parameters = json::parse(node["outputs"]["parameters"].dump());
  for (json& parameter : parameters) {
    if (!parameter.contains("/valueFrom/default"_json_pointer)) continue;
    parameter["value"] = parameter["valueFrom"]["default"];
    parameter.erase("valueFrom");
  }
  changes["outputs"]["parameters"] = std::move(parameters);
  return changes;
}

}  // namespace

// A Workflow's status is no subresource, so a replacement takes that too.
json kept_from(JsonView before, JsonView replacement) {
  json kept = json::object();
  if (replacement["status"].size() == 0 && before["status"]) kept["status"] = json::parse(before["status"].dump());
  if (const JsonView stop = before["spec"]["shutdown"]; stop && !replacement["spec"]["shutdown"])
    kept["spec"]["shutdown"] = stop.text();
  keep_metadata(before, replacement, "workflows.argoproj.io/", kept);
  return kept;
}

JsonPatch resume_patch(JsonView workflow, std::string_view node_id, Time now) {
  const auto packed = workflow["status"]["compressedNodes"].str();
  const std::string unpacked = packed.empty() ? "" : unpack(packed);
  JsonParser parser;
  const JsonView node = (packed.empty() ? workflow["status"]["nodes"] : parser.parse(unpacked))[node_id];
  JsonPatch patch;
  if (node["type"].str() != "Suspend" || node["phase"].str() != "Running") return patch;

  patch.test("/metadata/resourceVersion", workflow["metadata"]["resourceVersion"].text());
  if (packed.empty()) {
    patch.merge(node, resumed(node, now), json_pointer({"status", "nodes", node_id}));
  } else {
    // Writing to status.nodes would replace every compressed node with this one.
    json nodes = json::parse(unpacked);
    nodes[std::string(node_id)].merge_patch(resumed(node, now));
    patch.add("/status/compressedNodes", pack(to_text(nodes)));
  }
  return patch;
}

}  // namespace gangway::argo
