#include "core/engines/argo/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/claims/assign.h"
#include "core/engines/argo/calls.h"
#include "core/engines/argo/variables.h"

namespace gangway::argo {
namespace {

// Whether `text` has a {{= ... }} that is more than one name.
bool is_computed(std::string_view text) {
  const auto open = text.find("{{=");
  if (open == std::string_view::npos) return false;
  return !std::ranges::all_of(trim(text.substr(open + 3, text.find("}}", open) - open - 3)),
                              [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-'; });
}

class Adviser {
 public:
  Adviser(JsonView object, const Run& run, const Site& site)
      : object_(object),
        run_(run),
        site_(site),
        spec_pointer_(object["spec"]["workflowSpec"] ? "/spec/workflowSpec" : "/spec") {}

  std::vector<Finding> advise() {
    bool queued = false;
    std::set<std::pair<const Template*, const Template*>> seen;
    for (NodeId id = kRoot; id < run_.size(); ++id) {
      if (run_[id].kind != Node::Kind::kStep) continue;
      // A loop's items are alike, but two open loops over one template are not.
      const bool fresh = seen.emplace(run_[id].spec.get(), run_[run_[id].parent].spec.get()).second;
      if (!fresh && !run_[id].stand_in) continue;
      const Policy policy = step_policy(run_, id, nullptr, site_);
      if (policy.skip) continue;
      queued = true;
      if (const NodeId loop = policy.gang == Gang::kFanOut ? gang_anchor(run_, id, policy.gang) : run_[id].parent;
          policy.gang != Gang::kNone && loop != kNoNode && run_[loop].kind == Node::Kind::kLoop) {
        check_list(run_[loop], policy);
        check_mutex(run_[id], run_[loop], policy);
      }
    }
    check_own_settings();
    if (queued && run_.timeout) {
      found_.push_back({Severity::kWarning, "timeout-in-queue", field_path(spec_pointer_ + "/activeDeadlineSeconds"),
                        fmt::format("the deadline of {} also runs while the run waits", format_duration(*run_.timeout)),
                        "use gangway.dev/max-run-time, or allow for the queue"});
    }
    return std::move(found_);
  }

 private:
  // Argo fills nothing into a run's own metadata. Gangway fills in names there, and works out no expression.
  void check_own_settings() {
    for (const std::string_view map : {"labels", "annotations"}) {
      for (const auto [name, value] : object_["metadata"][map].members()) {
        const auto key = find_key(name);
        if (!key || key == Key::kConcurrencyKey || !is_computed(value.str())) continue;
        found_.push_back({Severity::kError, "bad-value", fmt::format("metadata.{}[{}]", map, name),
                          "nothing works out an expression here", "pass the value as a parameter, and name only that"});
      }
    }
  }

  // A DAG's status shows when a loop is complete. For steps only the list's length does.
  void check_list(const Node& loop, const Policy& policy) {
    const auto& graph = run_[loop.parent].spec;
    if (!loop.open || policy.gang_size || !graph || graph->pointer.empty()) return;
    const auto [steps, fresh] = steps_by_name_.try_emplace(graph->pointer);
    for (Call& call : calls_of(fresh ? object_.at_pointer(graph->pointer) : JsonView(), "")) {
      if (!call.group.empty()) steps->second[call.name].push_back(std::move(call));
    }
    for (const Call& call : steps->second[loop.name]) {
      for (const std::string_view field : {"withParam", "withSequence"}) {
        if (!is_computed(call.body[field].text())) continue;
        found_.push_back({Severity::kWarning, "gang-size-needed",
                          field_path(fmt::format("{}{}/{}", graph->pointer, call.pointer, field)),
                          fmt::format("the list of {} is an expression, so its gang cannot be counted", loop.name),
                          "set gangway.dev/gang-size, or use a DAG"});
      }
    }
  }

  void check_mutex(const Node& step, const Node& loop, const Policy& policy) {
    if (step.spec->pointer.empty() || loop.children.size() < 2 || policy.gang_min == 1) return;
    const JsonView locks = object_.at_pointer(step.spec->pointer)["synchronization"];
    bool shared = locks["mutex"] && !has_variables(locks["mutex"].text());
    for (const JsonView mutex : locks["mutexes"].items()) shared |= !has_variables(mutex.text());
    if (!shared) return;
    found_.push_back({step.conditional ? Severity::kWarning : Severity::kError, "gang-too-wide",
                      field_path(step.spec->pointer + "/synchronization"),
                      fmt::format("the members of gang {} start together, but a mutex lets in one", step.name),
                      "move the mutex to the template around the loop"});
  }

  JsonView object_;
  const Run& run_;
  const Site& site_;
  std::string spec_pointer_;
  // By the pointer of their template.
  std::map<std::string, std::map<std::string, std::vector<Call>>> steps_by_name_;
  std::vector<Finding> found_;
};

}  // namespace

std::vector<Finding> advise(JsonView object, const Run& run, const Site& site) {
  return Adviser(object, run, site).advise();
}

}  // namespace gangway::argo
