// Who gets a concurrency key, who waits, and who is ended. It depends on nothing but its arguments.
//
// Contenders are taken in the order of submission, as if each had arrived after the one before had its answer. So runs
// that are seen together fare as they would one by one, except that none is started only to be ended.
#pragma once

#include <span>

#include "core/coordinator/keys/lease.h"

namespace gangway::keys {

struct Candidate {
  const Submission* submission = nullptr;
  const Contender* contender = nullptr;
};

struct Ruling {
  LeaseRecord record;
  // One for each entry.
  std::vector<KeyStatus> statuses;
};

// A holder in `record` that has no entry keeps its place, and cannot be ended.
Ruling rule(const LeaseRecord& record, std::span<const Candidate> entries);

}  // namespace gangway::keys
