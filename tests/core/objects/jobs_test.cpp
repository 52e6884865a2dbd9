#include "core/objects/jobs.h"

#include "tests/catch.h"

namespace gangway {
namespace {

TEST_CASE("a job is known by its group and kind, whatever its version") {
  const Config config;
  for (const auto* version : {"kubeflow.org/v1", "kubeflow.org/v2beta1"}) {
    const JobKind* kind = find_job_kind(version, "MPIJob", config);
    REQUIRE(kind != nullptr);
    CHECK(kind->framework == "kubeflow.org/mpijob");
  }
  CHECK(find_job_kind("batch.volcano.sh/v1alpha1", "Job", config) == nullptr);
}

TEST_CASE("the config adds kinds of job, and beats the built-in ones") {
  Config config;
  config.jobs = {{"example.com", "Render", "renders", ""}, {"batch", "Job", "jobs", "mine"}};
  CHECK(find_job_kind("example.com/v1", "Render", config) == &config.jobs.front());
  CHECK(find_job_kind("batch/v1", "Job", config) == &config.jobs.back());
}

}  // namespace
}  // namespace gangway
