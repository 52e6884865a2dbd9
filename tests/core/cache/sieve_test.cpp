#include "core/cache/sieve.h"

#include <fmt/format.h>

#include "core/model/stored/names.h"
#include "tests/catch.h"
#include "tests/core/cache/cluster.h"

namespace gangway::test {
namespace {

struct Sifted {
  Cache cache;
  std::vector<std::string> missed;
  Sieve sieve{cache, [this](const Source& source, const std::string& ns) {
                missed.push_back(fmt::format("{} in {}", source.api.kind, ns));
              }};

  // Returns whether it is kept.
  bool offer(const std::string& yaml) {
    bool kept = false;
    for_each_object(yaml, [&](JsonView object) {
      sieve.apply(source_of(object), object);
      kept = cache.version_of(source_of(object), object_key(object)).has_value();
    });
    return kept;
  }

  void label_namespace(std::string_view value) {
    offer(fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: team, labels: {{{}: '{}'}}}}}}",
                      mark::kEnabled, value));
  }
};

std::string object_of(std::string_view type, std::string_view metadata, std::string_view status = "") {
  return fmt::format("{{{}, metadata: {{namespace: team, uid: x, {}}}, status: {{{}}}}}", type, metadata, status);
}

TEST_CASE_METHOD(Sifted, "of a namespace that has not opted in, only what concerns Gangway is kept") {
  const std::string a_pod = "apiVersion: v1, kind: Pod";
  const std::string a_workload = "apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload";
  const auto [yaml, kept, brings_the_rest] = GENERATE_COPY(table<std::string, bool, bool>({
      {workflow(""), false, false},
      {workflow("", "annotations: {gangway.dev/held: 'true'}"), true, true},
      {workflow("", "annotations: {gangway.dev/ledger: '{}'}"), true, true},
      {workflow("", "annotations: {gangway.dev/waiting: x}"), true, true},
      {object_of(a_pod, "name: p"), false, false},
      {object_of(a_pod, "name: p, labels: {gangway.dev/managed: 'true'}"), true, true},
      {object_of(a_pod, "name: p", "conditions: [{type: TerminationTarget, status: 'True'}]"), true, false},
      {object_of(a_workload, "name: job-a"), false, false},
      {object_of(a_workload, "name: job-a, annotations: {gangway.dev/paused: 'true'}"), true, true},
      {object_of(a_workload, "name: " + object_name("wf", "wf-uid", "gang")), true, true},
      {object_of("apiVersion: tekton.dev/v1, kind: Task", "name: shared"), true, false},
  }));
  CAPTURE(yaml);
  label_namespace("false");
  REQUIRE(!offer(workflow("")));
  CHECK(offer(yaml) == kept);
  CHECK(missed.size() == (brings_the_rest ? 1 : 0));
}

TEST_CASE_METHOD(Sifted, "opting in asks once for what was left out, and opting out drops nothing") {
  CHECK(offer(workflow("")));
  label_namespace("false");
  CHECK(!offer(workflow("")));
  label_namespace(GENERATE("true", "observe"));
  label_namespace("true");
  CHECK(missed == std::vector<std::string>{"Workflow in team"});
  label_namespace("false");
  CHECK(offer(workflow("")));
  sieve.forget(*find_source("v1", "Namespace"), "/team");
  label_namespace("false");
  CHECK(!offer(workflow("")));
}

}  // namespace
}  // namespace gangway::test
