// An Cache that is filled from YAML.
#pragma once

#include <string>
#include <string_view>

#include "core/base/yaml.h"
#include "core/cache/cache.h"

namespace gangway::test {

// Calls `use` with each document.
template <class Use>
void for_each_object(std::string_view yaml, const Use& use) {
  for (const auto& document : read_yaml(yaml)) {
    JsonParser parser;
    use(parser.parse(document.json));
  }
}

inline const Source& source_of(JsonView object) {
  return *find_source(object["apiVersion"].str(), object["kind"].str());
}

inline void load(Cache& cache, std::string_view yaml) {
  for_each_object(yaml, [&](JsonView object) { cache.apply(source_of(object), object); });
}

// A Workflow `wf` with the UID `wf-uid` in namespace `team`. Each part is the inside of a YAML map in braces.
inline std::string workflow(std::string_view spec, std::string_view metadata = "", std::string_view status = "") {
  return "{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: wf, namespace: team, uid: wf-uid, " +
         std::string(metadata) + "}, spec: {entrypoint: main, " + std::string(spec) + "}, status: {" +
         std::string(status) + "}}";
}

inline RunKey workflow_key() { return run_key({.ns = "team", .uid = "wf-uid"}); }

}  // namespace gangway::test
