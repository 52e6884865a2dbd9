#include "controller/feed.h"

#include <algorithm>
#include <vector>

#include "backends/kueue_keys.h"
#include "backends/placement.h"
#include "backends/read.h"
#include "base/log.h"
#include "kube/alarm.h"
#include "kube/queries.h"
#include "kube/watch.h"

namespace gangway::controller {

using namespace std::chrono_literals;

kube::Resource resource_of(const ApiKind& api) {
  return {std::string(api.group), std::string(api.version), std::string(api.plural), api.namespaced};
}

class Feed::SourceWatch final : public kube::Sink {
 public:
  SourceWatch(Feed& feed, const Source& source)
      : feed_(feed),
        source_(source),
        // A page is held about six times over while it is read, and a run can be a megabyte.
        watch_(feed.client_, resource_of(source.api), {.labels = std::string(source.selector), .page_size = 100},
               *this) {}

  // Listed objects go straight in: a cache that is half old and half new is no worse than one that is old.
  void begin_list() override {
    known_ = feed_.inventory_.keys(source_);
    std::ranges::sort(known_);
    is_listed_.assign(known_.size(), false);
  }

  void listed(JsonView object) override {
    if (const auto found = std::ranges::equal_range(known_, object_key(object)))
      is_listed_[static_cast<std::size_t>(found.begin() - known_.begin())] = true;
    changed(object);
  }

  void end_list() override {
    const auto known = std::exchange(known_, {});
    for (std::size_t i = 0; i < known.size(); ++i) {
      if (!is_listed_[i]) feed_.inventory_.forget(source_, known[i]);
    }
    // A new list of namespaces may mean a new API server, with other built-in APIs.
    if (source_.role == Source::Role::kNamespace) feed_.rediscover();
    if (!std::exchange(synced_, true)) feed_.listed();
  }

  void changed(JsonView object) override { feed_.inventory_.apply(source_, object); }
  void deleted(JsonView object) override { feed_.inventory_.forget(source_, object_key(object)); }

  [[nodiscard]] bool synced() const { return synced_; }
  [[nodiscard]] std::string name() const { return resource_of(source_.api).name(); }
  kube::Watch& watch() { return watch_; }

 private:
  Feed& feed_;
  const Source& source_;
  // What was cached when the list began, in order, and whether the list has had it. A set would take twice the memory.
  std::vector<std::string> known_;
  std::vector<bool> is_listed_;
  bool synced_ = false;
  kube::Watch watch_;
};

// A CustomResourceDefinition is named as its resource is.
class Feed::DefinitionWatch final : public kube::Sink {
 public:
  explicit DefinitionWatch(Feed& feed)
      : feed_(feed),
        watch_(feed.client_, {"apiextensions.k8s.io", "v1", "customresourcedefinitions", false},
               {.metadata_only = true}, *this) {}

  void begin_list() override {}
  void listed(JsonView object) override { changed(object); }
  void end_list() override {}
  void deleted(JsonView object) override { changed(object); }

  void changed(JsonView object) override {
    const auto name = object["metadata"]["name"].str();
    for (const auto& source : feed_.watches_) {
      if (source->name() == name) source->watch().retry_now();
    }
    if (name.starts_with("podgroups.") || name == "workloads.kueue.x-k8s.io") feed_.rediscover();
  }

 private:
  Feed& feed_;
  kube::Watch watch_;
};

Feed::Feed(kube::Client client, Inventory& inventory, std::function<void()> on_synced)
    : client_(std::move(client)), inventory_(inventory), on_synced_(std::move(on_synced)) {
  start(false);
  definitions_ = std::make_unique<DefinitionWatch>(*this);
}

Feed::~Feed() = default;

void Feed::start(bool runs) {
  for (const Source& source : sources()) {
    if ((source.role >= Source::Role::kRun) == runs) watches_.push_back(std::make_unique<SourceWatch>(*this, source));
  }
}

// Runs come second, so that each is read once, with its templates at hand.
void Feed::listed() {
  if (!discovered_ || !std::ranges::all_of(watches_, &SourceWatch::synced)) return;
  if (watches_.size() < sources().size()) {
    start(true);
  } else if (on_synced_) {
    std::exchange(on_synced_, nullptr)();
  }
}

void Feed::rediscover() {
  discover_again_ = true;
  if (!std::exchange(discovering_, true)) kube::spawn(client_.executor(), discover_schedulers());
}

kube::Task<> Feed::discover_schedulers() {
  kube::Alarm alarm(client_.executor());
  while (std::exchange(discover_again_, false)) {
    // Discovery lags a moment behind a new definition.
    if (discovered_) co_await alarm.sleep(1s);
    std::map<Placement, std::string> served;
    bool failed = false;
    for (const GroupApi& api : group_apis()) {
      if (served.contains(api.placement)) continue;
      const kube::Resource resource{std::string(api.group), std::string(api.version), std::string(api.plural)};
      const std::vector<std::string> versions{resource.version};
      const kube::Discovery found = co_await kube::discover(client_, resource.group, resource.plural, versions);
      if (found.resource) served.emplace(api.placement, api.version);
      if (found.failure)
        log::warning("cannot discover an API", {{"resource", resource.name()}, {"error", found.failure->message()}});
      failed |= found.failure.has_value();
    }
    if (!failed) inventory_.set_schedulers(std::move(served));
    if (!std::exchange(discovered_, true)) listed();
    const bool knows_limits = co_await discover_kueue_limits();
    failed |= !knows_limits;
    if (failed) co_await alarm.sleep(10s);
    discover_again_ |= failed;
  }
  discovering_ = false;
}

kube::Task<bool> Feed::discover_kueue_limits() {
  const kube::Request request = kube::get(std::string(kueue::kSchemasPath));
  const kube::Response response = co_await client_.send(request);
  if (!response.ok() && response.status != kube::kNotFound) {
    log::warning("cannot read Kueue's schemas", {{"error", response.message()}});
    co_return false;
  }
  JsonParser parser;
  inventory_.set_most_pod_sets(read_most_pod_sets(parser.try_parse(response.body)));
  co_return true;
}

std::vector<std::pair<std::string, Time>> Feed::last_contacts() const {
  std::vector<std::pair<std::string, Time>> contacts;
  for (const auto& source : watches_) {
    if (const auto time = source->watch().last_contact()) contacts.emplace_back(source->name(), *time);
  }
  return contacts;
}

}  // namespace gangway::controller
