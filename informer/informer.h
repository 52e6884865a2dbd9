// Keeps a store in step with one resource. The server and the commands both read the cluster through it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cache/sources.h"
#include "kube/watch.h"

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
};

class Informer final : private kube::Sink {
 public:
  // `on_settled` is called after each whole list, and when the informer gives up. An API that is not served is empty.
  Informer(kube::Client client, const kube::Resource& resource, kube::Selection selection, Store store, Follow follow,
           std::function<void()> on_settled = {});

  [[nodiscard]] const std::string& name() const { return name_; }
  // It has had its first list, or has given up.
  [[nodiscard]] bool settled() const { return listed_ || !failure_.empty(); }
  [[nodiscard]] bool served() const { return listed_ && !absent_; }
  // Why it gave up. Empty if it has not.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  // The last trouble with the watch since this was called. Empty if there was none.
  std::string take_trouble() { return std::exchange(trouble_, ""); }
  [[nodiscard]] std::optional<Time> last_contact() const;

  // The resource's definition has changed, so an API that was not served may be now.
  void retry_now();

 private:
  void begin_list() override;
  void listed(JsonView object) override;
  void end_list() override;
  void changed(JsonView object) override { store_.put(object); }
  void deleted(JsonView object) override;
  void absent() override { absent_ = true; }
  void failed(std::string_view problem) override;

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
  std::optional<kube::Watch> watch_;
};

}  // namespace gangway
