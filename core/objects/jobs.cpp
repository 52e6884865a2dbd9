#include "core/objects/jobs.h"

#include "core/base/json_patch.h"

namespace gangway {
namespace {

void find_pod_templates(JsonView value, const std::string& pointer, std::vector<PodTemplate>& found) {
  if (value["spec"]["containers"].is_array()) return found.push_back({pointer, value});
  for (const auto [key, member] : value.members()) find_pod_templates(member, pointer + json_pointer({key}), found);
  for (int index = 0; const JsonView item : value.items())
    find_pod_templates(item, pointer + "/" + std::to_string(index++), found);
}

}  // namespace

std::vector<PodTemplate> pod_templates_of(JsonView job) {
  std::vector<PodTemplate> found;
  find_pod_templates(job["spec"], "/spec", found);
  return found;
}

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
