#include "cli/init/init.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "cli/terminal.h"
#include "core/model/settings/settings.h"
#include "core/model/stored/names.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/read.h"

namespace gangway::cli {
namespace {

using Object = nlohmann::ordered_json;

// The name that the examples use. Under "default", Kueue would queue every pod of the namespace.
constexpr std::string_view kFirstQueue = "batch";
constexpr int kRunsAtOnce = 10;
constexpr std::string_view kRbac = "rbac.authorization.k8s.io";
constexpr std::string_view kExecutorRole = "gangway-argo-executor";

Object new_object(std::string_view api_version, std::string_view kind, std::string_view name,
                  const std::string& ns = "") {
  Object object{{"apiVersion", api_version}, {"kind", kind}, {"metadata", {{"name", name}}}};
  if (!ns.empty()) object["metadata"]["namespace"] = ns;
  return object;
}

Object kueue_object(std::string_view kind, std::string_view name, const std::string& ns = "") {
  return new_object(fmt::format("{}/{}", kueue::kGroup, kueue::kVersion), kind, name, ns);
}

std::vector<std::string> names_of(const std::vector<JsonView>& objects) {
  std::vector<std::string> names;
  names.reserve(objects.size());
  for (const JsonView object : objects) names.push_back(object["metadata"]["name"].text());
  return names;
}

// Down to a figure that a person would write.
Amount rounded_down(std::string_view resource, Amount amount) {
  const bool is_size = resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  const Amount unit = !is_size ? kOne : amount >= (kOne << 33) ? kOne << 30 : kOne << 20;
  return amount < unit ? amount : amount - amount % unit;
}

// The flavor has the nodes' taints, so that only a step that tolerates them is given their quota.
Object flavor_of(const Pool& pool, const std::string& name) {
  Object flavor = kueue_object("ResourceFlavor", name);
  if (!pool.labels.empty()) flavor["spec"]["nodeLabels"] = pool.labels;
  for (const Taint& taint : pool.taints) {
    Object& written = flavor["spec"]["nodeTaints"].emplace_back(Object{{"key", taint.key}, {"effect", taint.effect}});
    if (!taint.value.empty()) written["value"] = taint.value;
  }
  return flavor;
}

Object quota_of(const std::string& flavor, const Resources& amounts, const std::set<std::string>& covered) {
  Object quota{{"name", flavor}};
  for (const std::string& resource : covered)
    quota["resources"].push_back({{"name", resource}, {"nominalQuota", format_quantity(amount_of(amounts, resource))}});
  return quota;
}

std::string describe_pool(const Pool& pool, const std::string& flavor, const Resources& quota) {
  std::string note =
      fmt::format("Flavor {} is for {}, with room for {}.", flavor, counted(pool.nodes, "node"), describe(quota));
  std::vector<std::string> keys;
  keys.reserve(pool.taints.size());
  for (const Taint& taint : pool.taints) keys.push_back(taint.key);
  return keys.empty() ? note : fmt::format("{} Only steps that tolerate {} get it.", note, fmt::join(keys, " and "));
}

void add_cluster_queue(const std::vector<Pool>& pools, Starter& starter) {
  if (pools.empty()) {
    throw InputError(
        "no node can run a step, so there is nothing to size a queue from; add a node, or write a "
        "ClusterQueue for the nodes that an autoscaler will add, and run this again");
  }
  std::set<std::string> covered{"cpu", "memory"};
  for (const Pool& pool : pools) {
    for (const auto& entry : pool.room) covered.insert(entry.first);
  }
  Object compute{{"coveredResources", covered}};
  int tainted = 0;
  for (const Pool& pool : pools) {
    const std::string flavor = pool.taints.empty() ? fmt::format("{}-nodes", kFirstQueue)
                                                   : fmt::format("{}-tainted-{}", kFirstQueue, ++tainted);
    Resources quota = pool.room;
    for (auto& [resource, amount] : quota) amount = rounded_down(resource, amount);
    starter.objects.push_back(flavor_of(pool, flavor));
    starter.notes.push_back(describe_pool(pool, flavor, quota));
    compute["flavors"].push_back(quota_of(flavor, quota, covered));
  }

  const std::string slot(mark::kRunSlot);
  const std::string slot_flavor = fmt::format("{}-slots", kFirstQueue);
  starter.objects.push_back(kueue_object("ResourceFlavor", slot_flavor));
  Object slots{{"coveredResources", Object::array({slot})}};
  slots["flavors"].push_back(quota_of(slot_flavor, {{slot, kRunsAtOnce * kOne}}, {slot}));

  Object queue = kueue_object("ClusterQueue", kFirstQueue);
  queue["metadata"]["annotations"] = {{kOrderKey, order_name(Order::kFair)}, {kStarvationLimitKey, "30m"}};
  queue["spec"]["namespaceSelector"] = Object::object();
  queue["spec"]["preemption"]["withinClusterQueue"] = "LowerPriority";
  queue["spec"]["resourceGroups"] = Object::array({std::move(compute), std::move(slots)});
  starter.objects.push_back(std::move(queue));
}

using NamespaceLabels = std::map<std::string, std::string, std::less<>>;

bool meets(const NamespaceLabels& labels, JsonView requirement) {
  const auto label = labels.find(requirement["key"].str());
  const auto verb = requirement["operator"].str();
  if (verb == "Exists" || verb == "DoesNotExist") return (label != labels.end()) == (verb == "Exists");
  bool is_listed = false;
  for (const JsonView value : requirement["values"].items())
    is_listed |= label != labels.end() && label->second == value.str();
  return is_listed == (verb == "In");
}

// A ClusterQueue with no selector takes no namespace.
bool takes(JsonView cluster_queue, const NamespaceLabels& labels) {
  const JsonView selector = cluster_queue["spec"]["namespaceSelector"];
  bool matches = static_cast<bool>(selector);
  for (const auto& [key, value] : selector["matchLabels"].members())
    matches &= labels.contains(key) && labels.find(key)->second == value.str();
  for (const JsonView requirement : selector["matchExpressions"].items()) matches &= meets(labels, requirement);
  return matches;
}

// A second quota for the same nodes would promise them twice, so the namespace joins a queue that exists.
std::string existing_cluster_queue(const Survey& survey, Starter& starter) {
  NamespaceLabels labels{{"kubernetes.io/metadata.name", survey.ns}, {std::string(mark::kEnabled), "true"}};
  for (const auto& [key, value] : survey.namespace_object["metadata"]["labels"].members())
    labels.emplace(key, value.str());
  std::vector<JsonView> usable = survey.cluster_queues;
  std::erase_if(usable, [&](JsonView object) {
    const ClusterQueue queue = read_cluster_queue(object);
    return !takes(object, labels) || queue.stopped || !queue.most.contains("cpu");
  });
  const std::string have =
      fmt::format("The cluster has ClusterQueues already: {}.", fmt::join(names_of(survey.cluster_queues), ", "));
  if (usable.empty()) {
    throw InputError(
        fmt::format("{} None is open to namespace {} with quota for cpu. Widen a namespaceSelector, or add a "
                    "ClusterQueue, and run this again.",
                    have, survey.ns));
  }
  // One that was made for this namespace beats one that takes all.
  std::ranges::stable_sort(usable, {}, [](JsonView queue) {
    return std::pair(takes(queue, {}), !read_cluster_queue(queue).inactive.empty());
  });
  std::string chosen = usable.front()["metadata"]["name"].text();
  starter.notes.push_back(fmt::format("{} No quota is added, and the new LocalQueue leads to {}.", have, chosen));
  if (const std::string why = read_cluster_queue(usable.front()).inactive; !why.empty())
    starter.notes.push_back(
        fmt::format("ClusterQueue {} is not active, so steps will wait until that is mended: {}", chosen, why));
  return chosen;
}

// Among several, it chooses none: the label would beat whatever Gangway's config has chosen.
std::string existing_local_queue(const Survey& survey, Starter& starter) {
  const auto names = names_of(survey.local_queues);
  std::string usual = survey.namespace_object["metadata"]["labels"][key_name(Key::kQueue)].text();
  if (usual.empty() && names.size() == 1) usual = names.front();
  const std::string rest =
      usual.empty()
          ? fmt::format("To choose one for runs that name none, label the namespace with {}.", key_name(Key::kQueue))
          : fmt::format("Runs that name none go to {}.", usual);
  starter.notes.push_back(fmt::format("Namespace {} has LocalQueues already: {}. No queue is added. {}", survey.ns,
                                      fmt::join(names, ", "), rest));
  return usual;
}

// Returns the name of the namespace's usual LocalQueue, if it is to have one.
std::string add_queues(const Survey& survey, Starter& starter) {
  if (!survey.local_queues.empty()) return existing_local_queue(survey, starter);
  const bool is_first = survey.cluster_queues.empty();
  if (is_first) add_cluster_queue(survey.pools, starter);
  Object local = kueue_object("LocalQueue", kFirstQueue, survey.ns);
  local["spec"]["clusterQueue"] = is_first ? std::string(kFirstQueue) : existing_cluster_queue(survey, starter);
  starter.objects.push_back(std::move(local));
  return std::string(kFirstQueue);
}

// `kubectl apply` removes what the last apply had and this one lacks, so those marks are repeated, and no others.
Object opted_in_namespace(const Survey& survey, const std::string& queue, Starter& starter) {
  const JsonView metadata = survey.namespace_object["metadata"];
  JsonParser parser;
  const JsonView applied =
      parser.try_parse(metadata["annotations"]["kubectl.kubernetes.io/last-applied-configuration"].str())["metadata"];
  Object ns = new_object("v1", "Namespace", survey.ns);
  for (const char* marks : {"labels", "annotations"}) {
    for (const auto& each : applied[marks].members()) {
      if (const JsonView now = metadata[marks][each.key]) ns["metadata"][marks][std::string(each.key)] = now.str();
    }
  }
  ns["metadata"]["labels"][std::string(mark::kEnabled)] = "true";
  if (!queue.empty()) ns["metadata"]["labels"][std::string(key_name(Key::kQueue))] = queue;
  if (metadata["labels"][mark::kEnabled].str() == "observe")
    starter.notes.push_back(
        fmt::format("Namespace {} is only observed so far. Once this is applied, its steps are queued.", survey.ns));
  if (applied && !applied["labels"][mark::kEnabled])
    starter.notes.push_back(fmt::format(
        "Namespace {} comes from a manifest, and applying that again opts it out. Label it there with {}=true{}.",
        survey.ns, mark::kEnabled, queue.empty() ? "" : fmt::format(" and {}={}", key_name(Key::kQueue), queue)));
  return ns;
}

void add_executor_role(const std::string& ns, Starter& starter) {
  const std::string api_version = fmt::format("{}/v1", kRbac);
  Object role = new_object(api_version, "Role", kExecutorRole, ns);
  role["rules"].push_back({{"apiGroups", Object::array({"argoproj.io"})},
                           {"resources", Object::array({"workflowtaskresults"})},
                           {"verbs", Object::array({"create", "patch"})}});
  Object binding = new_object(api_version, "RoleBinding", kExecutorRole, ns);
  binding["roleRef"] = {{"apiGroup", kRbac}, {"kind", "Role"}, {"name", kExecutorRole}};
  binding["subjects"].push_back({{"kind", "ServiceAccount"}, {"name", "default"}, {"namespace", ns}});
  starter.objects.insert(starter.objects.end(), {std::move(role), std::move(binding)});
  starter.notes.push_back(
      fmt::format("Role {} lets the ServiceAccount default report a step's outputs, as Argo needs.", kExecutorRole));
}

}  // namespace

Starter starter_for(const Survey& survey) {
  Starter starter;
  const std::string queue = add_queues(survey, starter);
  if (survey.needs_executor_role) add_executor_role(survey.ns, starter);
  starter.objects.insert(starter.objects.begin(), opted_in_namespace(survey, queue, starter));
  return starter;
}

}  // namespace gangway::cli
