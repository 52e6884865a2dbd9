// The wait-for graph of all runs. It depends on nothing but its arguments.
//
// A wait can end if what it wants fits beside all that is still held, and a thing is let go once all its waits can end.
// Whatever remains after repeating that is stuck. What no run has reported counts as ending by itself.
#pragma once

#include <set>
#include <span>

#include "core/coordinator/circles/stall.h"

namespace gangway::circles {

class Graph {
 public:
  struct HeldNode {
    const RunKey* run;
    const Stall* stall;
    const Held* held;
    // Indexes into waits().
    std::vector<std::size_t> until;
  };
  struct WaitNode {
    const RunKey* run;
    const Stall* stall;
    const Awaited* awaited;
  };
  // Indexes into helds() and waits(). Each waits for the others, and for nothing else that is stuck.
  struct Circle {
    std::set<std::size_t> helds;
    std::set<std::size_t> waits;
  };

  // All three must outlive it.
  Graph(const std::map<RunKey, Stall>& stalls, const Queues& queues, const Usage& usage);

  [[nodiscard]] const std::vector<HeldNode>& helds() const { return helds_; }
  [[nodiscard]] const std::vector<WaitNode>& waits() const { return waits_; }

  [[nodiscard]] std::vector<Circle> circles() const;
  // As few of `candidates` as open the circle when they are given back, the first ones by choice. Empty if none do.
  [[nodiscard]] std::vector<std::size_t> to_give_back(const Circle& circle, std::vector<std::size_t> candidates) const;
  // Standstill::rescued is left empty.
  [[nodiscard]] line::Standstill standstill() const;
  // As Findings::holders.
  [[nodiscard]] std::map<RunKey, std::map<std::string, std::string>> waiting_holders() const;

 private:
  using Indexes = std::set<std::size_t>;
  // For each wait that cannot end, the names of the resources that it lacks.
  using Lacks = std::map<std::size_t, std::vector<std::string>>;
  // Whether a wait that only a person can end counts as one that will.
  enum class People : std::uint8_t { kAct, kDoNotAct };

  [[nodiscard]] Indexes all_helds() const;
  [[nodiscard]] std::vector<std::string> names_in(const std::string& cluster_queue, const Resources& amounts) const;
  [[nodiscard]] std::vector<std::string> names_of(const Held& held) const;
  [[nodiscard]] std::multimap<std::string, std::size_t> holders_by_name(const Indexes& helds) const;
  [[nodiscard]] Lacks lacks_beside(const Indexes& helds, People people) const;
  // Takes out of `helds` what will be let go.
  Lacks reduce(Indexes& helds, People people) const;

  const Queues& queues_;
  const Usage& usage_;
  std::vector<HeldNode> helds_;
  std::vector<WaitNode> waits_;
  // The waits that could not end even if nothing were held.
  Indexes hopeless_;
};

// Such as "run a holds X and waits for Y; run b holds Y and waits for X".
std::string describe(const Graph& graph, const Graph::Circle& circle);

}  // namespace gangway::circles
