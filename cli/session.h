// A command's connection to the cluster, with its caller's credentials. Each call waits for its answer.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "kube/client/client.h"

namespace gangway::cli {

// For a write that meets conflicts. An engine writes a busy run about once a second.
inline constexpr int kMostTries = 20;

// The views last as long as the Session.
struct Objects {
  std::vector<JsonView> items;
  // False if the cluster does not serve the kind. There are then no items, and no failure.
  bool served = true;
  // Why they could not be read.
  std::string failure;
};

class Session {
 public:
  // Throws InputError if the API server does not answer, or does not know the caller.
  explicit Session(const Flags& flags);
  ~Session();

  // Empty for all namespaces.
  [[nodiscard]] const std::string& ns() const { return ns_; }

  // Prints the warnings that admission gives to a write, each once.
  kube::Response send(kube::Request request);
  // The body of a good response. It lasts as long as the Session.
  JsonView parse(const kube::Response& response);
  Objects list(const kube::Resource& resource, const kube::ListOptions& selection = {});
  // nullopt if the cluster does not serve it.
  std::optional<kube::Resource> discover(const std::string& group, const std::string& plural);

  [[nodiscard]] const kube::Client& client() const;
  // Informers do their work only within these two.
  void wait_until(const std::function<bool()>& holds);
  void pass(Duration duration);

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::string ns_;
};

}  // namespace gangway::cli
