#include "cli/doctor/doctor.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/access.h"
#include "cli/doctor/doctor_configs.h"
#include "cli/json.h"
#include "cli/terminal.h"
#include "core/base/json_patch.h"
#include "core/objects/jobs.h"
#include "core/objects/kueue_keys.h"

namespace gangway::cli {
namespace {

using nlohmann::json;

std::set<Access> needed_access(const ClusterView& cluster, const std::string& own_namespace) {
  const std::string kueue_group(kueue::kGroup);
  std::set<Access> needed{{"patch", "", "pods"},
                          {"delete", "", "pods"},
                          {"patch", "", "pods", "status"},
                          {"create", kueue_group, "workloads"},
                          {"patch", kueue_group, "workloads"},
                          {"delete", kueue_group, "workloads"},
                          {"patch", kueue_group, "workloads", "status"},
                          {"create", "events.k8s.io", "events"},
                          {"create", "coordination.k8s.io", "leases", "", own_namespace},
                          {"get", "coordination.k8s.io", "leases", "", own_namespace},
                          {"list", "coordination.k8s.io", "leases", "", own_namespace},
                          {"delete", "coordination.k8s.io", "leases", "", own_namespace},
                          {"update", "coordination.k8s.io", "leases", "", own_namespace},
                          {"list", "apiextensions.k8s.io", "customresourcedefinitions"},
                          {"watch", "apiextensions.k8s.io", "customresourcedefinitions"}};
  for (const Source& source : sources()) {
    // An engine that is not installed needs none.
    if (source.engine != nullptr && std::ranges::count(cluster.served, &source) == 0) continue;
    for (const char* verb : {"list", "watch", "get", "patch"}) {
      needed.insert({verb, std::string(source.api.group), std::string(source.api.plural)});
      if (verb == std::string_view("watch") && source.role != Source::Role::kRun) break;
    }
  }
  return needed;
}

void gather_access(Session& session, Facts& facts) {
  const Objects accounts = session.list({"", "v1", "serviceaccounts"}, {.labels = std::string(kInstalled)});
  facts.access_failure = accounts.failure;
  if (accounts.items.empty()) return;
  const JsonView metadata = accounts.items.front()["metadata"];
  const std::string ns = metadata["namespace"].text();
  facts.account = object_key(accounts.items.front());
  const auto lease =
      session.send(kube::get(kube::Resource{"coordination.k8s.io", "v1", "leases"}.object(ns, metadata["name"].str())));
  if (lease.ok()) facts.lease.items.push_back(session.parse(lease));
  if (!lease.ok() && lease.status != kube::kNotFound) facts.lease.failure = lease.message();
  for (const Access& access : needed_access(facts.cluster, ns)) {
    const auto response = ask_if_allowed(session, ns, metadata["name"].str(), access);
    if (!response.ok()) {
      facts.access_failure = response.message();
      return;
    }
    if (session.parse(response)["status"]["allowed"].is_true()) continue;
    facts.denied.push_back(fmt::format("{} {}{}{}", access.verb,
                                       kube::Resource{access.group, "", access.resource}.name(),
                                       access.subresource.empty() ? "" : "/", access.subresource));
  }
}

// Small, and within the namespace's LimitRanges.
Resources probe_size(const LimitRange& limits) {
  Resources size{{"cpu", kOne / 10}, {"memory", kOne << 26}};
  for (const auto* bounds : {&limits.container, &limits.pod}) {
    for (auto& [name, amount] : size) {
      if (const Amount most = amount_of(bounds->max, name); most > 0) amount = std::min(amount, most);
    }
    raise(size, bounds->min);
  }
  return size;
}

// The pod passes the restricted Pod Security level, and a ResourceQuota that insists on requests and limits.
Trial try_pod(Session& session, const std::string& ns, std::string_view metadata, const Resources& size) {
  const auto pod =
      fmt::format(R"({{"apiVersion": "v1", "kind": "Pod", "metadata": {{"generateName": "gangway-doctor-", {}}},
    "spec": {{"restartPolicy": "Never", "containers": [{{"name": "main", "image": "none", "command": ["true"],
      "resources": {{"limits": {}}},
      "securityContext": {{"runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {{"drop": ["ALL"]}},
                           "seccompProfile": {{"type": "RuntimeDefault"}}}}}}]}}}})",
                  metadata, to_text(as_json(size)));
  const auto response =
      session.send(kube::post(kube::with_query(kube::Resource{"", "v1", "pods"}.collection(ns), "dryRun", "All"), pod));
  return {session.parse(response), response.ok() ? "" : response.message()};
}

void gather_probes(Session& session, Facts& facts) {
  // The hooks go by these marks alone, so this works whichever engines are installed. With Gangway's own label the pod
  // gets the hook that fails closed, and so the API server's error if Gangway cannot be reached.
  constexpr std::string_view kStep = R"("labels": {"workflows.argoproj.io/workflow": "gangway-doctor",
    "gangway.dev/managed": "true"},
    "annotations": {"workflows.argoproj.io/node-name": "gangway-doctor"}, "ownerReferences": [{"controller": true,
    "apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "name": "gangway-doctor", "uid": "gangway-doctor"}])";
  constexpr std::string_view kPlain = R"("labels": {"kueue.x-k8s.io/queue-name": "gangway-doctor"})";
  const Cache& cache = facts.cluster.cache;
  for (const auto& key : cache.keys(*find_source("v1", "Namespace"))) {
    const std::string name = key.substr(1);
    if (const Namespace& ns = *cache.find_namespace(name); ns.mode == Mode::kOff || ns.terminating) continue;
    const Resources size = probe_size(cache.site(name).limits);
    Probe probe{name, try_pod(session, name, kStep, size), try_pod(session, name, kPlain, size)};
    // The namespace's deletion may have begun since it was listed.
    if (probe.plain.refusal.ends_with("because it is being terminated")) continue;
    facts.probes.push_back(std::move(probe));
  }
  std::ranges::sort(facts.probes, {}, &Probe::ns);
  for (const Probe& probe : facts.probes) facts.namespaces.push_back(probe.ns);
}

void gather_kueue(Session& session, Facts& facts) {
  const JsonView deployment = find_program(facts.deployments, "kueue").deployment;
  for (const JsonView volume : deployment["spec"]["template"]["spec"]["volumes"].items()) {
    if (!volume["configMap"]) continue;
    const auto response = session.send(kube::get(kube::Resource{"", "v1", "configmaps"}.object(
        deployment["metadata"]["namespace"].str(), volume["configMap"]["name"].str())));
    if (response.ok()) facts.kueue_config.items.push_back(session.parse(response));
    if (!response.ok()) facts.kueue_config.failure = response.message();
  }
  const auto list = [&](const char* plural) { return session.list(kueue_resource(plural, false)); };
  facts.admission_checks = list("admissionchecks");
  facts.provisioning_configs = list("provisioningrequestconfigs");
  facts.cluster_queues = list("clusterqueues");
  facts.flavors = list("resourceflavors");
  std::vector<JobKind> kinds = facts.cluster.cache.config().jobs;
  kinds.insert(kinds.end(), built_in_jobs().begin(), built_in_jobs().end());
  for (const JobKind& kind : kinds) {
    if (session.discover(kind.group, kind.resource)) facts.served_jobs.push_back(kind);
  }
}

void gather_engines(Session& session, Facts& facts) {
  const kube::Resource config_maps{"", "v1", "configmaps"};
  const Program argo = find_program(facts.deployments, "workflow-controller");
  const std::string name = argo_config_name(argo);
  facts.argo_config = session.list(
      config_maps, {.ns = argo.deployment["metadata"]["namespace"].text(), .fields = "metadata.name=" + name});
  if (facts.argo_config.items.size() != 1 && facts.argo_config.failure.empty()) {
    facts.argo_config = {
        .failure = fmt::format("{} named {}", counted(std::ssize(facts.argo_config.items), "ConfigMap"), name)};
  }
  facts.tekton_config = session.list(config_maps, {.labels = "app.kubernetes.io/part-of=tekton-pipelines"});
  if (facts.tekton_config.items.empty() && facts.tekton_config.failure.empty())
    facts.tekton_config.failure = "no ConfigMap has the label app.kubernetes.io/part-of=tekton-pipelines";
}

Severity worst(const Findings& findings) { return std::ranges::max(findings, {}, &Finding::severity).severity; }

std::string as_text(const std::vector<Diagnosis>& diagnoses, const Style& style) {
  std::vector<Row> rows;
  std::string details;
  for (const auto& [check, all_well, findings] : diagnoses) {
    if (findings.empty()) {
      rows.push_back({{check}, {"ok", Tone::kGood}, {all_well}});
    } else {
      const Severity severity = worst(findings);
      const bool is_unknown =
          severity == Severity::kNote && std::ranges::count(findings, "unknown", &Finding::code) > 0;
      rows.push_back({{check},
                      {is_unknown ? "unknown" : std::string(severity_name(severity)), tone_of(severity)},
                      {counted(std::ssize(findings), "finding") + " below"}});
    }
    for (const Finding& finding : findings) details += "\n" + show_finding(finding, style);
  }
  return table(std::array<std::string_view, 3>{"CHECK", "RESULT", "DETAIL"}, rows, style) + details;
}

std::string diagnoses_as_json(const std::vector<Diagnosis>& diagnoses) {
  json checks = json::array();
  for (const Diagnosis& diagnosis : diagnoses) {
    json findings = json::array();
    for (const Finding& finding : diagnosis.findings) findings.push_back(as_json(finding));
    checks.push_back({{"check", diagnosis.check}, {"findings", std::move(findings)}});
  }
  return indented({{"checks", std::move(checks)}});
}

}  // namespace

Finding unknown(std::string what, std::string why, std::string fix) {
  return {Severity::kNote, "unknown", std::move(what), "could not be checked: " + std::move(why), std::move(fix)};
}

Findings unread(std::string what, std::initializer_list<const Objects*> lists, const Facts& facts) {
  for (const Objects* list : lists) {
    if (!list->failure.empty()) return {unknown(std::move(what), list->failure)};
  }
  for (const auto role : {Source::Role::kNamespace, Source::Role::kLocalQueue}) {
    if (const auto why = facts.cluster.unreadable.find(role); why != facts.cluster.unreadable.end())
      return {unknown(std::move(what), why->second)};
  }
  return {};
}

std::vector<Diagnosis> diagnose(const Facts& facts) {
  return {
      {"hooks", "registered, and called before Kueue's", check_hooks(facts)},
      {"certificates", "every hook has a CA that is good for two weeks or more", check_certificates(facts)},
      {"server", "two or more replicas are ready, with a valid config", check_server(facts)},
      {"leader", "a replica holds the Lease, and runs the loop", check_leader(facts)},
      {"permissions", "Gangway may do all that it needs to", check_permissions(facts)},
      {"dry run", "Gangway and Kueue both answer for a pod in " + counted(std::ssize(facts.probes), "namespace"),
       check_probes(facts)},
      {"controllers", "no Deployment of Kueue or of an engine lacks a ready replica", check_controllers(facts)},
      {"kueue", "its version and config suit Gangway", check_kueue(facts)},
      {"queues", "each namespace has queues that admit", check_queues(facts)},
      {"slots", "nothing in a queue or namespace stands in their way", check_slots(facts)},
      {"resource quotas", "none limits pods", check_resource_quotas(facts)},
      {"config", "it agrees with Kueue's and Argo's", check_config(facts)},
      {"argo", "a failed webhook call does not fail a step, or Argo is not installed", check_argo(facts)},
      {"tekton", "no affinity assistant can miss a flavor's nodes, or Tekton is not installed", check_tekton(facts)},
      {"orphans", "nothing is held for a run that has ended", check_orphans(facts)}};
}

int doctor_command(const Flags& flags) {
  Flags widened = flags;
  widened.all_namespaces = flags.ns.empty();
  Session session(widened);
  ClusterView cluster;
  view_cluster(session, widened, cluster);
  const std::string admission = "admissionregistration.k8s.io";
  Facts facts{.now = wall_clock(),
              .cluster = cluster,
              .mutating = session.list({admission, "v1", "mutatingwebhookconfigurations", false}),
              .validating = session.list({admission, "v1", "validatingwebhookconfigurations", false}),
              .policy_bindings = session.list({admission, "v1", "validatingadmissionpolicybindings", false},
                                              {.labels = std::string(kInstalled)}),
              .deployments = session.list({"apps", "v1", "deployments"}),
              .limit_ranges = session.list({"", "v1", "limitranges"}, {session.ns()}),
              .resource_quotas = session.list({"", "v1", "resourcequotas"}, {session.ns()})};
  gather_access(session, facts);
  gather_probes(session, facts);
  gather_kueue(session, facts);
  gather_engines(session, facts);
  const auto diagnoses = diagnose(facts);
  print(flags.format == Format::kJson ? diagnoses_as_json(diagnoses) : as_text(diagnoses, Style::of_stdout()));
  const auto failed = [](const Diagnosis& each) {
    return !each.findings.empty() && worst(each.findings) == Severity::kError;
  };
  return std::ranges::any_of(diagnoses, failed) ? 1 : 0;
}

}  // namespace gangway::cli
