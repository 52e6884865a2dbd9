// The doctor's checks of Gangway itself.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "certs/x509.h"
#include "cli/doctor/doctor.h"
#include "cli/terminal.h"
#include "core/base/text.h"
#include "core/model/stored/names.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/read.h"

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration kExpiryNotice = std::chrono::days(14);
// A run and its first pod are listed at different moments.
constexpr Duration kYoung = 10s;
// The Lease is renewed every two seconds. The rest allows for the caller's clock.
constexpr Duration kStaleLease = 2min;
constexpr std::string_view kReinstall = "install the chart again with `helm upgrade --install`";

std::string name_of(JsonView object) { return object["metadata"]["name"].text(); }

std::vector<JsonView> with_hook(const Objects& configurations, std::string_view suffix) {
  std::vector<JsonView> found;
  for (const JsonView configuration : configurations.items) {
    bool has = false;
    for (const JsonView hook : configuration["webhooks"].items()) has |= hook["name"].str().ends_with(suffix);
    if (has) found.push_back(configuration);
  }
  return found;
}

std::vector<JsonView> ours(const Objects& configurations) { return with_hook(configurations, ".gangway.dev"); }

// While a CA is being replaced, the bundle has the old one too.
std::optional<Time> last_expiry(std::string_view bundle) {
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  std::optional<Time> last;
  for (auto at = bundle.find(kBegin); at != std::string_view::npos; at = bundle.find(kBegin, at + 1)) {
    try {
      last = std::max(last, std::optional(certs::read_certificate(bundle.substr(at)).expiry));
    } catch (const InputError&) {
      // The API server skips it too.
    }
  }
  return last;
}

void check_refusal(const std::string& where, const std::string& refusal, Findings& found) {
  const auto says = [&](std::string_view text) { return refusal.find(text) != std::string::npos; };
  if (says("ValidatingAdmissionPolicy") || says("denied the request")) {
    found.push_back(
        unknown(where, refusal,
                "a policy refuses the trial pod; check that it allows Gangway and Kueue to update steps' pods"));
  } else if (!says("failed calling webhook")) {
    found.push_back(unknown(where, refusal, "run this as someone who may create pods there"));
  } else if (!says(".gangway.dev\"")) {
    found.push_back({Severity::kError, "other-hook-unreachable", where, refusal,
                     "bring that webhook's server up; mpod.kb.io is Kueue"});
  } else if (says("x509") || says("tls:")) {
    found.push_back({Severity::kError, "certificate-refused", where, refusal,
                     "make the caBundle match the served certificate; Gangway's log says why it does not"});
  } else {
    found.push_back({Severity::kError, "hook-unreachable", where, refusal,
                     "check Gangway's pods, and that the API server may reach their port 8443"});
  }
}

void check_probe(const Probe& probe, Mode mode, Findings& found) {
  const std::string where = "namespace " + probe.ns;
  if (!probe.step.pod) return check_refusal(where, probe.step.refusal, found);
  if (mode == Mode::kOn && !has_gate(probe.step.pod, mark::kGate)) {
    found.push_back({Severity::kError, "not-gated", where, "a step's pod came back without Gangway's gate",
                     "check the hooks' namespaceSelector; Gangway's own namespace cannot opt in"});
  }
  if (mode == Mode::kObserve && !probe.step.pod["metadata"]["annotations"][mark::kObserved]) {
    found.push_back({Severity::kWarning, "not-observed", where, "a step's pod came back without Gangway's annotation",
                     "check Gangway's pods, and that the API server may reach their port 8443"});
  }
  if (!probe.plain.pod) return check_refusal(where, probe.plain.refusal, found);
  if (!has_gate(probe.plain.pod, kueue::kGate)) {
    found.push_back({Severity::kError, "pod-integration-off", where,
                     "a pod with a queue label came back without Kueue's gate",
                     "in Kueue's config, add \"pod\" to integrations.frameworks, and have managedJobsNamespaceSelector "
                     "match this namespace"});
  }
}

// Applying a namespace's first manifest again takes off a label that was added since.
Findings check_lost_labels(const Cache& cache) {
  std::set<std::string> namespaces;
  for (const RunKey& key : cache.run_keys()) {
    const Run* run = cache.find_run(key);
    if (run != nullptr && run->stamped && cache.site(run->ref.ns).ns.mode == Mode::kOff) namespaces.insert(run->ref.ns);
  }
  Findings found;
  for (const std::string& ns : namespaces) {
    if (cache.queues().local_names(ns).empty()) continue;
    found.push_back(
        {Severity::kWarning, "label-lost", "namespace " + ns,
         "it has queues and runs that Gangway has queued, and has lost the label gangway.dev/enabled",
         fmt::format("add {}: \"true\" to its manifest; if it is meant to leave, run `gangway release -n {} --wait`",
                     mark::kEnabled, ns)});
  }
  return found;
}

}  // namespace

Findings check_hooks(const Facts& facts) {
  for (const Objects* each : {&facts.mutating, &facts.validating}) {
    if (!each->failure.empty()) return {unknown("webhook configurations", each->failure)};
  }
  Findings found;
  const auto mutating = ours(facts.mutating);
  for (const auto& [kind, present] :
       {std::pair("Mutating", !mutating.empty()), {"Validating", !ours(facts.validating).empty()}}) {
    if (present) continue;
    found.push_back({Severity::kError, "hooks-missing", fmt::format("{}WebhookConfiguration", kind),
                     "none has Gangway's hooks", std::string(kReinstall)});
  }
  if (!facts.policy_bindings.failure.empty()) {
    found.push_back(unknown("Gangway's ValidatingAdmissionPolicy", facts.policy_bindings.failure));
  } else if (!mutating.empty() && facts.policy_bindings.items.empty()) {
    found.push_back({Severity::kError, "policy-missing", "ValidatingAdmissionPolicyBinding",
                     "none is Gangway's, so steps start outside the queue while Gangway is down",
                     std::string(kReinstall)});
  }
  if (mutating.size() > 1) {
    found.push_back({Severity::kError, "installed-twice", "MutatingWebhookConfiguration " + name_of(mutating[1]),
                     fmt::format("{} has Gangway's hooks too", name_of(mutating[0])),
                     "uninstall one of the two releases"});
  }
  for (const JsonView kueues : with_hook(facts.mutating, "mpod.kb.io")) {
    if (mutating.empty() || name_of(mutating[0]) < name_of(kueues)) continue;
    found.push_back(
        {Severity::kWarning, "hooks-out-of-order", "MutatingWebhookConfiguration " + name_of(mutating[0]),
         fmt::format("it is called after Kueue's {}, which so misses the pods that Gangway labels", name_of(kueues)),
         "rename one, so that Gangway's sorts first"});
  }
  return found;
}

Findings check_certificates(const Facts& facts) {
  auto configurations = ours(facts.mutating);
  std::ranges::copy(ours(facts.validating), std::back_inserter(configurations));
  if (configurations.empty())
    return {unknown("caBundle", "Gangway's hooks were not found", "see the check of the hooks")};
  Findings found;
  for (const JsonView configuration : configurations) {
    std::optional<Time> first = Time::max();
    for (const JsonView hook : configuration["webhooks"].items())
      first = std::min(first, last_expiry(base64_decode(hook["clientConfig"]["caBundle"].str()).value_or("")));
    const std::string where = "webhook configuration " + name_of(configuration);
    if (!first) {
      found.push_back(
          {Severity::kError, "ca-missing", where, "a hook has no certificate in its caBundle",
           "start Gangway, or cert-manager's injector, whichever publishes it; or set certificates.caBundle"});
    } else if (*first < facts.now + kExpiryNotice) {
      const bool expired = *first < facts.now;
      found.push_back({expired ? Severity::kError : Severity::kWarning, "ca-expiring", where,
                       fmt::format("its CA {} at {}", expired ? "expired" : "expires", format_time(*first)),
                       "renew it; if it is Gangway's own, Gangway's log says why that has not happened"});
    }
  }
  return found;
}

Findings check_server(const Facts& facts) {
  Findings found;
  if (!facts.cluster.config_fault.empty()) {
    found.push_back({Severity::kError, "bad-config", "Gangway's config", facts.cluster.config_fault,
                     "correct it; until then the last good one stays in force, and a new replica cannot start"});
  }
  const auto& all = facts.deployments.items;
  const auto deployment = std::ranges::find(
      all, "gangway", [](JsonView each) { return each["metadata"]["labels"]["app.kubernetes.io/name"].str(); });
  if (!facts.deployments.failure.empty()) {
    found.push_back(unknown("Gangway's Deployment", facts.deployments.failure));
  } else if (deployment == all.end()) {
    found.push_back(unknown("Gangway's Deployment", fmt::format("none has the label {}", kInstalled),
                            "nothing, if Gangway runs outside the cluster"));
  } else if (const auto ready = (*deployment)["status"]["readyReplicas"].integer().value_or(0); ready < 2) {
    const std::string where = "Deployment " + object_key(*deployment);
    found.push_back(
        ready == 0
            ? Finding{Severity::kError, "not-ready", where, "no replica is ready", "read its pods' events and logs"}
            : Finding{Severity::kWarning, "one-replica", where,
                      "one replica is ready, so steps cannot start while it restarts", "run two or more"});
  }
  return found;
}

Findings check_leader(const Facts& facts) {
  if (!facts.lease.failure.empty()) return {unknown("Gangway's Lease", facts.lease.failure)};
  if (facts.account.empty())
    return {unknown("Gangway's Lease", "its ServiceAccount was not found", "see the check of the permissions")};
  const JsonView spec = facts.lease.items.empty() ? JsonView() : facts.lease.items.front()["spec"];
  if (!spec["holderIdentity"].str().empty() && parse_time(spec["renewTime"].str()) > facts.now - kStaleLease) return {};
  return {{Severity::kError, "no-leader", "Lease " + facts.account,
           "no replica holds it, so nothing is swept or enqueued",
           "start Gangway; if it runs, its log says why it cannot take the Lease"}};
}

Findings check_permissions(const Facts& facts) {
  if (!facts.access_failure.empty()) return {unknown("Gangway's permissions", facts.access_failure)};
  if (facts.account.empty())
    return {unknown("Gangway's permissions", fmt::format("no ServiceAccount has the label {}", kInstalled),
                    std::string(kReinstall))};
  if (facts.denied.empty()) return {};
  return {{Severity::kError, "permission-missing", "ServiceAccount " + facts.account,
           fmt::format("it may not {}", fmt::join(facts.denied, ", ")), std::string(kReinstall)}};
}

Findings check_probes(const Facts& facts) {
  if (const auto why = facts.cluster.unreadable.find(Source::Role::kNamespace); why != facts.cluster.unreadable.end())
    return {unknown("namespaces", why->second)};
  Findings found = check_lost_labels(facts.cluster.cache);
  if (facts.probes.empty() && found.empty()) {
    const std::string& ns = facts.cluster.ns;
    return {
        {Severity::kWarning, "no-namespace", ns.empty() ? "namespaces" : "namespace " + ns,
         ns.empty() ? "none has opted in, so no pod could be tried" : "it has not opted in, so no pod could be tried",
         init_command_for(ns.empty() ? "NAME" : ns)}};
  }
  for (const Probe& probe : facts.probes) check_probe(probe, facts.cluster.cache.site(probe.ns).ns.mode, found);
  return found;
}

Findings check_orphans(const Facts& facts) {
  using Role = Source::Role;
  for (const Role role : {Role::kRun, Role::kPod, Role::kWorkload}) {
    if (const auto why = facts.cluster.unreadable.find(role); why != facts.cluster.unreadable.end())
      return {unknown("runs, pods and Workloads", why->second)};
  }
  std::map<std::string, std::vector<std::string>> left;
  const Cache& cache = facts.cluster.cache;
  for (const RunKey& key : cache.run_keys()) {
    const Snapshot snapshot = cache.snapshot(key);
    if (snapshot.run != nullptr && !snapshot.run->ended) continue;
    const std::string ns = key.substr(0, key.find('/'));
    for (const Pod* pod : snapshot.pods) {
      // An engine's helpers may start after the end, to collect artifacts.
      const bool held = pod->gated || pod->finalizer || pod->queue_finalizer;
      if (pod->managed && held && !pod->origin.helper && pod->created < facts.now - kYoung)
        left[ns].push_back("pod " + pod->name);
    }
    for (const Workload* workload : snapshot.workloads) {
      if (!workload->finished && tag_in(workload->name) && workload->created < facts.now - kYoung)
        left[ns].push_back("Workload " + workload->name);
    }
  }
  Findings found;
  for (const auto& [ns, names] : left) {
    found.push_back(
        {Severity::kWarning, "orphans", "namespace " + ns,
         fmt::format("{} still held for runs that have ended or are gone, such as {}",
                     counted(std::ssize(names), "object"), names.front()),
         fmt::format("start Gangway, which sweeps these; `gangway release -n {}` would also start all that waits there",
                     ns)});
  }
  return found;
}

}  // namespace gangway::cli
