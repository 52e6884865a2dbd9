// One attempt at a step, as the API server stores it. Every write of its status goes through the webhook.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "core/cache/cache.h"

namespace gangway::test {

enum class Layout : std::uint8_t {
  kContainer,
  kContainerSet,
  kSidecar,
  kMemoized,
  // Argo 4.1's `initlessPod`.
  kInitless,
  kTektonTask,
  kTektonSidecar,
};

class Attempt {
 public:
  // The pod has a node, and no status yet.
  Attempt(Layout layout, const std::string& on_eviction);

  [[nodiscard]] bool is_argos() const { return layout_ < Layout::kTektonTask; }
  void pass(Duration time) { now_ += time; }

  // What the API server's other clients do.
  void delete_pod(int grace_seconds = 30);
  void add_condition(const std::string& type, const std::string& reason);
  void mark_as_stopped(Cause cause);
  void expire();
  void reach_argos_deadline();

  // What happens on its node, of which the API server knows nothing until the next report.
  void start();
  void exit_work(int code, const std::string& reason = "");
  void exit_the_rest();

  // The kubelet's reports. The last has the phase that the exit codes give, and `changes` merged into it.
  void report(bool has_sandbox = true);
  void report_last(const nlohmann::json& changes = nlohmann::json::object());

  // What its engine makes of the stored pod: "runs again", "fails" or "succeeds", and the cause if one is stored.
  [[nodiscard]] std::string result() const;
  // Some stored state had one of the step's own containers as succeeded. An engine takes outputs from that, and Argo
  // also a containerSet's nodes and a memoized result.
  [[nodiscard]] bool ever_showed_success() const { return showed_success_; }

 private:
  void set_state(const std::string& container, const nlohmann::json& state);
  void exit(const std::string& container, int code, const std::string& reason);
  void write_status(nlohmann::json status);

  Layout layout_;
  Policy policy_;
  Cache cache_;
  Time now_;
  std::vector<std::string> work_;
  nlohmann::json stored_;
  nlohmann::json containers_ = nlohmann::json::array();
  bool showed_success_ = false;
};

// The condition with which Kubernetes says that it takes a pod away.
nlohmann::json disruption_target(const std::string& reason);

}  // namespace gangway::test
