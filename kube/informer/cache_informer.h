// Fills a Cache, with an Informer for each of its sources and with what discovery says of the cluster's APIs.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "core/cache/cache.h"
#include "core/cache/sieve.h"
#include "kube/informer/informer.h"

namespace gangway {

class CacheInformer {
 public:
  struct Options {
    // Empty for all. For one namespace, the Namespace itself is not read, since its team may not list namespaces.
    std::string ns;
    // With kAlways, an API that is installed later is noticed too.
    Follow follow = Follow::kAlways;
    // Keeps only what passes a Sieve.
    bool only_ours = false;
    // Called once, when every source has settled.
    std::function<void()> on_synced;
  };

  struct Entry {
    template <class... Arguments>
    explicit Entry(const Source& of, Arguments&&... arguments)
        : source(of), informer(std::forward<Arguments>(arguments)...) {}
    const Source& source;
    Informer informer;
  };

  CacheInformer(kube::Client client, Cache& cache, Options options);
  CacheInformer(const CacheInformer&) = delete;
  CacheInformer& operator=(const CacheInformer&) = delete;
  ~CacheInformer() = default;

  [[nodiscard]] bool synced() const { return synced_; }
  std::deque<Entry>& entries() { return entries_; }

 private:
  void start(bool runs);
  Store store_for(const Source& source);
  void catch_up(const Source& source, const std::string& ns);
  void advance();
  void notice_definition(std::string_view name);
  void rediscover();
  kube::Task<> discover();

  kube::Client client_;
  Cache& cache_;
  Options options_;
  Sieve sieve_{cache_, std::bind_front(&CacheInformer::catch_up, this)};
  std::deque<Entry> entries_;
  std::optional<Informer> definitions_;
  bool has_started_runs_ = false;
  bool synced_ = false;
  bool discovering_ = false;
  bool discover_again_ = false;
  bool discovered_ = false;
};

}  // namespace gangway
