// What a command's caller can see of a namespace, or of all, in the Inventory that Gangway itself would have.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/session.h"
#include "inventory/inventory.h"

namespace gangway::cli {

// Finds what the chart installed.
inline constexpr std::string_view kInstalled = "app.kubernetes.io/name=gangway";

kube::Resource resource_of(const ApiKind& api);

// Whether `wanted`, a name or <kind>/<name> as kubectl takes it, means this run.
bool is_named(const RunRef& run, std::string_view wanted);

struct ChildJob {
  std::string kind;
  std::string name;
  std::string run_uid;
  std::string queue;
  // Waiting, Running, Succeeded or Failed.
  std::string state;
  Time created;
  // Why it waits, if it does.
  std::string why = "suspended until Kueue admits it";
};

struct Survey {
  Inventory inventory;
  // By "<resource>/<namespace>/<name>".
  std::map<std::string, ChildJob> jobs;
  // Why, for each role of which something could not be read.
  std::map<Source::Role, std::string> unreadable;
  std::vector<const Source*> served;
  // Gangway's config was given, or found in the cluster.
  bool knows_config = false;
  // The installed config is not valid.
  std::string config_fault;
  // A watch has been failing since this was last cleared.
  std::string watch_fault;

  // Whether plans made from it have all that the loop's have.
  [[nodiscard]] bool knows_queues() const;
  // Throws InputError unless exactly one run has that name.
  [[nodiscard]] RunKey find(std::string_view wanted) const;
};

// With `flags.watch`, it goes on changing during Session::pass, and must outlive that.
void take_survey(Session& session, const Flags& flags, Survey& survey);
void survey_jobs(Session& session, const Flags& flags, Survey& survey);

// Throws InputError unless runs and pods could be read.
void require_runs(const Survey& survey);

}  // namespace gangway::cli
