// The names of what Gangway writes. They are stored in clusters, so none of this may change.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gangway {

namespace mark {

// With which the loop and the commands write.
inline constexpr std::string_view kFieldManager = "gangway";

// On namespaces.
inline constexpr std::string_view kEnabled = "gangway.dev/enabled";
// A label, on a namespace that opted out while runs were under way. Those still finish under Gangway.
inline constexpr std::string_view kLeaving = "gangway.dev/leaving";

// On runs.
inline constexpr std::string_view kDefaultTimeout = "gangway.dev/default-timeout";
inline constexpr std::string_view kHeld = "gangway.dev/held";
inline constexpr std::string_view kLedger = "gangway.dev/ledger";
inline constexpr std::string_view kLine = "gangway.dev/line";
inline constexpr std::string_view kMaker = "gangway.dev/maker";
inline constexpr std::string_view kName = "gangway.dev/name";
inline constexpr std::string_view kOriginal = "gangway.dev/original";
inline constexpr std::string_view kSubmitted = "gangway.dev/submitted";
inline constexpr std::string_view kSubmitter = "gangway.dev/submitter";
inline constexpr std::string_view kTemplateSettings = "gangway.dev/template-settings";
inline constexpr std::string_view kUsage = "gangway.dev/usage";
inline constexpr std::string_view kWaiting = "gangway.dev/waiting";
inline constexpr std::string_view kWaits = "gangway.dev/waits";

// How a held run's own message begins, where Gangway has written it.
inline constexpr std::string_view kMessagePrefix = "Gangway: ";
// A label, from when a run with a concurrency key is submitted until the leader has planned it.
inline constexpr std::string_view kNewcomer = "gangway.dev/newcomer";

// On the Lease of a concurrency key: a label with the namespace of its runs, and an annotation with its holders.
inline constexpr std::string_view kKeyOf = "gangway.dev/key-of";
inline constexpr std::string_view kHolders = "gangway.dev/holders";

// On LocalQueues.
inline constexpr std::string_view kDailyUsage = "gangway.dev/daily-usage";

// On pods.
inline constexpr std::string_view kGate = "gangway.dev/admission";
inline constexpr std::string_view kFinalizer = "gangway.dev/reason";
inline constexpr std::string_view kManaged = "gangway.dev/managed";
inline constexpr std::string_view kExempt = "gangway.dev/exempt";
inline constexpr std::string_view kEnqueued = "gangway.dev/enqueued";
inline constexpr std::string_view kMadeWith = "gangway.dev/made-with";
inline constexpr std::string_view kQueuedAs = "gangway.dev/queued-as";
inline constexpr std::string_view kRank = "gangway.dev/rank";
inline constexpr std::string_view kSize = "gangway.dev/size";
// The Rendezvous whose variables a pod has, the DNS name of its gang's rank 0, and the label by which that name finds
// it.
inline constexpr std::string_view kVariables = "gangway.dev/variables";
inline constexpr std::string_view kLeader = "gangway.dev/leader";
inline constexpr std::string_view kLeaderOf = "gangway.dev/leader-of";
inline constexpr std::string_view kRequeues = "gangway.dev/requeues";
inline constexpr std::string_view kRound = "gangway.dev/round";
inline constexpr std::string_view kUngated = "gangway.dev/ungated";
inline constexpr std::string_view kStopped = "gangway.dev/stopped";
inline constexpr std::string_view kStop = "gangway.dev/stop";
inline constexpr std::string_view kLosses = "gangway.dev/losses";
inline constexpr std::string_view kEnded = "gangway.dev/ended";
inline constexpr std::string_view kPaidBy = "gangway.dev/paid-by";
inline constexpr std::string_view kObserved = "gangway.dev/observed";

// The type of the condition with which a waiting pod gives its reason to its engine.
inline constexpr std::string_view kAdmitted = "gangway.dev/Admitted";
// The status.reason of a pod that the loop has ended.
inline constexpr std::string_view kEndedByUs = "Gangway";

// On Workloads, and on the jobs that steps create.
inline constexpr std::string_view kRole = "gangway.dev/role";
inline constexpr std::string_view kRun = "gangway.dev/run";
inline constexpr std::string_view kDigest = "gangway.dev/digest";
// A label. A seat's role is `reservation`, so that a leader of 0.2.0 keeps it until its step has ended.
inline constexpr std::string_view kSeat = "gangway.dev/seat";
// The reason of the condition Requeued=False, with which Kueue leaves a Workload out of its queue.
inline constexpr std::string_view kResizing = "GangwayResizing";
// On the pod templates of a job that a step creates, and so in the job's Workload: the UID of the step's run.
inline constexpr std::string_view kJobOf = "gangway.dev/job-of";
// On such a job's Workload, while it is inactive because its run is paused.
inline constexpr std::string_view kPaused = "gangway.dev/paused";

// The chart's policy has these words in its refusal of a pod that the webhook has not seen.
inline constexpr std::string_view kNotAnswering = "Gangway is not answering";

// The webhook has these in its refusal of a pod that must make way for others of its run.
inline constexpr std::string_view kMakingWay = "others must have the run's parallelism first";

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
