// The part of Cache that folds objects in. Pods and Workloads are in pod_changes.cpp.
#include <fmt/core.h>

#include <algorithm>

#include "cache/cache.h"
#include "engines/engines.h"
#include "scheduling/read.h"

namespace gangway {
namespace {

using Role = Source::Role;

// Notes what a run looks up, so that the run is read again when one of those changes.
class RecordingLibrary final : public Library {
 public:
  RecordingLibrary(const Library& library, std::set<std::string>& references)
      : library_(library), references_(references) {}

  [[nodiscard]] Document find(std::string_view kind, std::string_view ns, std::string_view name) const override {
    references_.insert(fmt::format("{}/{}/{}", kind, ns, name));
    return library_.find(kind, ns, name);
  }

  [[nodiscard]] std::vector<Document> parts(const RunRef& run) const override {
    references_.insert("parts");
    return library_.parts(run);
  }

 private:
  const Library& library_;
  std::set<std::string>& references_;
};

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
  }
  touch_all();
}

void Cache::set_schedulers(std::map<Placement, std::string> schedulers) {
  if (schedulers == queues_.schedulers) return;
  {
    const Lock lock(mutex_);
    queues_.schedulers = std::move(schedulers);
  }
  touch_all();
}

void Cache::set_most_pod_sets(std::optional<std::size_t> most) {
  if (most == queues_.most_pod_sets) return;
  {
    const Lock lock(mutex_);
    queues_.most_pod_sets = most;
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
  } else {
    set_queue_object(source.role, key, object);
  }
  touch(known_[&source].insert_or_assign(key, std::move(fresh)).first->second.run);
}

void Cache::forget(const Source& source, const std::string& key) {
  const auto removed = known_[&source].extract(key);
  if (removed.empty()) return;
  const Known& known = removed.mapped();
  if (source.role == Role::kRun) {
    std::unique_ptr<const Run> old;
    const Lock lock(mutex_);
    RunEntry& entry = runs_[known.run];
    entry.stale |= entry.parts.erase(known.uid) > 0;
    if (entry.run && entry.run->ref.uid == known.uid) old = std::move(entry.run);
  } else if (source.role == Role::kPod) {
    set_pod(known.uid, nullptr);
  } else if (source.role == Role::kWorkload) {
    touch_owners(*workloads_.at(key));
    set_workload(key, nullptr);
  } else if (source.role == Role::kTemplate) {
    set_template(fmt::format("{}/{}", source.api.kind, key), nullptr);
  } else if (source.role == Role::kNamespace) {
    set_namespace(key.substr(1), std::nullopt);
  } else {
    set_queue_object(source.role, key, {});
  }
  touch(known.run);
  if (const auto entry = runs_.find(known.run); entry != runs_.end()) {
    const RunEntry& rest = entry->second;
    const Lock lock(mutex_);
    if (!rest.run && rest.parts.empty() && rest.pods.empty() && rest.workloads.empty()) runs_.erase(entry);
  }
}

RunKey Cache::apply_run(const Source& source, JsonView object) {
  const auto uid = object["metadata"]["uid"].text();
  const auto whole = source.engine->part_of(object);
  RunKey key = run_key({.ns = object["metadata"]["namespace"].text(), .uid = whole.value_or(uid)});
  if (!whole) {
    read_run(key, *source.engine, object);
  } else if (const Run* run = find_run(key); run == nullptr || !run->ended) {
    auto part = std::make_shared<const std::string>(source.engine->trim(object));
    const Lock lock(mutex_);
    runs_[key].parts[uid] = std::move(part);
    runs_[key].stale = true;
  }
  return key;
}

void Cache::read_run(const RunKey& key, const Engine& engine, JsonView object) {
  std::set<std::string> references;
  Run run = engine.read_run(object, RecordingLibrary(*this, references));
  const bool ended = run.ended;
  if (ended) {
    run.forget_steps();
    references.clear();
  }
  // Most of a cluster's runs may be none of our business. They are read again if that changes.
  const bool dormant = !ended && !is_of_interest(key) && run.hold != Hold::kOurs;
  if (dormant) run.forget_steps();
  Document source = references.empty() && !dormant ? nullptr : std::make_shared<const std::string>(engine.trim(object));
  // Declared before the lock, so that the old run is freed after it.
  auto other = std::make_unique<const Run>(std::move(run));
  RunEntry& entry = entry_of(key);
  entry.source = std::move(source);
  entry.references = std::move(references);
  entry.engine = &engine;
  entry.stale = false;
  entry.dormant = dormant;
  const Lock lock(mutex_);
  entry.run.swap(other);
  if (ended) entry.parts.clear();
}

Cache::RunEntry& Cache::entry_of(const RunKey& key) {
  if (const auto found = runs_.find(key); found != runs_.end()) return found->second;
  const Lock lock(mutex_);
  return runs_[key];
}

bool Cache::is_of_interest(const RunKey& key) const {
  if (site(key.substr(0, key.find('/'))).ns.mode != Mode::kOff) return true;
  const auto entry = runs_.find(key);
  return entry != runs_.end() &&
         (!entry->second.workloads.empty() || std::ranges::any_of(entry->second.pods, &Pod::managed));
}

void Cache::refresh(const RunKey& key) {
  const auto entry = runs_.find(key);
  if (entry == runs_.end() || !entry->second.run || !entry->second.source) return;
  if (entry->second.dormant ? !is_of_interest(key) : !entry->second.stale) return;
  JsonParser parser;
  read_run(key, *entry->second.engine, parser.parse(*entry->second.source));
}

void Cache::set_template(const std::string& key, Document document) {
  if (const auto old = templates_.find(key); document && old != templates_.end() && *old->second == *document) return;
  {
    const Lock lock(mutex_);
    put(templates_, key, document ? std::optional(document) : std::nullopt);
  }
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

void Cache::set_queue_object(Role role, const std::string& key, JsonView object) {
  const auto read = [&](const auto& reader) { return object ? std::optional(reader(object)) : std::nullopt; };
  const auto priority = [](JsonView each) { return static_cast<int>(each["value"].integer().value_or(0)); };
  const std::string name = key.substr(key.find('/') + 1);
  bool changed = false;
  Lock lock(mutex_);
  if (role == Role::kLocalQueue) {
    changed = put(queues_.local, key, read(read_local_queue));
  } else if (role == Role::kClusterQueue) {
    auto queue = read(read_cluster_queue);
    // Usage changes all the time, and no plan depends on it.
    if (const auto old = queues_.cluster.find(name); queue && old != queues_.cluster.end())
      old->second.used = queue->used;
    changed = put(queues_.cluster, name, std::move(queue));
  } else if (role == Role::kCohort) {
    changed = put(queues_.cohorts, name, read(read_cohort));
  } else if (role == Role::kFlavor) {
    changed = put(queues_.flavors, name, read(read_flavor));
  } else {
    changed =
        put(role == Role::kPodPriority ? queues_.pod_priorities : queues_.workload_priorities, name, read(priority));
  }
  lock.unlock();
  if (changed) touch_all(role == Role::kLocalQueue ? key.substr(0, key.find('/') + 1) : "");
}

void Cache::touch(const RunKey& key) {
  if (listener_ && !key.empty()) listener_(key);
}

void Cache::touch_all(std::string_view prefix) {
  for (auto entry = runs_.lower_bound(std::string(prefix)); entry != runs_.end() && entry->first.starts_with(prefix);
       ++entry) {
    touch(entry->first);
  }
}

}  // namespace gangway
