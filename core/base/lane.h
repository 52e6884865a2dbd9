// Two threads that share their time between owners. An owner has one job under way at a time, so it cannot take both.
#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace gangway {

// All methods are safe from any thread but its own.
class Lane {
 public:
  // With kLow, its threads give way to the others of this process.
  enum class Priority : std::uint8_t { kNormal, kLow };
  // A job must not throw.
  using Job = std::function<void()>;

  explicit Lane(Priority priority);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() { stop(); }

  // Owners take turns, and each one's jobs keep their order.
  void post(const std::string& owner, Job job);
  // How many of the owner's jobs have not begun.
  [[nodiscard]] std::size_t backlog(const std::string& owner) const;
  // Waits for the jobs under way, and drops the others and all later ones.
  void stop();

 private:
  void work();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  // An owner is here while it has a job, and in `turns_` unless one of those is under way.
  std::map<std::string, std::deque<Job>> jobs_;
  std::deque<std::string> turns_;
  bool stopped_ = false;
  std::array<std::thread, 2> threads_;
};

}  // namespace gangway
