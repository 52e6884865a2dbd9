// What a command's caller can see of a namespace, or of all, in the Cache that Gangway itself would have.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "cli/session.h"
#include "core/waits/run_status.h"
#include "kube/informer/cache_informer.h"

namespace gangway::cli {

// Finds what the chart installed.
inline constexpr std::string_view kInstalled = "app.kubernetes.io/name=gangway";

kube::Resource kueue_resource(std::string plural, bool namespaced);

// Whether `wanted`, a name or <kind>/<name> as kubectl takes it, means this run.
bool is_named(const RunRef& run, std::string_view wanted);

// What a user types to opt a namespace in, with a queue.
std::string init_command_for(std::string_view ns);

struct ClusterView {
  // Empty if it has all namespaces.
  std::string ns;
  // Counts the changes that could show.
  std::uint64_t changes = 0;
  Cache cache{[this](const RunKey& /*key*/) { ++changes; }};
  // By resource, and then by "<namespace>/<name>".
  std::map<std::string, std::map<std::string, ChildJob>> jobs;
  // Why, for each role of which something could not be read.
  std::map<Source::Role, std::string> unreadable;
  std::vector<const Source*> served;
  // Gangway's config was given, or found in the cluster.
  bool knows_config = false;
  // The installed config is not valid.
  std::string config_fault;
  std::optional<CacheInformer> informer;
  std::deque<Informer> job_informers;

  // Whether plans made from it have all that the loop's have.
  [[nodiscard]] bool knows_queues() const;
  // Whether it has the administrator's settings: the config, and those on namespaces.
  [[nodiscard]] bool knows_settings() const;
  // The ClusterQueue behind a LocalQueue. Where that is not known, "<namespace>/<LocalQueue>".
  [[nodiscard]] std::string queue_name(std::string_view its_ns, std::string_view local_queue) const;
  // For the end of a message: " in namespace a", or nothing.
  [[nodiscard]] std::string in_namespace() const;
  // The last trouble with a watch since this was called. Empty if there was none.
  std::string take_trouble();
  // Throws InputError unless exactly one run has that name.
  [[nodiscard]] RunKey find(std::string_view wanted) const;
  // As find, and throws InputError if the run has ended.
  [[nodiscard]] RunKey find_live(std::string_view wanted) const;
};

// With `flags.watch`, it goes on changing during Session::pass. It must not outlive the session.
void view_cluster(Session& session, const Flags& flags, ClusterView& cluster);
// A team may be allowed to get its own namespace, but never to list or watch it. So a view of one must ask again.
kube::Response get_own_namespace(Session& session, ClusterView& cluster);
void view_jobs(Session& session, const Flags& flags, ClusterView& cluster);

// Throws InputError if nothing of that role could be read.
void require_readable(const ClusterView& cluster, Source::Role role);
// Throws InputError unless runs and pods could be read.
void require_runs(const ClusterView& cluster);

}  // namespace gangway::cli
