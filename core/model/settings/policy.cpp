#include "core/model/settings/policy.h"

#include <fnmatch.h>

#include <algorithm>
#include <bitset>

#include "core/model/settings/table.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

bool like(const std::string& pattern, const std::string& text) {
  return pattern.empty() || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool matches_run(const Match& match, const Run& run) {
  return like(match.ns, run.ref.ns) && (match.from.empty() || std::ranges::any_of(run.origins, [&](const auto& name) {
                                          return like(match.from, name);
                                        }));
}

bool matches_step(const Match& match, const Run& run, const Node& node, const Pod* pod) {
  static const Template none;
  const Template& spec = node.spec ? *node.spec : none;
  const auto has_label = [&](const auto& label) {
    const Labels& own = pod != nullptr ? pod->traits->labels : spec.labels;
    return std::ranges::count(own, label) > 0 || std::ranges::count(run.labels, label) > 0;
  };
  const auto is_asked_for = [&](const auto& request) { return like(match.requests, request.first); };
  const bool exit = node.exit || (pod != nullptr && pod->origin.exit);
  return (match.template_name.empty() || (node.spec && like(match.template_name, spec.name))) &&
         match.exit.value_or(exit) == exit && std::ranges::all_of(match.labels, has_label) &&
         (match.requests.empty() ||
          std::ranges::any_of((pod != nullptr ? pod->traits->shape : spec.shape).requests, is_asked_for));
}

// Is offered settings from the nearest to the farthest, and keeps the first for each key.
class Resolver {
 public:
  Resolver(const Config& config, Policy& policy, bool inherited)
      : config_(config), policy_(policy), inherited_(inherited) {}

  void from_administrator(const Settings& settings) {
    for (const auto& setting : settings) take(setting);
  }

  void from_author(const Setting& setting) {
    const auto permission = permission_for(setting.key, setting.value ? std::string_view(*setting.value) : "");
    if (permission.empty() || config_.allow.contains(permission)) take(setting);
  }

  void from_author(const Settings& settings) {
    for (const auto& setting : settings) from_author(setting);
  }

  template <class Matches>
  void from_rules(bool enforced, const Matches& matches) {
    const auto counts = [&](const Setting& setting) { return is_inherited(setting.key) == inherited_; };
    for (const auto& rule : config_.rules) {
      if (rule.enforce == enforced && std::ranges::any_of(rule.set, counts) && matches(rule.match))
        from_administrator(rule.set);
    }
  }

  [[nodiscard]] bool has_taken(Key key) const { return taken_[static_cast<std::size_t>(key)]; }

 private:
  void take(const Setting& setting) {
    const auto bit = static_cast<std::size_t>(setting.key);
    if (is_inherited(setting.key) != inherited_ || taken_[bit]) return;
    taken_.set(bit);
    if (!setting.value) {
      policy_.undecided = true;
      return;
    }
    try {
      apply(setting.key, *setting.value, policy_);
    } catch (const InputError& error) {
      policy_.problem = {Problem::Kind::kBadValue, setting.key, error.what()};
    }
  }

  const Config& config_;
  Policy& policy_;
  bool inherited_;
  std::bitset<kKeyCount> taken_;
};

// The template is the authority, since engines let run-wide metadata overwrite it on the pod. The pod only supplies
// what the template leaves to variables.
void from_step(Resolver& resolver, const Template& spec, const Pod& pod, const Run& run) {
  for (const auto& setting : spec.settings) {
    if (const Setting* known = setting.value ? &setting : pod.traits->settings.find(setting.key))
      resolver.from_author(*known);
  }
  if (!spec.open_keys) return;
  for (const auto& setting : pod.traits->settings) {
    const Setting* run_wide = run.settings.find(setting.key);
    if (run_wide == nullptr || *run_wide != setting) resolver.from_author(setting);
  }
}

// The author has said that the step may fail, or that the item of the gang's loop around it may.
bool may_fail(const Run& run, NodeId step, Gang gang) {
  const NodeId loop = gang == Gang::kFanOut ? run.enclosing(step, Node::Kind::kLoop) : kNoNode;
  for (NodeId id = step; loop != kNoNode && id != loop; id = run[id].parent) {
    if (run[id].tolerated) return true;
  }
  return run[step].tolerated;
}

bool has_members_that_queue_singly(const Run& run, NodeId step, const Policy& policy) {
  if (!policy.gang_min || policy.skip_rest) return false;
  const NodeId loop = policy.gang == Gang::kFanOut ? run.enclosing(step, Node::Kind::kLoop) : kNoNode;
  if (policy.gang_size) return policy.gang_size > policy.gang_min;
  return loop == kNoNode || run[loop].open || std::ssize(run[loop].children) > *policy.gang_min;
}

// A gang's members are of no use alone, unless its author has said otherwise.
void fill_in_gang_defaults(const Resolver& resolver, const Run& run, NodeId step, Policy& policy) {
  if (policy.gang == Gang::kNone) return;
  if (!resolver.has_taken(Key::kStartTimeout)) policy.start_timeout = kDefaultStartTimeout;
  if (!resolver.has_taken(Key::kOnMemberFailure))
    policy.stop_on_member_failure =
        !may_fail(run, step, policy.gang) && !has_members_that_queue_singly(run, step, policy);
}

// A run or graph may set it for its gangs, and have other steps too.
void settle_rendezvous(const Config& config, Policy& policy) {
  if (policy.gang == Gang::kNone || policy.skip) policy.rendezvous = Rendezvous::kNone;
  if (policy.rendezvous == Rendezvous::kNone || config.rendezvous) return;
  policy.problem = {Problem::Kind::kTurnedOff, Key::kRendezvous,
                    "a rendezvous needs a Service, which Gangway may not make in this cluster",
                    "remove gangway.dev/rendezvous, or ask an administrator to set `rendezvous: true`"};
}

}  // namespace

Namespace read_namespace(JsonView object) {
  const auto enabled = object["metadata"]["labels"][mark::kEnabled].text();
  Mode mode = Mode::kOff;
  if (enabled == "true") mode = Mode::kOn;
  if (enabled == "observe") mode = Mode::kObserve;
  return {mode, read_settings(object["metadata"]), static_cast<bool>(object["metadata"]["deletionTimestamp"]),
          static_cast<bool>(object["metadata"]["labels"][mark::kLeaving])};
}

Policy step_policy(const Run& run, NodeId node, const Pod* pod, const Site& site) {
  Policy policy;
  if (!run.too_large.empty())
    policy.problem = {Problem::Kind::kTooLarge, Key::kGang, run.too_large, "split it into smaller runs"};
  Resolver resolver(site.config, policy, true);
  const auto matches = [&](const Match& match) {
    return matches_run(match, run) && matches_step(match, run, run[node], pod);
  };
  resolver.from_rules(true, matches);
  for (NodeId id = node; id != kNoNode; id = run[id].parent) {
    if (!run[id].spec) continue;
    if (id == node && pod != nullptr) {
      from_step(resolver, *run[id].spec, *pod, run);
    } else {
      resolver.from_author(run[id].spec->settings);
    }
  }
  if (pod != nullptr) {
    for (const auto& setting : run.settings) {
      if (setting.value) resolver.from_author(setting);
    }
    // The pod supplies what the run leaves to variables, and what comes from the engine's own defaults.
    resolver.from_author(pod->traits->settings);
  } else {
    resolver.from_author(run.settings);
  }
  resolver.from_rules(false, matches);
  resolver.from_administrator(site.ns.settings);
  resolver.from_administrator(site.config.defaults);
  fill_in_gang_defaults(resolver, run, node, policy);
  settle_rendezvous(site.config, policy);
  // Kueue would give that class only to the pods that are enqueued as they are created.
  if (policy.priority_class.empty() && site.queues.workload_priorities.contains(kDefaultPriorityClass))
    policy.priority_class = kDefaultPriorityClass;
  return policy;
}

bool is_enforced(Key key, const Run& run, NodeId node, const Pod* pod, const Site& site) {
  return std::ranges::any_of(site.config.rules, [&](const Rule& rule) {
    return rule.enforce && rule.set.find(key) != nullptr && matches_run(rule.match, run) &&
           matches_step(rule.match, run, run[node], pod);
  });
}

Policy scope_policy(const Run& run, NodeId node, const Site& site) {
  Policy policy = step_policy(run, node, nullptr, site);
  // Once the engine has recorded the node, what is still open is for its pods to settle.
  policy.undecided &= node != kRoot && !run.status_offloaded && run[node].progress == Progress::kNotStarted;
  Resolver resolver(site.config, policy, false);
  const auto matches = [&](const Match& match) {
    const auto by_step = [&](NodeId step) { return matches_step(match, run, run[step], nullptr); };
    return matches_run(match, run) &&
           (run.distinct_steps().empty() ? by_step(kRoot) : std::ranges::any_of(run.distinct_steps(), by_step));
  };
  if (node != kRoot) {
    if (run[node].spec) resolver.from_author(run[node].spec->settings);
    return policy;
  }
  resolver.from_rules(true, matches);
  resolver.from_author(run.settings);
  resolver.from_rules(false, matches);
  resolver.from_administrator(site.ns.settings);
  resolver.from_administrator(site.config.defaults);
  return policy;
}

}  // namespace gangway
