// The quota that Workloads hold or wait for, whoever made them. A queue's own status says so too, but late.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/model/kubernetes/resources.h"

namespace gangway {

struct Admission {
  std::string cluster_queue;
  int priority = 0;
  // By flavored().
  Resources amounts;
  // The Workload is not for a step, slot or reservation of Gangway's.
  bool foreign = false;
  auto operator<=>(const Admission&) const = default;
};

// A Workload that Kueue may admit when quota comes free.
struct Rival {
  // "<namespace>/<name>"
  std::string local_queue;
  // The resources that Kueue has found it to need. Empty until Kueue has looked at it.
  std::set<std::string> resources;
  bool is_seat = false;
  // As Admission::foreign.
  bool foreign = false;
  auto operator<=>(const Rival&) const = default;
};

class Usage {
 public:
  // nullopt for a Workload that holds nothing. Returns the ClusterQueues whose usage has changed.
  std::vector<std::string> put(const std::string& workload, std::optional<Admission> admission);
  // nullopt for a Workload that waits for nothing.
  void put_rival(const std::string& workload, std::optional<Rival> rival);

  [[nodiscard]] const std::map<int, Resources>& by_priority(std::string_view cluster_queue) const;
  [[nodiscard]] Resources total(std::string_view cluster_queue) const;
  [[nodiscard]] Resources foreign(std::string_view cluster_queue) const;
  // Null if it holds nothing.
  [[nodiscard]] const Admission* of(const std::string& workload) const;
  // Those that hold quota or wait for it.
  [[nodiscard]] std::vector<std::string> workloads() const;
  [[nodiscard]] const std::map<Rival, int>& rivals() const { return rivals_; }

 private:
  // Most Workloads are like many others, so each admission is kept once, with a count.
  using Counts = std::map<Admission, int>;

  void count(Counts::iterator admission, int change);

  Counts counts_;
  std::unordered_map<std::string, Counts::iterator> by_workload_;
  std::map<std::string, std::map<int, Resources>, std::less<>> sums_;
  std::map<std::string, Resources, std::less<>> foreign_;
  std::map<Rival, int> rivals_;
  std::unordered_map<std::string, std::map<Rival, int>::iterator> rival_by_workload_;
};

}  // namespace gangway
