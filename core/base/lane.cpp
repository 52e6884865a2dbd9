#include "core/base/lane.h"

#include <sys/resource.h>

#include <utility>

namespace gangway {

Lane::Lane(Priority priority) {
  for (std::thread& thread : threads_) {
    thread = std::thread([this, priority] {
      // On Linux, each thread has its own.
      constexpr int kNiceness = 10;
      if (priority == Priority::kLow) setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kNiceness);
      work();
    });
  }
}

void Lane::post(const std::string& owner, Job job) {
  std::unique_lock lock(mutex_);
  if (stopped_) return;
  const auto [jobs, fresh] = jobs_.try_emplace(owner);
  jobs->second.push_back(std::move(job));
  if (!fresh) return;
  turns_.push_back(owner);
  lock.unlock();
  changed_.notify_one();
}

std::size_t Lane::backlog(const std::string& owner) const {
  const std::scoped_lock lock(mutex_);
  const auto jobs = jobs_.find(owner);
  return jobs == jobs_.end() ? 0 : jobs->second.size();
}

void Lane::stop() {
  std::unique_lock lock(mutex_);
  if (std::exchange(stopped_, true)) return;
  lock.unlock();
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  lock.lock();
  jobs_.clear();
}

void Lane::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopped_ || !turns_.empty(); });
    if (stopped_) return;
    const auto owner = jobs_.find(turns_.front());
    turns_.pop_front();
    Job job = std::move(owner->second.front());
    owner->second.pop_front();
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    if (owner->second.empty()) {
      jobs_.erase(owner);
    } else {
      turns_.push_back(owner->first);
    }
  }
}

}  // namespace gangway
