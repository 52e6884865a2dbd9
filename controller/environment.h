// All that the loop needs from outside the process. Tests put a fake in its place.
#pragma once

#include <chrono>

#include "kube/client.h"
#include "kube/events.h"

namespace gangway::controller {

// For delays. Unlike the wall clock, it is never set back or forward.
using Instant = std::chrono::steady_clock::time_point;

class Environment {
 public:
  virtual ~Environment() = default;
  [[nodiscard]] virtual kube::Executor executor() const = 0;
  [[nodiscard]] virtual kube::Task<kube::Response> send(kube::Request request) = 0;
  virtual void record(const kube::Event& event) = 0;
  // For comparing with the times in objects.
  [[nodiscard]] virtual Time wall_time() const = 0;
  [[nodiscard]] virtual Instant steady_time() const = 0;
};

class RealEnvironment final : public Environment {
 public:
  RealEnvironment(const kube::Client& client, kube::Reporter reporter)
      : client_(client), events_(client, std::move(reporter)) {}

  [[nodiscard]] kube::Executor executor() const override { return client_.executor(); }
  [[nodiscard]] kube::Task<kube::Response> send(kube::Request request) override {
    return client_.send(std::move(request));
  }
  void record(const kube::Event& event) override { events_.record(event); }
  [[nodiscard]] Time wall_time() const override { return wall_clock(); }
  [[nodiscard]] Instant steady_time() const override { return std::chrono::steady_clock::now(); }

 private:
  kube::Client client_;
  kube::EventRecorder events_;
};

}  // namespace gangway::controller
