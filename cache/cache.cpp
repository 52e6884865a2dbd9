#include "cache/cache.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/names.h"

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

RunKey run_key(const RunRef& run) { return run.ns + "/" + run_tag(run.uid); }

std::string object_key(JsonView object) {
  return fmt::format("{}/{}", object["metadata"]["namespace"].str(), object["metadata"]["name"].str());
}

std::vector<std::string> Cache::keys(const Source& source) const {
  std::vector<std::string> all;
  if (const auto* known = lookup(known_, &source)) {
    for (const auto& entry : *known) all.push_back(entry.first);
  }
  return all;
}

std::optional<std::string> Cache::version_of(const Source& source, const std::string& key) const {
  const auto* known = lookup(known_, &source);
  const Known* object = known != nullptr ? lookup(*known, key) : nullptr;
  return object != nullptr ? std::optional(object->version) : std::nullopt;
}

const Namespace* Cache::find_namespace(std::string_view name) const { return lookup(namespaces_, name); }

const Run* Cache::find_run(const RunKey& key) const {
  const RunEntry* entry = lookup(runs_, key);
  return entry != nullptr ? entry->run.get() : nullptr;
}

const Pod* Cache::find_pod(const std::string& uid) const { return lookup_owned(pods_, uid); }

const Workload* Cache::find_workload(std::string_view ns, std::string_view name) const {
  return lookup_owned(workloads_, fmt::format("{}/{}", ns, name));
}

const Workload* Cache::workload_of(const Pod& pod) const {
  if (!pod.group.empty()) return find_workload(pod.origin.run.ns, pod.group);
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
  return {config_, known != nullptr ? *known : unknown};
}

std::vector<RunKey> Cache::run_keys() const {
  std::vector<RunKey> all;
  all.reserve(runs_.size());
  for (const auto& entry : runs_) all.push_back(entry.first);
  return all;
}

Snapshot Cache::snapshot(const RunKey& key) const {
  Snapshot snapshot{.site = site(key.substr(0, key.find('/'))), .queues = queues_};
  const RunEntry* entry = lookup(runs_, key);
  if (entry == nullptr) return snapshot;
  snapshot.run = entry->run.get();
  snapshot.pods.assign(entry->pods.begin(), entry->pods.end());
  std::ranges::sort(snapshot.pods, {}, [](const Pod* pod) { return std::tie(pod->created, pod->name); });
  for (const auto& name : entry->workloads) snapshot.workloads.push_back(workloads_.at(name).get());
  std::set<const Workload*> others;
  for (const Pod* pod : snapshot.pods) {
    const Workload* workload =
        pod->enqueued && (pod->group.empty() || pod->in_authors_group) ? workload_of(*pod) : nullptr;
    if (workload != nullptr && others.insert(workload).second) snapshot.workloads.push_back(workload);
  }
  for (const Workload* workload : snapshot.workloads) {
    if (awaits_victims(*workload)) snapshot.awaiting_victims.insert(workload->uid);
  }
  return snapshot;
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
