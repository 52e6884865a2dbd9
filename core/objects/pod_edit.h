// Changes to a pod, stated once as what should be so, and written either as the webhook's JSON patch or as the loop's
// strategic merge patch. Neither touches anything that the edit does not name.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_patch.h"
#include "core/base/json_view.h"
#include "core/claims/claim.h"
#include "core/model/kueue/workload.h"

namespace gangway {

class PodEdit {
 public:
  // Takes a new pod under Gangway: clears every mark that its author could have forged.
  PodEdit& adopt(JsonView pod, bool in_authors_group);
  // Notes the labels that a new pod has of its own, since enqueuing it writes over them.
  PodEdit& made_with(const QueueLabels& labels);
  // Gates it, and keeps Kueue from queueing it yet.
  PodEdit& defer();
  PodEdit& enqueue(const QueueEntry& entry);
  PodEdit& relabel(const QueueLabels& labels);
  // Ungates it, and keeps Kueue from queueing it.
  PodEdit& exempt(Exemption why);
  PodEdit& pay(const Payment& payment);
  // `tolerations` are those that the pod has, as JSON.
  PodEdit& add(const PodAdditions& additions, std::string_view tolerations);
  PodEdit& start(const StartMarks& marks);
  PodEdit& stop(const Stop& stop);
  // Removes our gate.
  PodEdit& ungate();
  // Removes Kueue's gates too.
  PodEdit& remove_all_gates();

  PodEdit& label(std::string_view key, nlohmann::json value);
  PodEdit& annotation(std::string_view key, nlohmann::json value);
  PodEdit& spec(std::string_view key, nlohmann::json value);
  PodEdit& finalizer(std::string_view name, bool present);

  [[nodiscard]] JsonPatch as_json_patch(JsonView pod) const;
  // Applies only to the pod with that UID and, unless `version` is empty, only to that version of it.
  [[nodiscard]] std::string as_strategic_merge(std::string_view uid, std::string_view version) const;

 private:
  struct Entry {
    std::string_view name;
    bool present;
  };
  using List = std::vector<Entry>;
  static void put(List& list, std::string_view name, bool present);
  static void patch_list(JsonPatch& patch, const std::string& pointer, JsonView current, const List& wanted,
                         bool named);
  void hide_from_kueue();
  void rank(std::optional<Rank> rank);

  // In each, a null removes the key.
  nlohmann::json::object_t labels_;
  nlohmann::json::object_t annotations_;
  nlohmann::json::object_t spec_;
  List gates_;
  List finalizers_;
};

}  // namespace gangway
