#include "cli/cluster_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>

#include "cli/manifests.h"
#include "core/engines/engines.h"
#include "core/model/stored/names.h"
#include "core/objects/jobs.h"
#include "core/objects/kueue_keys.h"

namespace gangway::cli {
namespace {

using Role = Source::Role;

Follow follow_for(const Flags& flags) { return flags.watch ? Follow::kIfListed : Follow::kNever; }

void find_config(Session& session, const Flags& flags, ClusterView& cluster) {
  cluster.knows_config = !flags.config.empty();
  if (cluster.knows_config) return cluster.cache.configure(read_config_file(flags.config));
  const Objects maps = session.list({"", "v1", "configmaps"}, {.labels = std::string(kInstalled)});
  for (const JsonView map : maps.items) {
    if (!map["data"]["config.yaml"]) continue;
    try {
      cluster.cache.configure(parse_config(map["data"]["config.yaml"].str(), "ConfigMap " + object_key(map)));
      cluster.knows_config = true;
    } catch (const InputError& error) {
      cluster.config_fault = error.what();
    }
  }
}

ChildJob read_job(const std::string& kind, JsonView job) {
  const JsonView metadata = job["metadata"];
  const bool suspended = job["spec"]["suspend"].is_true() || job["spec"]["runPolicy"]["suspend"].is_true();
  ChildJob result{kind,
                  metadata["name"].text(),
                  metadata["labels"][mark::kRun].text(),
                  metadata["labels"][key_name(Key::kQueue)].text(),
                  suspended ? "Waiting" : "Running",
                  parse_time(metadata["creationTimestamp"].str()).value_or(Time())};
  // Ray has a word of its own in place of conditions.
  std::vector<std::string_view> words{job["status"]["jobDeploymentStatus"].str()};
  for (const JsonView condition : job["status"]["conditions"].items()) {
    if (condition["status"].str() == "True") words.push_back(condition["type"].str());
  }
  for (const auto word : words) {
    if (word == "Complete" || word == "Completed" || word == "Succeeded") result.state = "Succeeded";
    if (word == "Failed") result.state = "Failed";
  }
  return result;
}

}  // namespace

kube::Resource kueue_resource(std::string plural, bool namespaced) {
  return {std::string(kueue::kGroup), std::string(kueue::kVersion), std::move(plural), namespaced};
}

bool is_named(const RunRef& run, std::string_view wanted) {
  const auto slash = wanted.find('/');
  if (slash == std::string_view::npos) return run.name == wanted;
  const std::string kind(wanted.substr(0, std::min(slash, wanted.find('.'))));
  return run.name == wanted.substr(slash + 1) &&
         (strcasecmp(kind.c_str(), run.kind.c_str()) == 0 || strcasecmp(kind.c_str(), (run.kind + "s").c_str()) == 0);
}

std::string init_command_for(std::string_view ns) { return fmt::format("gangway init -n {} | kubectl apply -f -", ns); }

bool ClusterView::knows_queues() const {
  return std::ranges::none_of(std::array{Role::kLocalQueue, Role::kClusterQueue, Role::kCohort, Role::kWorkloadPriority,
                                         Role::kWorkload, Role::kLimitRange, Role::kRuntimeClass},
                              [&](Role role) { return unreadable.contains(role); });
}

bool ClusterView::knows_settings() const { return knows_config && !unreadable.contains(Role::kNamespace); }

std::string ClusterView::queue_name(std::string_view its_ns, std::string_view local_queue) const {
  const LocalQueue* queue = cache.queues().find_local(its_ns, local_queue);
  return queue != nullptr ? queue->cluster_queue : fmt::format("{}/{}", its_ns, local_queue);
}

std::string ClusterView::in_namespace() const { return ns.empty() ? "" : " in namespace " + ns; }

RunKey ClusterView::find(std::string_view wanted) const {
  std::vector<RunKey> keys;
  std::vector<std::string> names;
  for (const RunKey& key : cache.run_keys()) {
    const Run* run = cache.find_run(key);
    if (run == nullptr || !is_named(run->ref, wanted)) continue;
    keys.push_back(key);
    names.push_back(fmt::format("{}/{} in {}", run->ref.kind, run->ref.name, run->ref.ns));
  }
  if (keys.empty()) {
    const auto why = unreadable.find(Role::kRun);
    throw InputError(fmt::format("run \"{}\" not found{}{}", wanted, in_namespace(),
                                 why == unreadable.end() ? "" : "; " + why->second));
  }
  if (keys.size() > 1) throw InputError(fmt::format("\"{}\" may be {}; say which", wanted, fmt::join(names, " or ")));
  return keys.front();
}

RunKey ClusterView::find_live(std::string_view wanted) const {
  RunKey key = find(wanted);
  if (const Run& run = *cache.find_run(key); run.ended) throw InputError(fmt::format("{} has ended", run.ref.name));
  return key;
}

std::string ClusterView::take_trouble() {
  std::string last;
  const auto ask = [&](Informer& each) {
    if (auto trouble = each.take_trouble(); !trouble.empty()) last = std::move(trouble);
  };
  if (informer) {
    for (auto& entry : informer->entries()) ask(entry.informer);
  }
  std::ranges::for_each(job_informers, ask);
  return last;
}

kube::Response get_own_namespace(Session& session, ClusterView& cluster) {
  const Source& source = *find_source("v1", "Namespace");
  kube::Response response = session.send(kube::get(resource_of(source.api).object("", session.ns())));
  JsonParser parser;
  if (response.ok()) cluster.cache.apply(source, kube::parse_leniently(parser, response.body));
  return response;
}

void view_cluster(Session& session, const Flags& flags, ClusterView& cluster) {
  cluster.ns = session.ns();
  find_config(session, flags, cluster);
  cluster.cache.follow_queues([&cluster](const std::string& /*name*/) { ++cluster.changes; });
  cluster.cache.follow_failures();
  if (!session.ns().empty()) {
    const kube::Response response = get_own_namespace(session, cluster);
    if (response.status == kube::kNotFound) throw InputError(response.message());
    if (!response.ok()) cluster.unreadable.emplace(Role::kNamespace, response.message());
  }
  CacheInformer& informer = cluster.informer.emplace(session.client(), cluster.cache,
                                                     CacheInformer::Options{session.ns(), follow_for(flags)});
  session.wait_until([&] { return informer.synced(); });
  for (const auto& [source, each] : informer.entries()) {
    if (!each.failure().empty()) cluster.unreadable.emplace(source.role, each.failure());
    if (each.served()) cluster.served.push_back(&source);
  }
  for (const RunKey& key : cluster.cache.run_keys()) cluster.cache.refresh(key);
}

void view_jobs(Session& session, const Flags& flags, ClusterView& cluster) {
  std::vector<JobKind> kinds = cluster.cache.config().jobs;
  kinds.insert(kinds.end(), built_in_jobs().begin(), built_in_jobs().end());
  for (const JobKind& kind : kinds) {
    const auto resource = session.discover(kind.group, kind.resource);
    if (!resource || cluster.jobs.contains(resource->name())) continue;
    auto& jobs = cluster.jobs[resource->name()];
    const auto keys = [&jobs] {
      std::vector<std::string> all;
      all.reserve(jobs.size());
      for (const auto& entry : jobs) all.push_back(entry.first);
      return all;
    };
    Store store{[&jobs, kind](JsonView job) { jobs[object_key(job)] = read_job(kind.kind, job); },
                [&jobs](const std::string& key) { jobs.erase(key); }, keys};
    cluster.job_informers.emplace_back(session.client(), *resource,
                                       kube::ListOptions{session.ns(), std::string(mark::kRun)}, std::move(store),
                                       follow_for(flags));
  }
  session.wait_until([&] { return std::ranges::all_of(cluster.job_informers, &Informer::settled); });
}

void require_readable(const ClusterView& cluster, Role role) {
  // Someone who uses one engine need not be allowed to read another's runs.
  const auto why = cluster.unreadable.find(role);
  if (why != cluster.unreadable.end() && std::ranges::count(cluster.served, role, &Source::role) == 0)
    throw InputError(why->second);
}

void require_runs(const ClusterView& cluster) {
  for (const Role role : {Role::kRun, Role::kPod}) require_readable(cluster, role);
}

}  // namespace gangway::cli
