// Keeps an Inventory in step with the cluster. An API that is not served counts as empty, and is noticed when it comes.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "inventory/inventory.h"
#include "kube/client.h"
#include "kube/resource.h"

namespace gangway::controller {

kube::Resource resource_of(const ApiKind& api);

class Feed {
 public:
  // `on_synced` is called once, when every source has been listed.
  Feed(kube::Client client, Inventory& inventory, std::function<void()> on_synced);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  // For each resource, when the API server last confirmed the cache.
  [[nodiscard]] std::vector<std::pair<std::string, Time>> last_contacts() const;

 private:
  class SourceWatch;
  class DefinitionWatch;

  void start(bool runs);
  void listed();
  void rediscover();
  kube::Task<> discover_schedulers();
  // False if it should be tried again.
  kube::Task<bool> discover_kueue_limits();

  kube::Client client_;
  Inventory& inventory_;
  std::function<void()> on_synced_;
  std::vector<std::unique_ptr<SourceWatch>> watches_;
  std::unique_ptr<DefinitionWatch> definitions_;
  bool discovering_ = false;
  bool discover_again_ = false;
  bool discovered_ = false;
};

}  // namespace gangway::controller
