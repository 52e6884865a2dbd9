// `gangway doctor` gathers facts, and pure checks judge them. What could not be found out is a note, never a pass.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/cluster_view.h"
#include "core/model/run/finding.h"

namespace gangway::cli {

// A pod that was created as a dry run.
struct Trial {
  // Absent if it was refused.
  JsonView pod;
  std::string refusal;
};

struct Probe {
  std::string ns;
  // One that looks like a step, and a plain one with a queue label.
  Trial step;
  Trial plain;
};

struct Facts {
  Time now;
  const ClusterView& cluster;
  Objects mutating;
  Objects validating;
  // The bindings of Gangway's ValidatingAdmissionPolicy.
  Objects policy_bindings;
  Objects deployments;
  // The ConfigMaps that Kueue's Deployment mounts.
  Objects kueue_config;
  Objects admission_checks;
  Objects provisioning_configs;
  // These four have fields that the cache does not keep.
  Objects cluster_queues;
  Objects flavors;
  Objects limit_ranges;
  Objects resource_quotas;
  // Argo's one ConfigMap, and Tekton's. Each has a failure if it has no item.
  Objects argo_config;
  Objects tekton_config;
  // Gangway's. Empty if it was not found.
  std::string account;
  // The Lease of that name. No item if it does not exist.
  Objects lease;
  // Such as "patch pods".
  std::vector<std::string> denied;
  std::string access_failure;
  // The namespaces that have opted in, with either value, and are not being deleted.
  std::vector<std::string> namespaces;
  std::vector<Probe> probes;
  std::vector<JobKind> served_jobs;
};

struct Diagnosis {
  std::string check;
  // What is so if there are no findings.
  std::string all_well;
  std::vector<Finding> findings;
};

std::vector<Diagnosis> diagnose(const Facts& facts);

// The container of a Deployment whose image has this name, whatever its registry and tag.
struct Program {
  JsonView deployment;
  JsonView container;
  std::string_view tag;
};
Program find_program(const Objects& deployments, std::string_view image_name);

using Names = std::set<std::string, std::less<>>;

bool serves(const ClusterView& cluster, std::string_view kind);
// The ClusterQueues behind the LocalQueues of Facts::namespaces.
Names cluster_queues_in_use(const Facts& facts);
std::vector<JsonView> in_checked_namespaces(const Objects& objects, const Facts& facts);
// The resources that are known to be slots: from the administrator's settings, and from the slots that exist.
Names slot_resources(const Facts& facts);

struct QueueLayout {
  // "ClusterQueue gpu"
  std::string title;
  JsonView object;
  Names resources;
  // The flavors that have a slot, and those that have any other resource.
  Names slot_flavors;
  Names step_flavors;
};
// Of the ClusterQueues in use.
std::vector<QueueLayout> queue_layouts(const Facts& facts);

// The checks, in the files doctor_*.cpp.
using Findings = std::vector<Finding>;
Findings check_hooks(const Facts& facts);
Findings check_certificates(const Facts& facts);
Findings check_server(const Facts& facts);
Findings check_leader(const Facts& facts);
Findings check_permissions(const Facts& facts);
Findings check_probes(const Facts& facts);
Findings check_orphans(const Facts& facts);
Findings check_controllers(const Facts& facts);
Findings check_kueue(const Facts& facts);
Findings check_queues(const Facts& facts);
Findings check_slots(const Facts& facts);
Findings check_resource_quotas(const Facts& facts);
Findings check_config(const Facts& facts);
Findings check_argo(const Facts& facts);
Findings check_tekton(const Facts& facts);

Finding unknown(std::string what, std::string why, std::string fix = "run this as someone who may read it");
// A note that `what` is unknown, if any of `lists`, or the namespaces or their queues, could not be read.
Findings unread(std::string what, std::initializer_list<const Objects*> lists, const Facts& facts);

}  // namespace gangway::cli
