// All that the loop needs from outside the process. Tests put a fake in its place.
#pragma once

#include <chrono>
#include <functional>
#include <utility>

#include <boost/asio/post.hpp>

#include "core/base/lane.h"
#include "kube/client/client.h"
#include "kube/client/events.h"

namespace gangway::controller {

class Environment {
 public:
  virtual ~Environment() = default;
  [[nodiscard]] virtual kube::Executor executor() const = 0;
  [[nodiscard]] virtual kube::Task<kube::Response> send(kube::Request request) = 0;
  virtual void record(const kube::Event& event) = 0;
  // Where Gangway is installed.
  [[nodiscard]] virtual const std::string& own_namespace() const = 0;
  // As Cache::Background. `work` must not throw.
  virtual void in_background(const std::string& ns, std::function<void()> work, std::function<void()> then) = 0;
  // For comparing with the times in objects. Both clocks are safe from any thread.
  [[nodiscard]] virtual Time wall_time() const = 0;
  [[nodiscard]] virtual Instant steady_time() const = 0;
};

class RealEnvironment final : public Environment {
 public:
  RealEnvironment(const kube::Client& client, kube::Reporter reporter, std::string own_namespace)
      : client_(client), events_(client, std::move(reporter)), own_namespace_(std::move(own_namespace)) {}

  [[nodiscard]] kube::Executor executor() const override { return client_.executor(); }
  [[nodiscard]] kube::Task<kube::Response> send(kube::Request request) override {
    return client_.send(std::move(request));
  }
  void record(const kube::Event& event) override { events_.record(event); }
  [[nodiscard]] const std::string& own_namespace() const override { return own_namespace_; }
  void in_background(const std::string& ns, std::function<void()> work, std::function<void()> then) override {
    large_runs_.post(ns, [home = executor(), work = std::move(work), then = std::move(then)]() mutable {
      std::exchange(work, nullptr)();
      boost::asio::post(home, std::move(then));
    });
  }
  [[nodiscard]] kube::Task<> flush_events() { return events_.flush(std::chrono::seconds(2)); }
  // Call before destroying anything that work in the background uses.
  void stop_background() { large_runs_.stop(); }
  [[nodiscard]] Time wall_time() const override { return wall_clock(); }
  [[nodiscard]] Instant steady_time() const override { return std::chrono::steady_clock::now(); }

 private:
  kube::Client client_;
  kube::EventRecorder events_;
  std::string own_namespace_;
  Lane large_runs_{Lane::Priority::kLow};
};

}  // namespace gangway::controller
