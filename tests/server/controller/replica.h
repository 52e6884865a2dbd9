// A replica's Cache and Loop, with an API server that answers at once and clocks that move only when told to.
#pragma once

#include <boost/asio/io_context.hpp>

#include "server/controller/loop.h"
#include "tests/core/cache/cluster.h"

namespace gangway::controller {

class TestReplica : public Environment, public Observer {
 public:
  void apply(std::string_view yaml) { test::load(cache, yaml); }

  // Moves both clocks, and lets the loop do all that is due.
  void let_pass(Duration duration) {
    steady += duration;
    wall += duration;
    for (int turn = 0; turn < 5; ++turn) take_turn();
  }

  // No run is planned more than once.
  void take_turn() {
    loop.start_due_runs();
    io.restart();
    io.poll();
  }

  boost::asio::io_context io;
  kube::Executor its_executor = io.get_executor();
  Time wall{std::chrono::hours(1000)};
  Instant steady{std::chrono::hours(1)};
  std::function<kube::Response(const kube::Request&)> api_server;
  std::vector<std::string> events;
  // Each does the work, and then what follows it.
  std::vector<std::function<void()>> background;
  int sweeps = 0;
  int errors = 0;
  Cache cache{[this](const RunKey& key) { loop.notice(key); }};
  Loop loop{*this, cache, *this};

 private:
  [[nodiscard]] kube::Executor executor() const override { return its_executor; }
  [[nodiscard]] Time wall_time() const override { return wall; }
  [[nodiscard]] Instant steady_time() const override { return steady; }
  void record(const kube::Event& event) override { events.push_back(event.reason); }
  [[nodiscard]] const std::string& own_namespace() const override { return own_namespace_; }
  void in_background(const std::string& /*ns*/, std::function<void()> work, std::function<void()> then) override {
    background.emplace_back([work, then] {
      work();
      then();
    });
  }
  kube::Task<kube::Response> send(kube::Request request) override { co_return api_server(request); }

  void reconciled(bool failed) override { errors += failed ? 1 : 0; }
  void waiting(std::string_view /*queue*/, std::string_view /*reason*/, int /*pods*/, int /*runs*/) override {}
  void waited(Duration /*duration*/) override {}
  void evicted(std::string_view /*cause*/) override {}
  void requeued(std::string_view /*cause*/) override {}
  void keys_in_use(std::size_t /*count*/) override {}
  void conflicted(std::string_view /*reason*/) override {}
  void spent(std::string_view /*ns*/, std::string_view /*queue*/, const Cost& /*cost*/) override {}
  void swept() override { ++sweeps; }

  const std::string own_namespace_ = "system";
};

}  // namespace gangway::controller
