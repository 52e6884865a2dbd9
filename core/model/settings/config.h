// The administrator's config file.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/kubernetes/resources.h"
#include "core/model/settings/settings.h"

namespace gangway {

// Every part that is set must match. Names are shell patterns.
struct Match {
  std::string ns;
  std::string from;
  std::string template_name;
  std::string requests;
  Labels labels;
  std::optional<bool> exit;
};

struct Rule {
  Match match;
  Settings set;
  bool enforce = false;
};

// A kind of job that a step may create, and that Kueue queues by itself.
struct JobKind {
  std::string group;
  std::string kind;
  std::string resource;
  // The kind's name in Kueue's `integrations.frameworks`.
  std::string framework;
};

struct Config {
  Settings defaults;
  std::vector<Rule> rules;
  std::set<std::string, std::less<>> allow;
  Resources helper_limit{{"cpu", kOne}, {"memory", kOne << 30}};
  // What an engine's executor container adds to each step. Only the engine's own configuration knows it.
  Resources executor_requests;
  // In place of Tekton's own default-timeout-minutes. Zero for none.
  std::optional<Duration> tekton_default_timeout;
  // Prefixes of the resources that Kueue is configured to ignore or to rename, and so needs no quota for.
  std::vector<std::string> uncounted_resources;
  // Beyond the built-in ones.
  std::vector<JobKind> jobs;
  // The scheduler that has the coscheduling plugin.
  std::string coscheduler_name = "scheduler-plugins-scheduler";
  // Gangway may make Services. The chart gives it that permission by the same value.
  bool rendezvous = true;
  bool strict = false;
};

// Throws InputError with every error on a line of its own, as `<source>:<line>: <field>: <what is wrong>`.
Config parse_config(std::string_view yaml, std::string_view source);

}  // namespace gangway
