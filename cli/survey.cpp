#include "cli/survey.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <set>

#include "backends/jobs.h"
#include "backends/kueue_keys.h"
#include "backends/placement.h"
#include "backends/read.h"
#include "cli/manifests.h"
#include "engines/engines.h"
#include "model/names.h"

namespace gangway::cli {
namespace {

using Role = Source::Role;

// Where the objects of one resource go.
struct Store {
  std::function<void(JsonView)> put;
  std::function<void(const std::string& key)> erase;
};

class Mirror final : public kube::Sink {
 public:
  Mirror(Store store, std::set<std::string> keys, std::string& fault)
      : store_(std::move(store)), keys_(std::move(keys)), fault_(fault) {}

  void begin_list() override { unlisted_ = keys_; }
  void listed(JsonView object) override { changed(object); }
  void end_list() override {
    for (const auto& key : std::exchange(unlisted_, {})) remove(key);
  }
  void changed(JsonView object) override {
    unlisted_.erase(*keys_.insert(object_key(object)).first);
    store_.put(object);
  }
  void deleted(JsonView object) override { remove(object_key(object)); }
  void failed(std::string_view problem) override { fault_ = problem; }

 private:
  void remove(const std::string& key) {
    keys_.erase(key);
    store_.erase(key);
  }

  Store store_;
  std::set<std::string> keys_;
  std::set<std::string> unlisted_;
  std::string& fault_;
};

Objects mirror(Session& session, const kube::Resource& resource, const kube::Selection& selection, Store store,
               bool watch, std::string& fault) {
  Objects objects = session.list(resource, selection);
  std::set<std::string> keys;
  for (const JsonView object : objects.items) {
    store.put(object);
    keys.insert(object_key(object));
  }
  if (watch && objects.served && objects.failure.empty())
    session.watch(resource, selection, std::make_unique<Mirror>(std::move(store), std::move(keys), fault));
  return objects;
}

void find_config(Session& session, const Flags& flags, Survey& survey) {
  survey.knows_config = !flags.config.empty();
  if (survey.knows_config) return survey.inventory.configure(read_config_file(flags.config));
  const Objects maps = session.list({"", "v1", "configmaps"}, {.labels = std::string(kInstalled)});
  for (const JsonView map : maps.items) {
    if (!map["data"]["config.yaml"]) continue;
    try {
      survey.inventory.configure(parse_config(map["data"]["config.yaml"].str(), "ConfigMap " + object_key(map)));
      survey.knows_config = true;
    } catch (const InputError& error) {
      survey.config_fault = error.what();
    }
  }
}

void find_schedulers(Session& session, Inventory& inventory) {
  std::map<Placement, std::string> schedulers;
  for (const GroupApi& api : group_apis()) {
    const kube::Resource resource{std::string(api.group), std::string(api.version), std::string(api.plural)};
    for (const JsonView each : session.parse(session.send(kube::get(resource.api_path())))["resources"].items()) {
      if (each["name"].str() == api.plural) schedulers.emplace(api.placement, api.version);
    }
  }
  inventory.set_schedulers(std::move(schedulers));
}

ChildJob read_job(const std::string& kind, JsonView job) {
  const JsonView metadata = job["metadata"];
  const bool suspended = job["spec"]["suspend"].is_true() || job["spec"]["runPolicy"]["suspend"].is_true();
  ChildJob result{kind,
                  metadata["name"].text(),
                  metadata["labels"][mark::kRun].text(),
                  metadata["labels"][key_name(Key::kQueue)].text(),
                  suspended ? "Waiting" : "Running",
                  parse_time(metadata["creationTimestamp"].str()).value_or(Time())};
  // Ray has a word of its own in place of conditions.
  std::vector<std::string_view> words{job["status"]["jobDeploymentStatus"].str()};
  for (const JsonView condition : job["status"]["conditions"].items()) {
    if (condition["status"].str() == "True") words.push_back(condition["type"].str());
  }
  for (const auto word : words) {
    if (word == "Complete" || word == "Completed" || word == "Succeeded") result.state = "Succeeded";
    if (word == "Failed") result.state = "Failed";
  }
  return result;
}

}  // namespace

kube::Resource resource_of(const ApiKind& api) {
  return {std::string(api.group), std::string(api.version), std::string(api.plural), api.namespaced};
}

bool is_named(const RunRef& run, std::string_view wanted) {
  const auto slash = wanted.find('/');
  if (slash == std::string_view::npos) return run.name == wanted;
  const std::string kind(wanted.substr(0, std::min(slash, wanted.find('.'))));
  return run.name == wanted.substr(slash + 1) &&
         (strcasecmp(kind.c_str(), run.kind.c_str()) == 0 || strcasecmp(kind.c_str(), (run.kind + "s").c_str()) == 0);
}

bool Survey::knows_queues() const {
  return std::ranges::none_of(
      std::array{Role::kLocalQueue, Role::kClusterQueue, Role::kCohort, Role::kWorkloadPriority, Role::kWorkload},
      [&](Role role) { return unreadable.contains(role); });
}

RunKey Survey::find(std::string_view wanted) const {
  std::vector<RunKey> keys;
  std::vector<std::string> names;
  for (const RunKey& key : inventory.run_keys()) {
    const Run* run = inventory.find_run(key);
    if (run == nullptr || !is_named(run->ref, wanted)) continue;
    keys.push_back(key);
    names.push_back(fmt::format("{}/{} in {}", run->ref.kind, run->ref.name, run->ref.ns));
  }
  if (keys.empty()) {
    const auto why = unreadable.find(Role::kRun);
    throw InputError(fmt::format("run \"{}\" not found{}", wanted, why == unreadable.end() ? "" : "; " + why->second));
  }
  if (keys.size() > 1) throw InputError(fmt::format("\"{}\" may be {}; say which", wanted, fmt::join(names, " or ")));
  return keys.front();
}

void take_survey(Session& session, const Flags& flags, Survey& survey) {
  Inventory& inventory = survey.inventory;
  find_config(session, flags, survey);
  find_schedulers(session, inventory);
  inventory.set_most_pod_sets(
      read_most_pod_sets(session.parse(session.send(kube::get(std::string(kueue::kSchemasPath))))));
  for (const Source& source : sources()) {
    const kube::Resource resource = resource_of(source.api);
    if (source.role == Role::kNamespace && !session.ns().empty()) {
      // A team may be allowed to get its own namespace, but never to list it.
      const auto response = session.send(kube::get(resource.object("", session.ns())));
      if (response.status == kube::kNotFound) throw InputError(response.message());
      if (response.ok()) inventory.apply(source, session.parse(response));
      if (!response.ok()) survey.unreadable.emplace(source.role, response.message());
      continue;
    }
    Store store{[&](JsonView object) { inventory.apply(source, object); },
                [&](const std::string& key) { inventory.forget(source, key); }};
    const Objects objects = mirror(session, resource, {session.ns(), std::string(source.selector)}, std::move(store),
                                   flags.watch, survey.watch_fault);
    if (!objects.failure.empty()) survey.unreadable.emplace(source.role, objects.failure);
    if (objects.served && objects.failure.empty()) survey.served.push_back(&source);
  }
  for (const RunKey& key : inventory.run_keys()) inventory.refresh(key);
}

void survey_jobs(Session& session, const Flags& flags, Survey& survey) {
  std::vector<JobKind> kinds = survey.inventory.config().jobs;
  kinds.insert(kinds.end(), built_in_jobs().begin(), built_in_jobs().end());
  for (const JobKind& kind : kinds) {
    const auto resource = session.discover(kind.group, kind.resource);
    if (!resource) continue;
    const std::string prefix = resource->name() + "/";
    Store store{
        [&survey, prefix, kind](JsonView job) { survey.jobs[prefix + object_key(job)] = read_job(kind.kind, job); },
        [&survey, prefix](const std::string& key) { survey.jobs.erase(prefix + key); }};
    mirror(session, *resource, {session.ns(), std::string(mark::kRun)}, std::move(store), flags.watch,
           survey.watch_fault);
  }
}

void require_runs(const Survey& survey) {
  for (const Role role : {Role::kRun, Role::kPod}) {
    // Someone who uses one engine need not be allowed to read another's runs.
    const auto why = survey.unreadable.find(role);
    if (why != survey.unreadable.end() && std::ranges::count(survey.served, role, &Source::role) == 0)
      throw InputError(why->second);
  }
}

}  // namespace gangway::cli
