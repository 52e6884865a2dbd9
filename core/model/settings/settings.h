// The settings that people write as labels and annotations, and what their values mean.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/json_view.h"
#include "core/base/time.h"
#include "core/model/kubernetes/resources.h"
#include "core/model/settings/key.h"
#include "core/model/settings/problem.h"

namespace gangway {

struct Setting {
  Key key;
  // nullopt while the engine has yet to fill in a variable.
  std::optional<std::string> value;
  bool operator==(const Setting&) const = default;
};

// At most one entry for each key.
class Settings {
 public:
  [[nodiscard]] const Setting* find(Key key) const;
  void set(Key key, std::optional<std::string> value);
  void erase(Key key);
  // Takes from `farther` the keys that are not set here.
  void inherit(const Settings& farther);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  bool operator==(const Settings&) const = default;

 private:
  std::vector<Setting> entries_;
};

// Fills an engine's variables into a key or value. nullopt if one of them is not known yet.
using Substitute = std::function<std::optional<std::string>(std::string_view)>;

// An annotation with this before a key beats the key itself. Runs from 0.2.0 keep a template's own values so.
inline constexpr std::string_view kKeptPrefix = "own.";

// The settings in an object's metadata, with other queues' annotations read as our own. An annotation beats a label.
Settings read_settings(JsonView metadata, const Substitute& substitute = {});

// As read_settings, for when variables will get no further values: what is left open stays as written.
Settings read_final_settings(JsonView metadata, const Substitute& substitute);

// Any text is a valid concurrency key, so one whose variable stayed as written would be shared by unrelated runs. This
// makes the key of `metadata` not valid in `settings` if it has a variable that `is_stuck`. That is given with its
// brackets.
void refuse_stuck_key(Settings& settings, JsonView metadata, const std::function<bool(std::string_view)>& is_stuck);

// Stands before a variable, in place of the concurrency key that has it.
inline constexpr std::string_view kStuckVariable{"\0stuck ", 7};

using Labels = std::vector<std::pair<std::string, std::string>>;
Labels read_labels(JsonView map);

enum class Gang : std::uint8_t { kNone, kFanOut, kLayer };
enum class Placement : std::uint8_t { kNone, kKubernetes, kVolcano, kCoscheduling };
// Each gives the variables of the one before it, and more.
enum class Rendezvous : std::uint8_t { kNone, kEnv, kTorch };
enum class OnEviction : std::uint8_t { kFail, kRetry, kProtect };
enum class Admit : std::uint8_t { kStep, kRun, kReserve };

enum class OnConflict : std::uint8_t { kQueue, kReplace, kCancel, kSkip };

std::string_view placement_name(Placement placement);
std::string_view rendezvous_name(Rendezvous rendezvous);
std::string_view on_eviction_name(OnEviction value);
std::string_view conflict_name(OnConflict on_conflict);

// Kueue's own default for waitForPodsReady.
inline constexpr Duration kDefaultStartTimeout = std::chrono::minutes(30);
// Without `max-requeues`, a step runs again this often after stops that neither its queue nor a pause has caused.
inline constexpr int kDefaultMostLosses = 5;

// What the settings come to for one step, template or run.
struct Policy {
  std::string queue = "default";
  // Some setting names the queue.
  bool names_queue = false;
  std::string priority_class;
  std::optional<int> max_exec_seconds;
  Gang gang = Gang::kNone;
  std::optional<int> gang_size;
  std::optional<int> gang_min;
  bool skip_rest = false;
  // step_policy fills in these two where no setting does, since their defaults depend on the step.
  bool stop_on_member_failure = false;
  std::optional<Duration> start_timeout;
  Placement placement = Placement::kNone;
  // step_policy leaves it only on a step that asks for a gang.
  Rendezvous rendezvous = Rendezvous::kNone;
  OnEviction on_eviction = OnEviction::kRetry;
  std::optional<int> max_requeues;
  // Zero is never.
  int fallback_after = 2;
  bool skip = false;
  std::optional<Duration> expected_duration;

  std::optional<Admit> admit;
  Resources slots;
  std::string slot_queue;
  std::optional<Resources> requests;
  std::optional<Duration> max_run_time;
  bool keep_place = false;
  // Empty if there is none.
  std::string concurrency_key;
  int concurrency_limit = 1;
  OnConflict on_conflict = OnConflict::kQueue;

  // A setting hangs on a variable that the engine has not filled in yet.
  bool undecided = false;
  std::optional<Problem> problem;

  // The gang starts with as many members as there is room for, and skips the others.
  [[nodiscard]] bool is_elastic() const { return skip_rest && gang_min; }
  // `requests` alone asks for a reservation.
  [[nodiscard]] bool reserves() const { return admit == Admit::kReserve || (requests && admit != Admit::kStep); }
  bool operator==(const Policy&) const = default;
};

}  // namespace gangway
