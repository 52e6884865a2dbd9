#include "server/controller/bookkeeper.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/base/log.h"
#include "core/model/stored/names.h"
#include "core/objects/kueue_keys.h"
#include "kube/informer/informer.h"

namespace gangway::controller {
namespace {

constexpr Duration kBetweenWrites = std::chrono::minutes(1);
// Kueue writes a busy LocalQueue's status about once a second.
constexpr int kMostConflicts = 3;

}  // namespace

void Bookkeeper::take_over(Time now) {
  resign();
  led_since_ = now;
  std::map<std::string, Time> untils;
  for (const auto& [key, annotation] : cache_.daily_usage()) {
    UsageRecord record = read_usage_record(annotation);
    std::erase_if(record.durations,
                  [ns = namespace_of(key) + "/"](const auto& each) { return !each.first.starts_with(ns); });
    history_.recall(record.durations);
    if (const auto queue = cache_.queues().local.find(key); queue != cache_.queues().local.end() && record.spread)
      history_.calibration_of(queue->second.cluster_queue).recall(*record.spread, record.until);
    accounts_[key].next.caught_up_from = untils[key] = record.until;
    if (!record.is_closed) accounts_[key].due = environment_.steady_time();
  }
  for (const RunKey& run : cache_.run_keys()) {
    if (cache_.find_run(run) == nullptr) continue;
    const std::string prefix = namespace_of(run) + "/";
    const auto until_of = [&](const std::string& queue) { return untils[prefix + queue]; };
    for (const auto& [queue, totals] : find_unbooked(cache_.snapshot(run), until_of, now)) {
      if (totals.empty() || !cache_.queues().local.contains(prefix + queue)) continue;
      Account& account = accounts_[prefix + queue];
      add(account.next.caught_up, totals);
      account.due = environment_.steady_time();
    }
  }
}

void Bookkeeper::resign() {
  accounts_.clear();
  led_since_ = {};
}

void Bookkeeper::book(const std::string& ns, const Bookings& bookings) {
  for (const auto& [queue, totals] : bookings) {
    if (led_since_ == Time() || cache_.queues().find_local(ns, queue) == nullptr) continue;
    Account& account = accounts_[fmt::format("{}/{}", ns, queue)];
    add(account.next.metered, totals);
    account.due = account.due.value_or(environment_.steady_time() + kBetweenWrites);
  }
}

void Bookkeeper::hurry(const std::string& ns) {
  for (auto each = accounts_.lower_bound(ns + "/"); each != accounts_.end() && namespace_of(each->first) == ns;
       ++each) {
    if (each->second.due) each->second.due = environment_.steady_time();
  }
}

bool Bookkeeper::begin_write(const std::string& key, Account& account, bool is_closed) {
  if (account.is_writing || !account.due) return false;
  account.is_writing = true;
  account.last_write = environment_.steady_time();
  if (account.unanswered) return true;
  UsageBatch& batch = account.unanswered.emplace(std::exchange(account.next, {}));
  batch.until = environment_.wall_time();
  batch.is_closed = is_closed;
  batch.durations = history_.recent(namespace_of(key) + "/", kMostSeriesStored);
  if (const auto queue = cache_.queues().local.find(key); queue != cache_.queues().local.end())
    batch.spread = history_.calibration_of(queue->second.cluster_queue).spread();
  // A record that is left open is written again, so that it is closed once its namespace has come to rest.
  if (is_closed) account.due.reset();
  return true;
}

void Bookkeeper::write_what_is_due(const std::set<std::string>& busy) {
  const Instant now = environment_.steady_time();
  std::erase_if(accounts_, [&](const auto& entry) { return !cache_.queues().local.contains(entry.first); });
  std::vector<std::string> keys;
  for (auto& [key, account] : accounts_) {
    const bool is_due = account.due <= now && (!account.last_write || *account.last_write + kBetweenWrites <= now);
    const bool is_closed = !busy.contains(namespace_of(key));
    const bool has_news = is_closed || account.unanswered || !account.next.metered.empty() || !account.last_write;
    if (is_due && has_news && begin_write(key, account, is_closed)) keys.push_back(key);
  }
  for (std::string& key : keys) kube::spawn(environment_.executor(), write(std::move(key)));
}

kube::Task<> Bookkeeper::write_all() {
  std::vector<std::string> keys;
  for (auto& [key, account] : accounts_) {
    if (begin_write(key, account, true)) keys.push_back(key);
  }
  for (const std::string& key : keys) co_await write(key);
}

kube::Task<> Bookkeeper::write(std::string key) {
  const Time term = led_since_;
  auto account = accounts_.find(key);
  if (account == accounts_.end() || !account->second.unanswered) co_return;
  const bool is_done = co_await add_to_record(key, account->second.unanswered.value());
  account = accounts_.find(key);
  if (account == accounts_.end() || led_since_ != term) co_return;
  account->second.is_writing = false;
  if (is_done) {
    account->second.unanswered.reset();
    co_return;
  }
  account->second.due = environment_.steady_time();
  // What piles up behind a write that keeps failing has the bounds of a record too.
  UsageRecord pile{.until = environment_.wall_time(), .totals = std::move(account->second.next.metered)};
  keep_within_bounds(pile);
  account->second.next.metered = std::move(pile.totals);
}

kube::Task<bool> Bookkeeper::add_to_record(std::string key, UsageBatch batch) {
  const Time term = led_since_;
  const auto path = resource_of(find_source(kueue::kGroup, "LocalQueue")->api)
                        .object(namespace_of(key), key.substr(key.find('/') + 1));
  kube::Response response;
  for (int tries = 0; tries < kMostConflicts; ++tries) {
    const kube::Request read = kube::get(path);
    response = co_await environment_.send(read);
    if (!response.ok() || led_since_ != term) break;
    JsonParser parser;
    const JsonView metadata = kube::parse_leniently(parser, response.body)["metadata"];
    const auto record = with_batch(read_usage_record(metadata["annotations"][mark::kDailyUsage].str()), batch, term);
    if (!record) co_return true;
    nlohmann::json patch;
    patch["metadata"]["resourceVersion"] = metadata["resourceVersion"].str();
    patch["metadata"]["annotations"][mark::kDailyUsage] = write_usage_record(*record);
    const kube::Request request = kube::patch(path, kube::Patch::kMerge, to_text(patch));
    response = co_await environment_.send(request);
    if (response.status != kube::kConflict) break;
  }
  if (response.ok() || response.status == kube::kNotFound) co_return true;
  log::warning("cannot write a queue's daily usage", {{"queue", key}, {"error", response.message()}});
  co_return false;
}

}  // namespace gangway::controller
