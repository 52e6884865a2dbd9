// What Gangway needs from a workflow engine. An engine does no I/O and keeps no state.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_patch.h"
#include "core/base/json_view.h"
#include "core/model/kubernetes/pod.h"
#include "core/model/run/finding.h"
#include "core/model/run/run.h"

namespace gangway {

struct Site;

struct ApiKind {
  std::string_view group;
  std::string_view version;
  std::string_view kind;
  std::string_view plural;
  bool namespaced = true;
  // False for a kind that runs refer to, such as a template.
  bool is_run = false;
};

// The objects that a run may refer to, each as the JSON that Engine::trim made of it.
class Library {
 public:
  using Document = std::shared_ptr<const std::string>;
  virtual ~Library() = default;
  // Null if there is none. A cluster-wide kind has an empty namespace.
  [[nodiscard]] virtual Document find(std::string_view kind, std::string_view ns, std::string_view name) const = 0;
  // The objects that Engine::part_of ties to this run.
  [[nodiscard]] virtual std::vector<Document> parts(const RunRef& run) const = 0;
  // How many bytes a run's tree may take before read_run throws LargeRun.
  [[nodiscard]] virtual std::size_t allowance() const { return SIZE_MAX; }
};

// Labels and annotations in a manifest.
struct Mention {
  // The field path of the map that holds `labels` and `annotations`, such as spec.templates[2].metadata.
  std::string path;
  JsonView metadata;
};

class Engine {
 public:
  virtual ~Engine() = default;

  [[nodiscard]] virtual std::span<const ApiKind> kinds() const = 0;
  // Label selectors that together find every pod of this engine, and none twice.
  [[nodiscard]] virtual std::span<const std::string_view> pod_selectors() const = 0;

  // nullopt if the pod is neither a step nor a helper of this engine.
  [[nodiscard]] virtual std::optional<Origin> origin_of(JsonView pod) const = 0;
  // Whether a container of the pod is the step's own, and neither a sidecar nor the engine's.
  [[nodiscard]] virtual bool is_steps_own(JsonView /*pod*/, std::string_view /*container*/) const { return true; }
  // Whether this object, such as a StatefulSet, is the engine's own and makes only its helper pods.
  [[nodiscard]] virtual bool makes_helpers(JsonView /*object*/) const { return false; }
  // The UID of the run that this object, though of a run's kind, is only a part of.
  [[nodiscard]] virtual std::optional<std::string> part_of(JsonView /*object*/) const { return std::nullopt; }
  // The object without what read_run never looks at.
  [[nodiscard]] virtual std::string trim(JsonView object) const;

  // Also takes a template or a schedule, and reads it as the run that it would make. What cannot be read is left
  // unknown: it throws only LargeRun.
  [[nodiscard]] virtual Run read_run(JsonView object, const Library& library) const = 0;
  // Every field in the object where settings can stand.
  [[nodiscard]] virtual std::vector<Mention> mentions(JsonView object) const = 0;
  // Whether the engine will still put something in place of a part of `text`.
  [[nodiscard]] virtual bool has_variables(std::string_view text) const = 0;
  // What only this engine can tell about `object`, which read_run made `run` of. advice/ has the rest.
  [[nodiscard]] virtual std::vector<Finding> advise(JsonView /*object*/, const Run& /*run*/,
                                                    const Site& /*site*/) const {
    return {};
  }

  // The merge patch that holds a run of this kind, or ends its hold.
  [[nodiscard]] virtual nlohmann::json hold_patch(std::string_view kind, bool held) const = 0;
  // The merge patch that ends a run of this kind, held or not.
  [[nodiscard]] virtual nlohmann::json stop_patch(std::string_view kind, ExitHandlers handlers) const = 0;

  // For an engine that sets Run::cannot_be_stopped: the merge patch that ends such a run in the engine's place.
  [[nodiscard]] virtual nlohmann::json end_patch(Time now) const;
  // For an engine that sets Run::message: the merge patch that changes it.
  [[nodiscard]] virtual nlohmann::json message_patch(const std::string& message) const;

  // For a new object that has the status of a run which its engine had begun: when that was.
  [[nodiscard]] virtual std::optional<Time> began_elsewhere(JsonView /*object*/) const { return std::nullopt; }
  // Whether a new object is its engine's own remake of another run, whatever its name.
  [[nodiscard]] virtual bool is_resubmission(JsonView /*object*/) const { return false; }
  // Whether a run's end shows only in a status that the API server drops from a new object.
  [[nodiscard]] virtual bool forgets_ends() const { return false; }
  // For a new object that was a part of a run, and has lost its owner: that run, with the UID that it had.
  [[nodiscard]] virtual std::optional<RunRef> former_owner(JsonView /*object*/) const { return std::nullopt; }
  // The merge patch that makes such an object a part of `run`. With none, it becomes a run of its own.
  [[nodiscard]] virtual nlohmann::json adoption_patch(const Run* run) const;
  // The merge patch that gives a run back what a replacement by its author's manifest would take from its engine.
  [[nodiscard]] virtual nlohmann::json kept_from(JsonView before, JsonView replacement) const = 0;
  // For an engine whose default timeout would run in the queue: moves that to mark::kDefaultTimeout in a new object. It
  // is called both before and after the engine fills in its defaults. `configured` beats the engine's own figure.
  [[nodiscard]] virtual JsonPatch take_over_timeout(JsonView /*object*/, std::optional<Duration> /*configured*/) const {
    return {};
  }
  // The value of mark::kTemplateSettings for a new run, with which it keeps the settings that it takes from other
  // objects. Empty if it takes none.
  [[nodiscard]] virtual std::string template_settings(JsonView /*object*/, const Library& /*library*/) const {
    return "";
  }

  // Whether the engine fails a step whose pod vanishes while the step is Running. Otherwise it makes the pod again.
  [[nodiscard]] virtual bool fails_lost_pods() const = 0;

  // Whether the engine stops a run's steps by a signal alone, and then takes a pod's exit for its step's result.
  [[nodiscard]] virtual bool believes_stopped_pods() const { return false; }

  // A merge patch for `written`, the last state of a pod that was stopped, with which the engine fails the step
  // whatever its containers exited with. `stored` is the pod as it was before.
  [[nodiscard]] virtual nlohmann::json failed_status(JsonView stored, JsonView written, const Stop& stop,
                                                     Time now) const = 0;

  // For an engine that sets Origin::report_cut_short: the kind of a step's report, which is named after its instance,
  // the patch after which the engine expects no more of it, and the one after which it waits for the next attempt's.
  [[nodiscard]] virtual std::optional<ApiKind> report_kind() const { return std::nullopt; }
  [[nodiscard]] virtual JsonPatch close_report(JsonView /*report*/) const { return {}; }
  [[nodiscard]] virtual JsonPatch reopen_report(JsonView /*report*/) const { return {}; }

  // Whether the engine may go on making a step's pod after the step's run has ended.
  [[nodiscard]] virtual bool steps_outlive_run() const { return false; }
  // Ends the Node::Kind::kWait node `instance`. Empty if it does not wait any more.
  [[nodiscard]] virtual JsonPatch resume_patch(JsonView /*object*/, std::string_view /*instance*/, Time /*now*/) const {
    return {};
  }
};

// What a process exits with if it does not handle SIGTERM, and if it gets SIGKILL.
inline constexpr int kExitTerminated = 143;
inline constexpr int kExitKilled = 137;

// `is_work` says by its name whether a container is one of the step's own.
Work read_work(JsonView pod, const std::function<bool(std::string_view)>& is_work);

// The pod's containerStatuses, in which each of the step's own that exited with 0 has failed and has left no results.
nlohmann::json without_successes(JsonView pod, const std::function<bool(std::string_view)>& is_work);

// For a pod with an engine's labels and no owner, as from a backup. It is Gangway's only if it has Gangway's label, and
// its run counts as gone.
std::optional<Origin> origin_of_stray(JsonView pod, RunRef run, const Engine& engine);

// Adds to the merge patch `changes` the labels and annotations under `prefix` that `replacement` lacks, and the
// finalizers.
void keep_metadata(JsonView before, JsonView replacement, std::string_view prefix, nlohmann::json& changes);

// Adds to Template::provisioning what `metadata` has, and a nearer one has not given.
void read_provisioning(JsonView metadata, const Substitute& fill, Template& spec);

// The owner reference with `controller: true`. Absent if there is none.
JsonView controller_of(JsonView object);

bool has_finalizer(JsonView object, std::string_view name);

}  // namespace gangway
