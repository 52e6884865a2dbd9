// Puts objects that are written as YAML into a command's view of a cluster.
#pragma once

#include <string>

#include "cli/cluster_view.h"
#include "core/base/yaml.h"

namespace gangway::cli {

inline void add_yaml(Cache& cache, const std::string& yaml) {
  JsonParser parser;
  for (const auto& document : read_yaml(yaml)) {
    const JsonView object = parser.parse(document.json);
    cache.apply(*find_source(object["apiVersion"].str(), object["kind"].str()), object);
  }
  for (const RunKey& key : cache.run_keys()) cache.refresh(key);
}

// The pod of step `step` in the first group of Workflow a/w, whose UID is u. Each argument is a part of a YAML map.
inline std::string step_pod(const std::string& step, const std::string& labels, const std::string& spec) {
  return "\n---\n{apiVersion: v1, kind: Pod, metadata: {name: " + step + ", namespace: a, uid: " + step +
         ", labels: {gangway.dev/managed: 'true', workflows.argoproj.io/workflow: w, " + labels +
         "}, annotations: {workflows.argoproj.io/node-name: 'w[0]." + step +
         "'}, ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: w, uid: u, controller: "
         "true}]}, spec: {" +
         spec + "}}";
}

}  // namespace gangway::cli
