// Keeps a store in step with one resource. The server and the commands both read the cluster through it.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/cache/sources.h"
#include "kube/client/watch.h"

namespace gangway {

kube::Resource resource_of(const ApiKind& api);

// Where the objects of one resource go. Keys are those of object_key.
struct Store {
  std::function<void(JsonView)> put;
  std::function<void(const std::string& key)> erase;
  std::function<std::vector<std::string>()> keys;
};

enum class Follow : std::uint8_t {
  // For the server: tries until it has a list, and then watches.
  kAlways,
  // For commands: gives up at the first failure, and watches only if the list was read.
  kIfListed,
  kNever,
  // Tries until it has a list, and stops there.
  kUntilListed,
};

class Informer final : private kube::Sink {
 public:
  // `on_settled` is called after each whole list, and when the informer gives up. An API that is not served is empty.
  Informer(kube::Client client, const kube::Resource& resource, kube::ListOptions selection, Store store, Follow follow,
           std::function<void()> on_settled = {});

  [[nodiscard]] const std::string& name() const { return name_; }
  // The informer has had its first list and has caught up, or has given up.
  [[nodiscard]] bool settled() const;
  [[nodiscard]] bool served() const { return listed_ && !absent_; }
  // Why it gave up. Empty if it has not.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  // The last trouble with the watch since this was called. Empty if there was none.
  std::string take_trouble() { return std::exchange(trouble_, ""); }
  [[nodiscard]] std::optional<Time> last_contact() const;

  // The resource's definition has changed, so an API that was not served may be now.
  void retry_now();
  // Offers the store one namespace's objects again. The watch goes on meanwhile, so no other namespace waits.
  void catch_up(const std::string& ns);

 private:
  struct CatchUp {
    // The keys that the watch has had news of since. It will bring all their later news too, and the list's may be
    // older.
    std::unordered_set<std::string> watched;
    std::unique_ptr<Informer> list;
  };

  void note_watched(JsonView object);
  void begin_list() override;
  void listed(JsonView object) override;
  void end_list() override;
  void changed(JsonView object) override;
  void deleted(JsonView object) override;
  void absent() override { absent_ = true; }
  void failed(std::string_view problem) override;

  kube::Client client_;
  kube::Resource resource_;
  kube::ListOptions selection_;
  std::string name_;
  Store store_;
  Follow follow_;
  std::function<void()> on_settled_;
  // What was stored when the list began, in order, and whether the list has had it. A set would take twice the memory.
  std::vector<std::string> known_;
  std::vector<bool> is_listed_;
  bool listed_ = false;
  bool absent_ = false;
  std::string failure_;
  std::string trouble_;
  std::list<CatchUp> catch_ups_;
  std::optional<kube::Watch> watch_;
};

}  // namespace gangway
