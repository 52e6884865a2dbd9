// The words for every wait. Nothing else in Gangway writes any.
#pragma once

#include <string>
#include <string_view>

#include "core/model/stored/notice.h"
#include "core/waits/wait.h"

namespace gangway {

Reason reason_of(const Wait& wait);
// A stable word, for Events, metrics and JSON.
std::string_view reason_name(Reason reason);
// Reason::kUnknown for a name that a later release has added.
Reason find_reason(std::string_view name);
// Whether someone must act for the wait to end.
bool needs_help(Reason reason);

// The text stays the same for as long as the wait does, so it holds no count that moves.
std::string describe(const Wait& wait);
std::string describe(const QueueFault& fault);

// As describe, but with the queue's present figures: "needs 8 nvidia.com/gpu; queue team-a has 4 free".
std::string explain(const Wait& wait, const Queues& queues, std::string_view ns);

// Whether `explained` is what explain() gave for this wait::ForQuota, with whatever figures.
bool is_about_quota(std::string_view explained, const Wait& wait);

// "after run train, which has run for 40m"
std::string describe(const Predecessor& predecessor, Time now);
// "position 3; its next step should start in 1m to 4m". nullopt is a run that has been given no position yet.
std::string describe(const std::optional<Notice>& notice, Time now);

}  // namespace gangway
