// The quota that Workloads hold in each ClusterQueue, whoever made them. A queue's own status says so too, but late.
#pragma once

#include <map>
#include <optional>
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

class Usage {
 public:
  // nullopt for a Workload that holds nothing. Returns the ClusterQueues whose usage has changed.
  std::vector<std::string> put(const std::string& workload, std::optional<Admission> admission);

  [[nodiscard]] const std::map<int, Resources>& by_priority(std::string_view cluster_queue) const;
  [[nodiscard]] Resources total(std::string_view cluster_queue) const;
  [[nodiscard]] Resources foreign(std::string_view cluster_queue) const;
  // Null if it holds nothing.
  [[nodiscard]] const Admission* of(const std::string& workload) const;
  [[nodiscard]] std::vector<std::string> workloads() const;

 private:
  // Most Workloads are like many others, so each admission is kept once, with a count.
  using Counts = std::map<Admission, int>;

  void count(Counts::iterator admission, int change);

  Counts counts_;
  std::unordered_map<std::string, Counts::iterator> by_workload_;
  std::map<std::string, std::map<int, Resources>, std::less<>> sums_;
  std::map<std::string, Resources, std::less<>> foreign_;
};

}  // namespace gangway
