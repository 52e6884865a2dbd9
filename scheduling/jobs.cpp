#include "scheduling/jobs.h"

#include <vector>

namespace gangway {

std::span<const JobKind> built_in_jobs() {
  static const std::vector<JobKind> kinds{
      {"batch", "Job", "jobs", "batch/job"},
      {"jobset.x-k8s.io", "JobSet", "jobsets", "jobset.x-k8s.io/jobset"},
      {"kubeflow.org", "TFJob", "tfjobs", "kubeflow.org/tfjob"},
      {"kubeflow.org", "PyTorchJob", "pytorchjobs", "kubeflow.org/pytorchjob"},
      {"kubeflow.org", "MPIJob", "mpijobs", "kubeflow.org/mpijob"},
      {"trainer.kubeflow.org", "TrainJob", "trainjobs", "trainer.kubeflow.org/trainjob"},
      {"ray.io", "RayJob", "rayjobs", "ray.io/rayjob"},
  };
  return kinds;
}

const JobKind* find_job_kind(std::string_view api_version, std::string_view kind, const Config& config) {
  const auto group = api_version.substr(0, api_version.find('/'));
  for (const auto kinds : {std::span<const JobKind>(config.jobs), built_in_jobs()}) {
    for (const JobKind& each : kinds) {
      if (each.group == group && each.kind == kind) return &each;
    }
  }
  return nullptr;
}

}  // namespace gangway
