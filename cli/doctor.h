// `gangway doctor` gathers facts, and pure checks judge them. What could not be found out is a note, never a pass.
#pragma once

#include <string>
#include <vector>

#include "cli/cluster_view.h"
#include "model/finding.h"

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
  Objects deployments;
  // Those that Kueue's Deployment mounts.
  Objects kueue_config;
  Objects admission_checks;
  // Gangway's. Empty if it was not found.
  std::string account;
  // The Lease of that name. No item if it does not exist.
  Objects lease;
  // Such as "patch pods".
  std::vector<std::string> denied;
  std::string access_failure;
  // Those that have opted in, with either value, and are not being deleted.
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

// The checks, in doctor_own.cpp and doctor_neighbours.cpp.
using Findings = std::vector<Finding>;
Findings check_hooks(const Facts& facts);
Findings check_certificates(const Facts& facts);
Findings check_server(const Facts& facts);
Findings check_leader(const Facts& facts);
Findings check_permissions(const Facts& facts);
Findings check_probes(const Facts& facts);
Findings check_orphans(const Facts& facts);
Findings check_kueue(const Facts& facts);
Findings check_queues(const Facts& facts);
Findings check_argo(const Facts& facts);

Finding unknown(std::string what, std::string why, std::string fix = "run this as someone who may read it");

}  // namespace gangway::cli
