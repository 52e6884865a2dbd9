// What the funding stages return.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/planner/demand/demand.h"

namespace gangway::planner {

struct AdmittedByKueue {};

struct PaidByReservation {
  Payment payment;
  // What the reservation's flavors and admission checks want on the pod.
  PodAdditions additions;
};

// An ask that has its quota, or needs none.
struct Grant {
  using Source = std::variant<AdmittedByKueue, PaidByReservation, Exemption>;
  const Ask* ask = nullptr;
  // One for each of the ask's units.
  std::vector<Source> sources;
  // The Workload whose quota it starts on. Null for an exempt ask.
  const Workload* payer = nullptr;
};

struct Funded {
  Decision decision;
  std::vector<Grant> grants;
};

}  // namespace gangway::planner
