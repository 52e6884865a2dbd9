#include "cli/edit/stakes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/follow.h"
#include "cli/terminal.h"
#include "core/base/text.h"
#include "core/claims/budgets.h"
#include "core/model/stored/names.h"

namespace gangway::cli {
namespace {

std::vector<const Run*> runs_under_way(const Cache& cache) {
  std::vector<const Run*> runs;
  for (const RunKey& key : cache.run_keys()) {
    if (const Run* run = cache.find_run(key); run != nullptr && !run->ended) runs.push_back(run);
  }
  std::erase_if(runs, [&](const Run* run) { return !run->stamped && cache.site(run->ref.ns).ns.mode != Mode::kOn; });
  std::ranges::sort(runs, {}, [](const Run* run) { return std::tie(run->ref.ns, run->submitted, run->ref.name); });
  return runs;
}

}  // namespace

Stakes stakes_of(const Cache& cache, Time now) {
  struct Users {
    std::vector<std::string> runs;
    int limit = INT32_MAX;
  };
  // By namespace, text, and whether it is a whole run's.
  std::map<std::tuple<std::string, std::string, bool>, Users> keys;
  Stakes stakes;
  for (const Run* run : runs_under_way(cache)) {
    const Snapshot snapshot = cache.snapshot(run_key(run->ref));
    const std::string title = fmt::format("{}/{}", run->ref.ns, run->ref.name);
    if (run->ledger.pause) stakes.lines.push_back(fmt::format("Run {} is paused, and goes on.", title));
    for (const GangStatus& gang : plan(snapshot, now).gangs) {
      if (gang.waiting > 0)
        stakes.lines.push_back(fmt::format("In run {}, {} waits, and starts pod by pod.", title, gang.title));
    }
    for (const auto& [scope, key] : find_budgets(*run, snapshot.site).keys) {
      if (has_ended((*run)[scope].progress)) continue;
      Users& users = keys[{run->ref.ns, key.text, scope == kRoot}];
      if (users.runs.empty() || users.runs.back() != run->ref.name) users.runs.push_back(run->ref.name);
      users.limit = std::min(users.limit, key.limit);
    }
  }
  for (const auto& [key, users] : keys) {
    const bool is_broken = std::ssize(users.runs) > users.limit;
    stakes.breaks_key |= is_broken;
    stakes.lines.push_back(fmt::format(
        R"(The concurrency key "{}" in {} {}: {}.)", printable(std::get<1>(key), 120), std::get<0>(key),
        is_broken ? "no longer keeps these runs apart" : "no longer protects", fmt::join(users.runs, ", ")));
  }
  return stakes;
}

bool wait_for_runs(const Flags& flags) {
  Flags watching = flags;
  watching.watch = true;
  Session session(watching);
  ClusterView cluster;
  view_cluster(session, watching, cluster);
  require_runs(cluster);
  for (const std::string& key : cluster.cache.keys(*find_source("v1", "Namespace"))) {
    if (const std::string ns = key.substr(1);
        cluster.cache.site(ns).ns.mode == Mode::kOn && (cluster.ns.empty() || ns == cluster.ns))
      throw InputError(fmt::format("namespace {0} still queues new runs; first run: kubectl label namespace {0} {1}-",
                                   ns, mark::kEnabled));
  }
  const auto show = [&](Time /*shown_at*/) {
    const auto runs = runs_under_way(cluster.cache);
    std::string text = runs.empty() ? "" : fmt::format("Waiting for {} to end:\n", counted(std::ssize(runs), "run"));
    for (const Run* run : runs) {
      const std::string reason = run->waiting.substr(0, run->waiting.find('\n'));
      text +=
          printable(fmt::format("  {}/{}: {}", run->ref.ns, run->ref.name, reason.empty() ? "running" : reason)) + "\n";
    }
    return text;
  };
  const auto is_over = [&] { return runs_under_way(cluster.cache).empty(); };
  if (!is_over()) follow(session, cluster, watching, {show, "", is_over});
  return is_over();
}

}  // namespace gangway::cli
