#include "cli/usage/usage.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/json.h"
#include "core/planner/bookings.h"

namespace gangway::cli {
namespace {

// No run can have this name.
constexpr std::string_view kGoneRuns = "(runs that are gone)";

// A receipt's figures, all on the day of `at`.
Bookings book_receipt(const RunAccount& account, const Receipt& receipt, Time at) {
  Bookings bookings = book_run(account, receipt, std::nullopt, at);
  for (const auto& [queue, totals] : book_costs(account, receipt.costs, at)) add(bookings[queue], totals);
  return bookings;
}

class UsageSums {
 public:
  UsageSums(UsageBy by, Time since) : report_{by, since} {}

  void count(const std::string& ns, const std::string& run, const Bookings& bookings) {
    for (const auto& [queue, totals] : bookings) count(ns, run, queue, totals);
  }

  void count(const std::string& ns, const std::string& run, const std::string& queue, const DailyTotals& all) {
    for (const auto& [key, totals] : all) {
      if (key.day < day_of(report_.since)) continue;
      const std::array<const std::string, kUsageBys.size()> names{"", queue, key.origin, key.user, run};
      const bool counts_runs = !key.is_repeat || report_.by == UsageBy::kQueue;
      sums_[{ns, names.at(static_cast<std::size_t>(report_.by))}] +=
          counts_runs ? totals : UsageTotals{.cost = totals.cost};
      if (!totals.cost.held.empty()) add(report_.held_by_day[key.day], totals.cost.held);
    }
  }

  UsageReport finish(std::vector<std::string> caveats) && {
    for (auto& [key, totals] : sums_) {
      if (totals != UsageTotals()) report_.rows.push_back({key.first, key.second, std::move(totals)});
    }
    report_.caveats = std::move(caveats);
    return std::move(report_);
  }

 private:
  UsageReport report_;
  std::map<std::pair<std::string, std::string>, UsageTotals> sums_;
};

// From the runs that still exist, each with all that it has held.
UsageReport usage_by_receipts(const Cache& cache, UsageBy by, Time since, Time now) {
  UsageSums sums(by, since);
  for (const RunKey& key : cache.run_keys()) {
    const Run* run = cache.find_run(key);
    if (run == nullptr || (run->ended && run->ended_at < since)) continue;
    const Snapshot snapshot = cache.snapshot(key);
    if (Meter::is_wanted(snapshot)) {
      const Meter meter(snapshot, now, now);
      sums.count(run->ref.ns, run->ref.name, book_receipt(meter.account(), meter.so_far(), now));
    } else if (const auto receipt = read_receipt(run->receipt)) {
      sums.count(run->ref.ns, run->ref.name, book_receipt(account_of(snapshot), *receipt, run->ended_at));
    }
  }
  return std::move(sums).finish({});
}

UsageReport usage_by_records(const Cache& cache, UsageBy by, Time since, Time now) {
  UsageSums sums(by, since);
  std::map<std::string, Time> untils;
  std::vector<std::string> caveats;
  for (const auto& [key, annotation] : cache.daily_usage()) {
    const UsageRecord record = read_usage_record(annotation);
    untils[key] = record.until;
    sums.count(namespace_of(key), "", key.substr(key.find('/') + 1), record.totals);
    for (auto gap = record.gaps.lower_bound(day_of(since)); gap != record.gaps.end(); ++gap) {
      caveats.push_back(
          fmt::format("The figures of queue {} on {} are partial: Gangway was away for a while, and "
                      "the runs and pods that were deleted around then may be missing.",
                      key, format_day(*gap)));
    }
  }
  for (const RunKey& key : cache.run_keys()) {
    const Run* run = cache.find_run(key);
    if (run == nullptr) continue;
    const Snapshot snapshot = cache.snapshot(key);
    const auto until_of = [&](const std::string& queue) { return untils[run->ref.ns + "/" + queue]; };
    sums.count(run->ref.ns, "", find_unbooked(snapshot, until_of, now));
    if (!Meter::is_wanted(snapshot)) continue;
    // The totals have what it has held all along, so it is not partial for what its objects no longer show.
    const Meter meter(snapshot, now, Time());
    sums.count(run->ref.ns, "", book_run(meter.account(), meter.so_far(), meter.earlier(), now));
  }
  return std::move(sums).finish(std::move(caveats));
}

ResourceSeconds beyond(ResourceSeconds whole, const ResourceSeconds& part) {
  for (const auto& [resource, amount] : part) whole[resource] -= amount;
  std::erase_if(whole, [](const auto& entry) { return entry.second <= 0; });
  return whole;
}

// `report` has a row for each run that exists, and `whole` one for each namespace.
void add_gone_runs(UsageReport& report, UsageReport whole) {
  std::map<std::string, UsageTotals> existing;
  for (const UsageRow& row : report.rows) existing[row.ns] += row.totals;
  for (const auto& [ns, name, all] : whole.rows) {
    const UsageTotals& part = existing[ns];
    if (all.runs <= part.runs) continue;
    const UsageTotals rest{all.runs - part.runs,
                           std::max<std::int64_t>(0, all.partial - part.partial),
                           std::max(Duration(0), all.waited - part.waited),
                           std::max<std::int64_t>(0, all.requeues - part.requeues),
                           {beyond(all.cost.held, part.cost.held), beyond(all.cost.lost, part.cost.lost)}};
    report.rows.push_back({ns, std::string(kGoneRuns), rest});
  }
  std::ranges::stable_sort(report.rows, {}, &UsageRow::ns);
  report.held_by_day = std::move(whole.held_by_day);
  report.caveats = std::move(whole.caveats);
}

}  // namespace

UsageReport usage_of(const Cache& cache, UsageBy by, std::optional<Duration> age, Time now) {
  if (age && *age < std::chrono::days(1)) {
    UsageReport report = usage_by_receipts(cache, by, now - *age, now);
    report.caveats = {
        "Totals are kept by day. For less than a day, this has all that was held by the runs which still "
        "exist, and are under way or have ended in that time."};
    return report;
  }
  const Time since = day_of(now - std::min<Duration>(age.value_or(kDaysKept), kDaysKept));
  if (by != UsageBy::kRun) return usage_by_records(cache, by, since, now);
  UsageReport report = usage_by_receipts(cache, by, since, now);
  add_gone_runs(report, usage_by_records(cache, UsageBy::kNamespace, since, now));
  return report;
}

int usage_command(const Flags& flags) {
  Session session(flags);
  ClusterView cluster;
  view_cluster(session, flags, cluster);
  require_readable(cluster, Source::Role::kRun);
  for (const auto& [role, missing] : {std::pair(Source::Role::kRun, "some runs"),
                                      {Source::Role::kLocalQueue, "LocalQueues, so deleted runs are left out"}}) {
    if (const auto why = cluster.unreadable.find(role); why != cluster.unreadable.end())
      complain(fmt::format("Could not read {}: {}", missing, why->second));
  }
  const UsageReport report = usage_of(cluster.cache, flags.by, flags.since, wall_clock());
  if (flags.format == Format::kJson) {
    print(indented(usage_as_data(report)));
    return 0;
  }
  std::ranges::for_each(report.caveats, complain);
  if (flags.format == Format::kCsv) {
    print(usage_as_csv(report.rows, flags.by));
  } else if (report.rows.empty()) {
    complain(fmt::format("No run has waited or held anything{} in that time.", cluster.in_namespace()));
  } else {
    print(usage_as_text(report.rows, flags.by, Style::of_stdout()));
  }
  return 0;
}

}  // namespace gangway::cli
