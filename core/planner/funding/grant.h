// What the funding stages return.
#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <variant>
#include <vector>

#include "core/planner/demand/demand.h"

namespace gangway::planner {

struct AdmittedByKueue {};

// A reservation or a seat pays.
struct PaidByGangway {
  Payment payment;
  // What the Workload's flavors and admission checks want on the pod.
  PodAdditions additions;
};

// An ask that has its quota, or needs none.
struct Grant {
  using Source = std::variant<AdmittedByKueue, PaidByGangway, Exemption>;
  const Ask* ask = nullptr;
  // One for each of the ask's units.
  std::vector<Source> sources;
  // The Workload whose quota it starts on. Null for an exempt ask.
  const Workload* payer = nullptr;
};

struct Funded {
  Decision decision;
  std::vector<Grant> grants;

  Funded& operator+=(Funded later) {
    decision += std::move(later.decision);
    std::ranges::move(later.grants, std::back_inserter(grants));
    return *this;
  }
};

}  // namespace gangway::planner
