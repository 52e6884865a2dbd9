#include "core/cache/cache.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/run/limits.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

template <class Map, class Key>
const typename Map::mapped_type* lookup(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// For a map of unique_ptr.
template <class Map>
const auto* lookup_owned(const Map& map, const std::string& key) {
  const auto* owner = lookup(map, key);
  return owner != nullptr ? owner->get() : nullptr;
}

}  // namespace

std::string object_key(JsonView object) {
  return fmt::format("{}/{}", object["metadata"]["namespace"].str(), object["metadata"]["name"].str());
}

std::vector<std::string> Cache::keys(const Source& source) const {
  std::vector<std::string> all;
  if (const auto* known = lookup(known_, &source)) {
    for (const auto& entry : *known) all.push_back(entry.first);
  }
  if (source.role == Source::Role::kWorkload)
    std::ranges::copy_if(usage_.workloads(), std::back_inserter(all),
                         [&](const std::string& key) { return !workloads_.contains(key); });
  return all;
}

std::optional<std::string> Cache::version_of(const Source& source, const std::string& key) const {
  const auto* known = lookup(known_, &source);
  const Known* object = known != nullptr ? lookup(*known, key) : nullptr;
  if (object == nullptr) return std::nullopt;
  const Run* run = source.role == Source::Role::kRun ? find_run(object->run) : nullptr;
  return run != nullptr && run->ref.uid == object->uid ? run->version : object->version;
}

const Namespace* Cache::find_namespace(std::string_view name) const { return lookup(namespaces_, name); }

const Run* Cache::find_run(const RunKey& key) const {
  const RunEntry* entry = lookup(runs_, key);
  return entry != nullptr ? entry->run.get() : nullptr;
}

bool Cache::is_being_read(const RunKey& key) const {
  const RunEntry* entry = lookup(runs_, key);
  return entry != nullptr && entry->being_read;
}

bool Cache::has_read(const Source& source, JsonView run) const {
  const auto* known = lookup(known_, &source);
  const Known* object = known != nullptr ? lookup(*known, object_key(run)) : nullptr;
  return object != nullptr && object->uid == run["metadata"]["uid"].str() &&
         (find_run(object->run) != nullptr || !is_being_read(object->run));
}

bool Cache::is_large(const RunKey& key) const {
  const RunEntry* entry = lookup(runs_, key);
  return entry != nullptr && (entry->pods.size() > limit::kSmallRunPods || (entry->run && entry->run->is_large()));
}

std::shared_ptr<const Run> Cache::share_run(const RunKey& key) const {
  const RunEntry* entry = lookup(runs_, key);
  return entry != nullptr ? entry->run : nullptr;
}

std::shared_ptr<const Run> Cache::share_run(std::string_view ns, std::string_view kind, std::string_view name) const {
  for (const auto& [key, entry] : in_namespace(runs_, ns)) {
    if (entry.run && entry.run->ref.name == name && entry.run->ref.kind == kind) return entry.run;
  }
  return nullptr;
}

bool Cache::has_runs_under_way(std::string_view ns) const {
  return std::ranges::any_of(in_namespace(runs_, ns), [](const auto& entry) {
    const Run* run = entry.second.run.get();
    return run != nullptr && run->stamped && !run->ended;
  });
}

std::vector<std::shared_ptr<const Run>> Cache::ended_runs(std::string_view ns) const {
  std::vector<std::shared_ptr<const Run>> ended;
  for (const auto& [key, entry] : in_namespace(runs_, ns)) {
    if (entry.run && entry.run->ended) ended.push_back(entry.run);
  }
  return ended;
}

int Cache::count_live_pods(const std::string& ns) const {
  std::ptrdiff_t count = 0;
  for (const auto& [key, entry] : in_namespace(runs_, ns))
    count += std::ranges::count_if(entry.pods, [](const Pod* pod) { return pod->live() && !pod->origin.helper; });
  return static_cast<int>(count);
}

const Pod* Cache::find_pod(const std::string& uid) const { return lookup_owned(pods_, uid); }

const Workload* Cache::find_workload(std::string_view ns, std::string_view name) const {
  return lookup_owned(workloads_, fmt::format("{}/{}", ns, name));
}

const Workload* Cache::workload_of(const Pod& pod) const {
  if (!pod.group.empty()) return find_workload(pod.origin.run->ns, pod.group);
  const std::string* key = lookup(workload_by_pod_, pod.uid);
  return key != nullptr ? lookup_owned(workloads_, *key) : nullptr;
}

Cache::GroupCount Cache::count_group(std::string_view ns, std::string_view group) const {
  const GroupCount* count = lookup(groups_, fmt::format("{}/{}", ns, group));
  return count != nullptr ? *count : GroupCount();
}

Site Cache::site(std::string_view ns) const {
  // The API server sends us only what has opted in, so a namespace that is not known yet has.
  static const Namespace unknown{.mode = Mode::kOn};
  const Namespace* known = find_namespace(ns);
  const LimitRange* limits = lookup(limits_, ns);
  return {config_, known != nullptr ? *known : unknown, limits != nullptr ? *limits : Site::kNoLimits, queues_};
}

SiteCopy Cache::copy_site(std::string_view ns) const {
  const Site live = site(ns);
  const std::scoped_lock lock(copying_);
  if (!cluster_wide_)
    cluster_wide_ = std::make_shared<const SiteCopy::ClusterWide>(SiteCopy::ClusterWide{config_, queues_});
  return {cluster_wide_, live.ns, live.limits};
}

std::vector<RunKey> Cache::run_keys() const {
  std::vector<RunKey> all;
  all.reserve(runs_.size());
  for (const auto& entry : runs_) all.push_back(entry.first);
  return all;
}

std::unique_ptr<LastingSnapshot> Cache::lasting_snapshot(const RunKey& key) {
  if (std::exchange(copy_has_old_usage_, false)) {
    const std::scoped_lock lock(copying_);
    cluster_wide_.reset();
  }
  auto lasting = std::make_unique<LastingSnapshot>();
  lasting->site = copy_site(namespace_of(key));
  lasting->kept = std::make_shared<std::vector<std::shared_ptr<const void>>>();
  kept_.push_back(lasting->kept);
  lasting->snapshot.emplace(snapshot_at(lasting->site.site(), key));
  return lasting;
}

Snapshot Cache::snapshot_at(const Site& site, const RunKey& key) const {
  Snapshot snapshot{.site = site, .queues = site.queues};
  const RunEntry* entry = lookup(runs_, key);
  if (entry == nullptr) return snapshot;
  snapshot.run = entry->run.get();
  snapshot.pods.assign(entry->pods.begin(), entry->pods.end());
  std::ranges::sort(snapshot.pods, {}, [](const Pod* pod) { return std::tie(pod->created, pod->name); });
  for (const auto& name : entry->workloads) {
    const Workload* workload = workloads_.at(name).get();
    (workload->job ? snapshot.jobs : snapshot.workloads).push_back(workload);
  }
  snapshot.family = family_of(*entry);
  const auto is_refused = [](const Node& node) { return !has_ended(node.progress) && !node.message.empty(); };
  if (entry->run && std::ranges::any_of(entry->run->nodes, is_refused))
    snapshot.pods_in_namespace = count_live_pods(entry->run->ref.ns);
  std::set<const Workload*> others;
  for (const Pod* pod : snapshot.pods) {
    const Workload* workload =
        pod->enqueued && (pod->group.empty() || pod->in_authors_group) ? workload_of(*pod) : nullptr;
    if (workload != nullptr && others.insert(workload).second) snapshot.workloads.push_back(workload);
  }
  for (const Workload* workload : snapshot.workloads) {
    if (awaits_victims(*workload)) snapshot.awaiting_victims.insert(workload->uid);
  }
  find_preemptors(snapshot);
  return snapshot;
}

void Cache::find_preemptors(Snapshot& snapshot) const {
  std::set<std::string> uids;
  const auto look_in = [&](const std::string& message) {
    if (std::string uid = preemptor_in(message); !uid.empty()) uids.insert(std::move(uid));
  };
  for (const Pod* pod : snapshot.pods) {
    if (pod->ended() && !pod->end_hidden) continue;
    if (pod->eviction) look_in(pod->eviction->detail);
    if (pod->stop) look_in(pod->stop->message);
  }
  for (const Workload* workload : snapshot.workloads) {
    if (workload->eviction && workload->reserved) look_in(workload->eviction->detail);
  }
  // A preemption is over in moments, so the search needs no index.
  if (uids.empty()) return;
  for (const auto& [key, workload] : workloads_) {
    if (!uids.contains(workload->uid)) continue;
    const Pod* owner = workload->owner_uids.empty() ? nullptr : find_pod(workload->owner_uids.front());
    if (const auto run = owner != nullptr ? owner->origin.run : workload->run)
      snapshot.preemptors.emplace(workload->uid, *run);
  }
}

Library::Document Cache::find(std::string_view kind, std::string_view ns, std::string_view name) const {
  const Document* document = lookup(templates_, fmt::format("{}/{}/{}", kind, ns, name));
  return document != nullptr ? *document : nullptr;
}

std::vector<Library::Document> Cache::parts(const RunRef& run) const {
  std::vector<Document> all;
  if (const RunEntry* entry = lookup(runs_, run_key(run))) {
    for (const auto& part : entry->parts) all.push_back(part.second);
  }
  return all;
}

}  // namespace gangway
