#include "kube/informer/cache_informer.h"

#include <algorithm>

#include "core/base/log.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/placement.h"
#include "core/objects/read.h"
#include "kube/client/alarm.h"
#include "kube/client/queries.h"

namespace gangway {
namespace {

// Discovery lags a moment behind a new definition.
constexpr Duration kDiscoveryLag = std::chrono::seconds(1);
constexpr Duration kDiscoveryRetry = std::chrono::seconds(10);

// Each returns false if it should be tried again, and then leaves the cache as it is.
kube::Task<bool> discover_schedulers(kube::Client client, Cache& cache) {
  std::map<Placement, std::string> served;
  for (const GroupApi& api : group_apis()) {
    if (served.contains(api.placement)) continue;
    const kube::Resource resource = resource_of({api.group, api.version, api.kind, api.plural});
    const std::vector<std::string> versions{resource.version};
    const kube::Discovery found = co_await kube::discover(client, resource.group, resource.plural, versions);
    if (found.resource) served.emplace(api.placement, api.version);
    if (!found.failure) continue;
    log::warning("cannot discover an API", {{"resource", resource.name()}, {"error", found.failure->message()}});
    co_return false;
  }
  cache.set_schedulers(std::move(served));
  co_return true;
}

kube::Task<bool> discover_kueue_limits(kube::Client client, Cache& cache) {
  const kube::Request request = kube::get(std::string(kueue::kSchemasPath));
  const kube::Response response = co_await client.send(request);
  if (!response.ok() && response.status != kube::kNotFound) {
    log::warning("cannot read Kueue's schemas", {{"error", response.message()}});
    co_return false;
  }
  JsonParser parser;
  cache.set_most_pod_sets(read_most_pod_sets(parser.try_parse(response.body)));
  co_return true;
}

}  // namespace

CacheInformer::CacheInformer(kube::Client client, Cache& cache, Options options)
    : client_(std::move(client)), cache_(cache), options_(std::move(options)) {
  start(false);
  if (options_.follow != Follow::kAlways) {
    rediscover();
    return;
  }
  Store store{.put = [this](JsonView definition) { notice_definition(definition["metadata"]["name"].str()); },
              .erase = [this](const std::string& key) { notice_definition(key.substr(key.find('/') + 1)); },
              .keys = [] { return std::vector<std::string>(); }};
  definitions_.emplace(client_, kube::Resource{"apiextensions.k8s.io", "v1", "customresourcedefinitions", false},
                       kube::ListOptions{.metadata_only = true}, std::move(store), Follow::kAlways);
}

void CacheInformer::start(bool runs) {
  for (const Source& source : sources()) {
    const bool is_namespaces = source.role == Source::Role::kNamespace;
    if ((source.role >= Source::Role::kRun) != runs || (is_namespaces && !options_.ns.empty())) continue;
    const auto on_settled = [this, is_namespaces] {
      // A new list of namespaces may mean a new API server, with other built-in APIs.
      if (is_namespaces && options_.follow == Follow::kAlways) rediscover();
      advance();
    };
    entries_.emplace_back(source, client_, resource_of(source.api),
                          kube::ListOptions{options_.ns, std::string(source.selector)}, store_for(source),
                          options_.follow, on_settled);
  }
}

Store CacheInformer::store_for(const Source& source) {
  const auto keys = [this, &source] { return cache_.keys(source); };
  const auto feeding = [&](auto& target) {
    return Store{[&](JsonView object) { target.apply(source, object); },
                 [&](const std::string& key) { target.forget(source, key); }, keys};
  };
  return options_.only_ours ? feeding(sieve_) : feeding(cache_);
}

void CacheInformer::catch_up(const Source& source, const std::string& ns) {
  for (Entry& entry : entries_) {
    if (&entry.source == &source) entry.informer.catch_up(ns);
  }
}

// Runs come second, so that each is read once, with its templates at hand.
void CacheInformer::advance() {
  const auto has_settled = [](const Entry& entry) { return entry.informer.settled(); };
  if (synced_ || !discovered_ || !std::ranges::all_of(entries_, has_settled)) return;
  if (!std::exchange(has_started_runs_, true)) return start(true);
  synced_ = true;
  if (options_.on_synced) options_.on_synced();
}

// A CustomResourceDefinition is named as its resource is.
void CacheInformer::notice_definition(std::string_view name) {
  for (Entry& entry : entries_) {
    if (entry.informer.name() == name) entry.informer.retry_now();
  }
  if (name.starts_with("podgroups.") || name == "workloads.kueue.x-k8s.io") rediscover();
}

void CacheInformer::rediscover() {
  discover_again_ = true;
  if (!std::exchange(discovering_, true)) kube::spawn(client_.executor(), discover());
}

kube::Task<> CacheInformer::discover() {
  kube::Alarm alarm(client_.executor());
  while (std::exchange(discover_again_, false)) {
    if (discovered_) co_await alarm.sleep(kDiscoveryLag);
    const bool knows_schedulers = co_await discover_schedulers(client_, cache_);
    const bool knows_limits = co_await discover_kueue_limits(client_, cache_);
    discovered_ = true;
    advance();
    if ((knows_schedulers && knows_limits) || options_.follow != Follow::kAlways) continue;
    co_await alarm.sleep(kDiscoveryRetry);
    discover_again_ = true;
  }
  discovering_ = false;
}

}  // namespace gangway
