// The part of Cache that folds objects in. Runs are in run_changes.cpp, pods and Workloads in pod_changes.cpp.
#include <fmt/format.h>

#include <algorithm>

#include "core/cache/cache.h"
#include "core/engines/engines.h"
#include "core/model/stored/names.h"
#include "core/objects/read.h"

namespace gangway {
namespace {

using Role = Source::Role;

// Without a status or version, so that only a change of meaning makes it differ.
Library::Document trim_template(JsonView object) {
  const JsonView metadata = object["metadata"];
  return std::make_shared<const std::string>(fmt::format(
      R"({{"kind":{},"metadata":{{"name":{},"labels":{},"annotations":{}}},"spec":{}}})", object["kind"].dump(),
      metadata["name"].dump(), metadata["labels"].dump(), metadata["annotations"].dump(), object["spec"].dump()));
}

// Stores or erases an entry, and says whether that changed anything.
template <class Map, class Value>
bool put(Map& map, const std::string& key, std::optional<Value> value) {
  const auto found = map.find(key);
  if (!value) return map.erase(key) > 0;
  if (found != map.end() && found->second == *value) return false;
  map.insert_or_assign(key, std::move(*value));
  return true;
}

}  // namespace

void Cache::configure(Config config) {
  {
    const Lock lock(mutex_);
    config_ = std::move(config);
    cluster_wide_.reset();
  }
  touch_all();
}

void Cache::set_schedulers(std::map<Placement, std::string> schedulers) {
  if (schedulers == queues_.schedulers) return;
  {
    const Lock lock(mutex_);
    queues_.schedulers = std::move(schedulers);
    cluster_wide_.reset();
  }
  touch_all();
}

void Cache::set_most_pod_sets(std::optional<std::size_t> most) {
  if (most == queues_.most_pod_sets) return;
  {
    const Lock lock(mutex_);
    queues_.most_pod_sets = most;
    cluster_wide_.reset();
  }
  touch_all();
}

void Cache::apply(const Source& source, JsonView object) {
  const std::string key = object_key(object);
  Known fresh{object["metadata"]["uid"].text(), object["metadata"]["resourceVersion"].text()};
  if (const auto old = known_[&source].find(key); old != known_[&source].end()) {
    if (old->second.uid != fresh.uid) {
      forget(source, key);
    } else if (!fresh.version.empty() && old->second.version == fresh.version) {
      return;
    }
  }
  if (source.role == Role::kRun) {
    fresh.run = apply_run(source, object);
  } else if (source.role == Role::kPod) {
    fresh.run = apply_pod(object);
  } else if (source.role == Role::kWorkload) {
    fresh.run = apply_workload(object);
  } else if (source.role == Role::kTemplate) {
    set_template(fmt::format("{}/{}", source.api.kind, key), trim_template(object));
  } else if (source.role == Role::kNamespace) {
    set_namespace(key.substr(1), read_namespace(object));
  } else if (source.role == Role::kLimitRange) {
    set_limit_range(key, read_limit_range(object));
  } else {
    set_queue_object(source.role, key, object);
  }
  const RunKey run = source.role == Role::kPod ? std::exchange(fresh.run, {}) : fresh.run;
  known_[&source].insert_or_assign(key, std::move(fresh));
  // The end of a reading touches it.
  if (source.role != Role::kRun || !is_being_read(run)) touch_family(run, source.role);
}

void Cache::forget(const Source& source, const std::string& key) {
  if (source.role == Role::kWorkload) count_usage(key, {});
  drop(source, key);
}

void Cache::leave_out(const Source& source, JsonView object) {
  const std::string key = object_key(object);
  if (source.role == Role::kWorkload) count_usage(key, object);
  drop(source, key);
}

void Cache::drop(const Source& source, const std::string& key) {
  auto removed = known_[&source].extract(key);
  if (removed.empty()) return;
  Known& known = removed.mapped();
  if (source.role == Role::kRun) {
    RunEntry& entry = entry_of(known.run);
    if (run_key({.ns = namespace_of(known.run), .uid = known.uid}) == known.run) {
      entry.source = nullptr;
      set_run(entry, nullptr);
    }
    const Lock lock(mutex_);
    entry.stale |= entry.parts.erase(known.uid) > 0;
  } else if (source.role == Role::kPod) {
    if (const Pod* pod = find_pod(known.uid)) known.run = run_key(*pod->origin.run);
    set_pod(known.uid, nullptr);
  } else if (source.role == Role::kWorkload) {
    touch_owners(*workloads_.at(key));
    set_workload(key, nullptr);
  } else if (source.role == Role::kTemplate) {
    set_template(fmt::format("{}/{}", source.api.kind, key), nullptr);
  } else if (source.role == Role::kNamespace) {
    set_namespace(key.substr(1), std::nullopt);
  } else if (source.role == Role::kLimitRange) {
    set_limit_range(key, std::nullopt);
  } else {
    set_queue_object(source.role, key, {});
  }
  touch_family(known.run, source.role);
  // A child that has been deleted belongs to its family until its pods have gone too.
  if (const auto left = runs_.find(known.run); left != runs_.end() && !left->second.run && left->second.pods.empty())
    set_maker(known.run, "");
  erase_if_empty(known.run);
}

void Cache::erase_if_empty(const RunKey& key) {
  const auto entry = runs_.find(key);
  if (entry == runs_.end()) return;
  const RunEntry& rest = entry->second;
  if (rest.run || rest.source || !rest.parts.empty() || !rest.pods.empty() || !rest.workloads.empty() ||
      !rest.children.empty())
    return;
  const Lock lock(mutex_);
  runs_.erase(entry);
}

Cache::RunEntry& Cache::entry_of(const RunKey& key) {
  if (const auto found = runs_.find(key); found != runs_.end()) return found->second;
  const Lock lock(mutex_);
  return runs_[key];
}

void Cache::keep_for_snapshots(const std::shared_ptr<const void>& object) {
  std::erase_if(kept_, [](const auto& each) { return each.expired(); });
  for (const auto& each : kept_) each.lock()->push_back(object);
}

void Cache::set_template(const std::string& key, Document document) {
  if (const auto old = templates_.find(key); document && old != templates_.end() && *old->second == *document) return;
  {
    const Lock lock(mutex_);
    put(templates_, key, document ? std::optional(document) : std::nullopt);
  }
  ++template_changes_;
  for (auto& [run, entry] : runs_) {
    if (!entry.references.contains(key)) continue;
    entry.stale = true;
    touch(run);
  }
}

void Cache::set_namespace(const std::string& name, std::optional<Namespace> ns) {
  Lock lock(mutex_);
  if (!put(namespaces_, name, std::move(ns))) return;
  lock.unlock();
  touch_all(name + "/");
}

void Cache::set_limit_range(const std::string& key, std::optional<LimitRange> range) {
  if (!put(limit_ranges_, key, std::move(range))) return;
  const std::string ns = key.substr(0, key.find('/'));
  std::optional<LimitRange> merged;
  for (const auto& each : in_namespace(limit_ranges_, ns)) (merged ? *merged : merged.emplace()).merge(each.second);
  {
    const Lock lock(mutex_);
    put(limits_, ns, std::move(merged));
  }
  touch_all(ns + "/");
}

void Cache::set_queue_object(Role role, const std::string& key, JsonView object) {
  const auto read = [&](const auto& reader) { return object ? std::optional(reader(object)) : std::nullopt; };
  const auto priority = [](JsonView each) { return static_cast<int>(each["value"].integer().value_or(0)); };
  const std::string name = key.substr(key.find('/') + 1);
  bool changed = false;
  Lock lock(mutex_);
  if (role == Role::kLocalQueue) {
    changed = put(queues_.local, key, read(read_local_queue));
    const JsonView usage = object["metadata"]["annotations"][mark::kDailyUsage];
    put(daily_usage_, key, usage ? std::optional(usage.text()) : std::nullopt);
  } else if (role == Role::kClusterQueue) {
    auto queue = read(read_cluster_queue);
    // Usage changes all the time, and no run is planned again for that.
    if (const auto old = queues_.cluster.find(name); queue && old != queues_.cluster.end()) {
      const auto usage_of = [](ClusterQueue& each) { return std::tie(each.used, each.used_by_flavor, each.pending); };
      usage_of(old->second) = usage_of(*queue);
      copy_has_old_usage_ = true;
    }
    changed = put(queues_.cluster, name, std::move(queue));
  } else if (role == Role::kCohort) {
    changed = put(queues_.cohorts, name, read(read_cohort));
  } else if (role == Role::kFlavor) {
    changed = put(queues_.flavors, name, read(read_flavor));
  } else if (role == Role::kAdmissionCheck) {
    changed = put(queues_.admission_checks, name, read(read_check_controller));
  } else if (role == Role::kRuntimeClass) {
    changed = put(queues_.runtime_classes, name,
                  read([](JsonView each) { return read_resources(each["overhead"]["podFixed"]); }));
  } else if (role == Role::kPodPriority) {
    changed = put(queues_.pod_priorities, name, read(priority));
    changed |= put(queues_.default_priorities, name, object["globalDefault"].is_true() ? read(priority) : std::nullopt);
  } else {
    changed = put(queues_.workload_priorities, name, read(priority));
  }
  if (changed) cluster_wide_.reset();
  lock.unlock();
  if (role == Role::kClusterQueue && queue_listener_) queue_listener_(name);
  if (changed) touch_all(role == Role::kLocalQueue ? key.substr(0, key.find('/') + 1) : "");
}

void Cache::touch(const RunKey& key) {
  if (listener_ && !key.empty()) listener_(key);
}

void Cache::touch_family(const RunKey& key, Role role) {
  touch(key);
  touch_ancestors(key);
  if (role == Role::kRun || role == Role::kWorkload) touch_descendants(key);
}

void Cache::touch_all(std::string_view prefix) {
  for (auto entry = runs_.lower_bound(std::string(prefix)); entry != runs_.end() && entry->first.starts_with(prefix);
       ++entry) {
    touch(entry->first);
  }
}

}  // namespace gangway
