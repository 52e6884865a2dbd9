// The part of Cache that reads runs. A large one is read in the background, and its last reading stands until then.
#include "core/base/log.h"
#include "core/cache/cache.h"
#include "core/cache/reader.h"
#include "core/claims/antichain.h"
#include "core/claims/maker.h"

namespace gangway {

struct Cache::Reading {
  // Null if it failed.
  std::shared_ptr<Run> run;
  std::set<std::string> references;

  static Reading of(JsonView object, const Engine& engine, CacheReader reader) {
    auto run = std::make_shared<Run>(engine.read_run(object, reader));
    if (!run->ended) return {std::move(run), reader.take_references()};
    run->put_away();
    return {std::move(run)};
  }
};

RunKey Cache::apply_run(const Source& source, JsonView object) {
  const auto uid = object["metadata"]["uid"].text();
  const auto whole = source.engine->part_of(object);
  RunKey key = run_key({.ns = object["metadata"]["namespace"].text(), .uid = whole.value_or(uid)});
  const auto trimmed = [&] { return std::make_shared<const std::string>(source.engine->trim(object)); };
  if (!whole) {
    RunEntry& entry = entry_of(key);
    entry.engine = source.engine;
    const bool is_read = !reads_in_background(entry) && read_now(key, object);
    entry.source = is_read && entry.references.empty() && !wants_parts(entry.run.get()) ? nullptr : trimmed();
    if (!is_read) read_in_background(key);
  } else if (const Run* run = find_run(key); run == nullptr || !run->ended || wants_parts(run)) {
    Document part = trimmed();
    const Lock lock(mutex_);
    runs_[key].parts[uid].swap(part);
    runs_[key].stale = true;
  }
  return key;
}

bool Cache::wants_parts(const Run* run) const {
  return follows_failures_ && run != nullptr && run->result && !run->result->succeeded;
}

void Cache::refresh(const RunKey& key) {
  const auto found = runs_.find(key);
  if (found == runs_.end() || !found->second.source || !found->second.stale) return;
  RunEntry& entry = found->second;
  JsonParser parser;
  if (reads_in_background(entry) || !read_now(key, parser.parse(*entry.source))) read_in_background(key);
}

// One that is being read counts too, so that no reading overtakes an earlier one.
bool Cache::reads_in_background(const RunEntry& entry) const {
  return background_ && (entry.being_read || (entry.run && entry.run->is_large()));
}

bool Cache::read_now(const RunKey& key, JsonView object) {
  RunEntry& entry = entry_of(key);
  try {
    take_reading(key, Reading::of(object, *entry.engine, {*this, background_ ? RunSize::kSmall : RunSize::kAny}));
  } catch (const LargeRun&) {
    return false;
  }
  entry.stale = false;
  return true;
}

void Cache::read_in_background(const RunKey& key) {
  RunEntry& entry = entry_of(key);
  if (std::exchange(entry.being_read, true)) return;
  entry.stale = false;
  const auto reading = std::make_shared<Reading>();
  const auto read = [this, key, reading, source = entry.source, engine = entry.engine] {
    try {
      JsonParser parser;
      *reading = Reading::of(parser.parse(*source), *engine, {*this, RunSize::kAny});
    } catch (const std::exception& error) {
      log::error("cannot read a run", {{"run", key}, {"problem", error.what()}});
    }
  };
  background_(namespace_of(key), read, [this, key, reading, source = entry.source, templates = template_changes_] {
    const auto found = runs_.find(key);
    if (found == runs_.end() || !std::exchange(found->second.being_read, false) || !found->second.source) return;
    RunEntry& entry = found->second;
    entry.stale |= templates != template_changes_ && !reading->references.empty();
    if (reading->run) take_reading(key, std::move(*reading));
    if (entry.source != source) {
      read_in_background(key);
    } else if (entry.references.empty()) {
      entry.source = nullptr;
    }
    touch_family(key, Source::Role::kRun);
  });
}

void Cache::take_reading(const RunKey& key, Reading reading) {
  RunEntry& entry = entry_of(key);
  Run& fresh = *reading.run;
  if (fresh.is_large())
    fresh.peaks = entry.run && entry.run->peaks ? entry.run->peaks : std::make_shared<AntichainMemo>();
  const Maker mark = read_maker(fresh.maker);
  const std::string& maker = mark.run_uid;
  entry.makers_step = mark.step;
  set_maker(key, maker.empty() || maker == fresh.ref.uid ? "" : run_key({.ns = fresh.ref.ns, .uid = maker}));
  entry.references = std::move(reading.references);
  set_run(entry, std::move(reading.run));
}

void Cache::set_run(RunEntry& entry, std::shared_ptr<const Run> run) {
  std::map<std::string, Document> parts;
  {
    const Lock lock(mutex_);
    if (run && run->ended) entry.parts.swap(parts);
    if (run) last_submission_ = std::max(last_submission_, run->submitted);
    entry.run.swap(run);
  }
  if (!run) return;
  keep_for_snapshots(run);
  // Freeing a large tree takes milliseconds.
  if (background_ && run->is_large()) {
    const std::string ns = run->ref.ns;
    background_(
        ns, [old = std::move(run)]() mutable { old.reset(); }, [] {});
  }
}

}  // namespace gangway
