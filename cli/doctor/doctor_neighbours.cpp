// The doctor's checks of Kueue, its queues, and Argo.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <regex.h>

#include <algorithm>
#include <set>

#include "cli/doctor/doctor.h"
#include "cli/doctor/doctor_configs.h"
#include "core/base/text.h"
#include "core/objects/kueue_keys.h"
#include "core/waits/wording.h"

namespace gangway::cli {
namespace {

using Role = Source::Role;
using Version = std::pair<std::int64_t, std::int64_t>;

constexpr Version kOldestKueue{0, 17};
// Gangway stops the clock after ten seconds, and a change of leader takes fifteen more.
constexpr Duration kShortestSafeTimeout = std::chrono::minutes(1);

std::optional<Version> parse_version(std::string_view tag) {
  if (tag.starts_with('v')) tag.remove_prefix(1);
  const auto dot = tag.find('.');
  const auto major = parse_integer(tag.substr(0, dot));
  const auto minor = parse_integer(tag.substr(dot + 1, tag.find('.', dot + 1) - dot - 1));
  if (dot == std::string_view::npos || !major || !minor) return std::nullopt;
  return Version(*major, *minor);
}

bool has_feature(const Program& kueue, JsonView config, std::string_view gate) {
  for (const JsonView argument : kueue.container["args"].items()) {
    if (argument.str().find(fmt::format("{}=true", gate)) != std::string_view::npos) return true;
    if (argument.str().find(fmt::format("{}=false", gate)) != std::string_view::npos) return false;
  }
  return config["featureGates"][gate].is_true();
}

// Gangway stops the clock of waitForPodsReady for work that has started, but cannot make Kueue count that as Ready.
void check_wait_for_pods_ready(JsonView config, const Program& kueue, Findings& found) {
  const JsonView wait = config["waitForPodsReady"];
  // The older API has a switch, which is off unless set, and blocks admission unless told not to.
  const bool older_api = config["apiVersion"].str().ends_with("v1beta1");
  const bool configured = older_api ? wait["enable"].is_true() : static_cast<bool>(wait);
  if (!configured || has_feature(kueue, config, "DisableWaitForPodsReady")) return;

  for (const std::string_view field : {"timeout", "recoveryTimeout"}) {
    const Duration timeout = parse_duration(wait[field].str()).value_or(Duration(0));
    if (timeout == Duration(0) || timeout >= kShortestSafeTimeout) continue;
    found.push_back({Severity::kWarning, "pods-ready-timeout", "Kueue's config",
                     fmt::format("waitForPodsReady.{} can run out before Gangway has stopped its clock, and Kueue then "
                                 "evicts a healthy gang or Tekton task",
                                 field),
                     "set it to 1m or more"});
  }
  if (wait["blockAdmission"] ? wait["blockAdmission"].is_true() : older_api) {
    found.push_back({Severity::kError, "block-admission", "Kueue's config",
                     "with waitForPodsReady.blockAdmission, one finished member keeps every team's Workloads waiting "
                     "until its gang ends",
                     "set it to false"});
  }
}

void check_configuration(JsonView config, const Facts& facts, Findings& found) {
  if (config["manageJobsWithoutQueueName"].is_true() && !config["managedJobsNamespaceSelector"]) {
    found.push_back({Severity::kError, "kueue-takes-all", "Kueue's config",
                     "with manageJobsWithoutQueueName, Kueue gates the next pods of Gangway and of the engines too",
                     "set managedJobsNamespaceSelector to match only the teams' namespaces"});
  }
  std::set<std::string_view> frameworks;
  for (const JsonView name : config["integrations"]["frameworks"].items()) frameworks.insert(name.str());
  // Other frameworks also switch on Kueue's hook for pods, so the dry run does not show this.
  if (!frameworks.contains("pod")) {
    found.push_back({Severity::kError, "pod-framework-off", "Kueue's config",
                     "Kueue makes no Workload for a step, so every step waits for ever",
                     "add \"pod\" to integrations.frameworks"});
  }
  for (const JobKind& kind : facts.served_jobs) {
    if (kind.framework.empty() || frameworks.contains(kind.framework)) continue;
    found.push_back({Severity::kWarning, "job-not-queued", "Kueue's config",
                     fmt::format("a {} that a step creates starts without queueing", kind.kind),
                     fmt::format("add \"{}\" to integrations.frameworks", kind.framework)});
  }
}

void check_namespace(const std::string& ns, const Cache& cache, Findings& found) {
  const Queues& queues = cache.queues();
  const std::string where = "namespace " + ns;
  const auto names = queues.local_names(ns);
  Settings settings = cache.site(ns).ns.settings;
  settings.inherit(cache.config().defaults);
  const Setting* named = settings.find(Key::kQueue);
  const std::string usual = named != nullptr ? named->value.value_or("") : Policy().queue;
  const bool by_rule =
      std::ranges::any_of(cache.config().rules, [](const Rule& rule) { return rule.set.find(Key::kQueue) != nullptr; });
  if (names.empty()) {
    found.push_back({Severity::kError, "no-queue", where, "it has no LocalQueue, so its steps wait for ever",
                     init_command_for(ns)});
  } else if ((named != nullptr || !by_rule) && queues.find_local(ns, usual) == nullptr) {
    found.push_back({Severity::kWarning, "queue-missing", where,
                     fmt::format("its usual queue, {}, does not exist, so a run that names no other {}", usual,
                                 named != nullptr ? "waits" : "is refused"),
                     fmt::format("set the namespace's label {} to one that exists: {}", key_name(Key::kQueue),
                                 fmt::join(names, ", "))});
  }
  for (const std::string& name : names) {
    if (const auto fault = queues.fault(ns, name))
      found.push_back(
          {Severity::kWarning, "queue-stopped", where, describe(*fault), "mend the ClusterQueue, or clear stopPolicy"});
    if (name == "default") {
      found.push_back({Severity::kWarning, "queue-named-default", where,
                       "with a LocalQueue named default, Kueue queues every pod here, whether a step or not",
                       "rename it, and label the namespace with kueue.x-k8s.io/queue-name"});
    }
  }
}

void check_multikueue(const Facts& facts, Findings& found) {
  const auto used = cluster_queues_in_use(facts);
  for (const auto& [name, queue] : facts.cluster.cache.queues().cluster) {
    if (!used.contains(name) || queue.admission_checks.empty()) continue;
    if (!facts.admission_checks.failure.empty()) {
      found.push_back(unknown("the admission checks of ClusterQueue " + name, facts.admission_checks.failure));
    } else if (facts.cluster.cache.queues().sends_elsewhere(queue)) {
      found.push_back({Severity::kWarning, "multikueue", "ClusterQueue " + name,
                       "it sends Workloads to other clusters with MultiKueue, so no step, slot or reservation in it "
                       "ever starts",
                       "queue runs elsewhere, and name this queue only on the jobs that their steps create"});
    }
  }
}

void check_lines(const Facts& facts, Findings& found) {
  for (const auto& [name, queue] : facts.cluster.cache.queues().cluster) {
    for (const std::string& fault : queue.line.faults)
      found.push_back(
          {Severity::kError, "bad-line", "ClusterQueue " + name, fault, "correct or remove the annotation"});
  }
}

void check_strict_fifo(const Facts& facts, Findings& found) {
  const Cache& cache = facts.cluster.cache;
  const Names slots = slot_resources(facts);
  const auto used = cluster_queues_in_use(facts);
  for (const auto& [name, queue] : cache.queues().cluster) {
    const auto slot =
        std::ranges::find_if(slots, [&, &most = queue.most](const auto& each) { return most.contains(each); });
    if (!used.contains(name) || !queue.strict_fifo || slot == slots.end() || !queue.most.contains("cpu")) continue;
    found.push_back(
        {Severity::kError, "slots-in-strict-fifo", "ClusterQueue " + name,
         fmt::format("it is StrictFIFO and has both {} and cpu, so a waiting slot blocks the runs that hold one",
                     *slot),
         "move the slots to a ClusterQueue of their own, or use BestEffortFIFO"});
  }
}

// nullopt if POSIX does not read the pattern as Go would.
std::optional<bool> matches(std::string pattern, const char* text) {
  const bool any_case = pattern.starts_with("(?i)");
  if (any_case) pattern.erase(0, 4);
  regex_t compiled;
  if (pattern.find("(?") != std::string::npos ||
      regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB | (any_case ? REG_ICASE : 0)) != 0)
    return std::nullopt;
  const bool found = regexec(&compiled, text, 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

}  // namespace

bool serves(const ClusterView& cluster, std::string_view kind) {
  return std::ranges::count(cluster.served, kind, [](const Source* source) { return source->api.kind; }) > 0;
}

Names cluster_queues_in_use(const Facts& facts) {
  Names used;
  for (const auto& [key, queue] : facts.cluster.cache.queues().local) {
    if (std::ranges::count(facts.namespaces, key.substr(0, key.find('/'))) > 0) used.insert(queue.cluster_queue);
  }
  return used;
}

std::vector<JsonView> in_checked_namespaces(const Objects& objects, const Facts& facts) {
  std::vector<JsonView> found = objects.items;
  std::erase_if(found, [&](JsonView object) {
    return std::ranges::count(facts.namespaces, object["metadata"]["namespace"].str()) == 0;
  });
  return found;
}

Program find_program(const Objects& deployments, std::string_view image_name) {
  for (const JsonView deployment : deployments.items) {
    for (const JsonView container : deployment["spec"]["template"]["spec"]["containers"].items()) {
      auto image = container["image"].str();
      image = image.substr(0, image.find('@'));
      image.remove_prefix(image.rfind('/') + 1);
      const auto name = image.substr(0, image.find(':'));
      if (name == image_name) return {deployment, container, image.substr(std::min(image.size(), name.size() + 1))};
    }
  }
  return {};
}

Findings check_controllers(const Facts& facts) {
  if (!facts.deployments.failure.empty())
    return {unknown("the controllers of Kueue and the engines", facts.deployments.failure)};
  Findings found;
  const auto check = [&](JsonView deployment, std::string_view effect) {
    if (!deployment || deployment["status"]["readyReplicas"].integer() > 0) return;
    found.push_back({Severity::kError, "controller-down", "Deployment " + object_key(deployment),
                     fmt::format("no replica is ready, so {}", effect), "read its pods' events and logs"});
  };
  check(find_program(facts.deployments, "kueue").deployment, "nothing is admitted");
  check(find_program(facts.deployments, "workflow-controller").deployment, "no workflow starts a step");
  // Tekton's image is named after a hash.
  for (const JsonView deployment : facts.deployments.items) {
    if (deployment["metadata"]["name"].str() == "tekton-pipelines-controller")
      check(deployment, "no pipeline starts a task");
  }
  return found;
}

Findings check_kueue(const Facts& facts) {
  if (!serves(facts.cluster, "Workload") && !facts.cluster.unreadable.contains(Role::kWorkload)) {
    return {{Severity::kError, "kueue-missing", "Kueue",
             fmt::format("the cluster does not serve {}/{}", kueue::kGroup, kueue::kVersion),
             "install Kueue 0.17 or later"}};
  }
  if (!facts.deployments.failure.empty()) return {unknown("Kueue's version and config", facts.deployments.failure)};
  const Program kueue = find_program(facts.deployments, "kueue");
  constexpr std::string_view kByHand = "see that it is 0.17 or later, with the pod framework on and blockAdmission off";
  if (!kueue.deployment)
    return {unknown("Kueue's version and config", "no Deployment runs an image named kueue", std::string(kByHand))};
  Findings found;
  const auto version = parse_version(kueue.tag);
  if (!version) {
    found.push_back(unknown("Kueue's version", "its image's tag is not a version", "see that it is 0.17 or later"));
  } else if (version < kOldestKueue) {
    found.push_back({Severity::kError, "kueue-too-old", "Deployment " + object_key(kueue.deployment),
                     fmt::format("Kueue is {}", kueue.tag), "upgrade it to 0.17 or later"});
  }
  JsonParser parser;
  if (const JsonView config = kueue_configuration(facts, parser)) {
    check_wait_for_pods_ready(config, kueue, found);
    check_configuration(config, facts, found);
  } else {
    const auto& failure = facts.kueue_config.failure;
    found.push_back(unknown("Kueue's config", failure.empty() ? "its Deployment mounts no Configuration" : failure,
                            std::string(kByHand)));
  }
  return found;
}

Findings check_queues(const Facts& facts) {
  for (const Role role : {Role::kNamespace, Role::kLocalQueue, Role::kClusterQueue}) {
    if (const auto why = facts.cluster.unreadable.find(role); why != facts.cluster.unreadable.end())
      return {unknown("queues", why->second)};
  }
  Findings found;
  for (const auto& ns : facts.namespaces) check_namespace(ns, facts.cluster.cache, found);
  check_lines(facts, found);
  check_strict_fifo(facts, found);
  check_multikueue(facts, found);
  return found;
}

Findings check_argo(const Facts& facts) {
  constexpr std::string_view kVariable = "TRANSIENT_ERROR_PATTERN";
  constexpr const char* kCutCall =
      R"(Internal error occurred: failed calling webhook "mpod.kb.io": failed to call webhook: EOF)";
  const std::string fix = fmt::format("give Argo's controller {}='failed calling webhook'", kVariable);
  if (!serves(facts.cluster, "Workflow") && !facts.cluster.unreadable.contains(Role::kRun)) return {};
  const std::string what = fmt::format("Argo's {}", kVariable);
  if (!facts.deployments.failure.empty()) return {unknown(what, facts.deployments.failure)};
  const Program argo = find_program(facts.deployments, "workflow-controller");
  if (!argo.deployment) return {unknown(what, "no Deployment runs an image named workflow-controller", fix)};
  std::optional<bool> retried = argo.container["envFrom"] ? std::nullopt : std::optional(false);
  for (const JsonView variable : argo.container["env"].items()) {
    if (variable["name"].str() != kVariable) continue;
    const auto pattern = variable["value"].text();
    retried = variable["valueFrom"] ? std::nullopt : pattern.empty() ? false : matches(pattern, kCutCall);
  }
  if (!retried) return {unknown(what, "it comes from another object, or uses syntax that only Go reads", fix)};
  if (*retried) return {};
  return {{Severity::kNote, "transient-errors", "Deployment " + object_key(argo.deployment),
           "a step fails if a call to Kueue's webhook is cut short; Gangway's own never fails one", fix}};
}

}  // namespace gangway::cli
