// The names of what Gangway writes. They are stored in clusters, so none of this may change.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gangway {

namespace mark {

// On namespaces.
inline constexpr std::string_view kEnabled = "gangway.dev/enabled";

// On runs.
inline constexpr std::string_view kHeld = "gangway.dev/held";
inline constexpr std::string_view kLedger = "gangway.dev/ledger";
inline constexpr std::string_view kWaiting = "gangway.dev/waiting";

// On pods.
inline constexpr std::string_view kGate = "gangway.dev/admission";
inline constexpr std::string_view kFinalizer = "gangway.dev/reason";
inline constexpr std::string_view kManaged = "gangway.dev/managed";
inline constexpr std::string_view kExempt = "gangway.dev/exempt";
inline constexpr std::string_view kRank = "gangway.dev/rank";
inline constexpr std::string_view kSize = "gangway.dev/size";
inline constexpr std::string_view kRequeues = "gangway.dev/requeues";
inline constexpr std::string_view kRound = "gangway.dev/round";
inline constexpr std::string_view kUngated = "gangway.dev/ungated";
inline constexpr std::string_view kStopped = "gangway.dev/stopped";
inline constexpr std::string_view kEnded = "gangway.dev/ended";
inline constexpr std::string_view kPaidBy = "gangway.dev/paid-by";
inline constexpr std::string_view kObserved = "gangway.dev/observed";

// The status.reason of a pod that the loop has ended.
inline constexpr std::string_view kEndedByUs = "Gangway";

// On Workloads, and on the jobs that steps create.
inline constexpr std::string_view kRole = "gangway.dev/role";
inline constexpr std::string_view kRun = "gangway.dev/run";

// The slot that `admit: run` stands for.
inline constexpr std::string_view kRunSlot = "gangway.dev/runs";

}  // namespace mark

// Sixteen hex digits that stand for a run's UID.
std::string run_tag(std::string_view run_uid);

// The name of an object made for one run and purpose: `<run name>-gw<tag>-<hash>`, at most 63 characters. The tag
// ties a Workload to its run even when the run and its pods are gone.
std::string object_name(std::string_view run_name, std::string_view run_uid, std::string_view purpose);
// The tag in a name that object_name made.
std::optional<std::string_view> tag_in(std::string_view name);

// Kubernetes' rules for most object names, and for label keys and resource names.
bool is_dns_subdomain(std::string_view text);
bool is_qualified_name(std::string_view text);

}  // namespace gangway
