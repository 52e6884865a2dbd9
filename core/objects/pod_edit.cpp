#include "core/objects/pod_edit.h"

#include <algorithm>
#include <array>

#include "core/model/stored/marks.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/read.h"

namespace gangway {

using nlohmann::json;

namespace {

// Kueue's marks that no author may put on a pod, and those that an author may put there to make a pod group of their
// own.
constexpr std::array kKueueMarks{kueue::kFastAdmission, kueue::kServing, kueue::kPrebuiltWorkload};
constexpr std::array kGroupMarks{kueue::kGroupName,  kueue::kGroupCount,     kueue::kRetriable,
                                 kueue::kGroupIndex, kueue::kGroupIndexFrom, kueue::kIndexOffset};

// No label's value has a comma.
std::string as_note(const QueueLabels& labels) { return labels.queue + "," + labels.priority_class; }

}  // namespace

PodEdit& PodEdit::label(std::string_view key, json value) {
  labels_.insert_or_assign(std::string(key), std::move(value));
  return *this;
}

PodEdit& PodEdit::annotation(std::string_view key, json value) {
  annotations_.insert_or_assign(std::string(key), std::move(value));
  return *this;
}

PodEdit& PodEdit::spec(std::string_view key, json value) {
  spec_.insert_or_assign(std::string(key), std::move(value));
  return *this;
}

PodEdit& PodEdit::finalizer(std::string_view name, bool present) {
  put(finalizers_, name, present);
  return *this;
}

void PodEdit::put(List& list, std::string_view name, bool present) {
  std::erase_if(list, [&](const Entry& entry) { return entry.name == name; });
  list.push_back({name, present});
}

PodEdit& PodEdit::adopt(JsonView pod, bool in_authors_group) {
  const JsonView metadata = pod["metadata"];
  const auto is_cleared = [&](std::string_view key) {
    return mark::has_trait(key, mark::kOnPod) || std::ranges::count(kKueueMarks, key) > 0 ||
           (!in_authors_group && std::ranges::count(kGroupMarks, key) > 0);
  };
  for (const auto& each : metadata["labels"].members()) {
    if (is_cleared(each.key)) label(each.key, nullptr);
  }
  for (const auto& each : metadata["annotations"].members()) {
    if (is_cleared(each.key)) annotation(each.key, nullptr);
  }
  if (const auto group = in_authors_group ? metadata["annotations"][kueue::kGroupName].str() : "";
      !group.empty() && group.find('/') == std::string_view::npos && is_qualified_name(group)) {
    // Kueue 0.17 reads only the label. A name that no label can hold is left for a later Kueue.
    label(kueue::kGroupName, group);
  }
  return label(mark::kManaged, "true").annotation(kueue::kRoleHash, role_hash(pod["spec"]));
}

void PodEdit::hide_from_kueue() {
  annotation(kueue::kSuspendingParent, "gangway").label(kueue::kManaged, nullptr).finalizer(kueue::kManaged, false);
}

PodEdit& PodEdit::defer() {
  hide_from_kueue();
  // Gates can be added only now. Kueue's is added here too, in case its hook has already run.
  put(gates_, mark::kGate, true);
  put(gates_, kueue::kGate, true);
  return *this;
}

void PodEdit::rank(std::optional<Rank> rank) {
  if (rank) annotation(mark::kRank, std::to_string(rank->index)).annotation(mark::kSize, std::to_string(rank->size));
}

PodEdit& PodEdit::enqueue(const QueueEntry& entry) {
  annotation(kueue::kSuspendingParent, nullptr).label(kueue::kManaged, "true").finalizer(kueue::kManaged, true);
  relabel(entry.labels);
  if (entry.max_exec_seconds) label(key_name(Key::kMaxExecTime), std::to_string(*entry.max_exec_seconds));
  if (!entry.group.empty())
    label(kueue::kGroupName, entry.group).annotation(kueue::kGroupCount, std::to_string(entry.count));
  if (entry.index) label(kueue::kGroupIndex, std::to_string(*entry.index));
  if (!entry.round.empty()) annotation(mark::kRound, entry.round);
  rank(entry.rank);
  return *this;
}

PodEdit& PodEdit::relabel(const QueueLabels& labels) {
  label(key_name(Key::kQueue), labels.queue);
  if (!labels.priority_class.empty()) label(key_name(Key::kPriorityClass), labels.priority_class);
  return annotation(mark::kQueuedAs, as_note(labels));
}

PodEdit& PodEdit::made_with(const QueueLabels& labels) { return annotation(mark::kMadeWith, as_note(labels)); }

PodEdit& PodEdit::start(const StartMarks& marks) {
  if (marks.finalizer) finalizer(mark::kFinalizer, true);
  if (marks.ungated_at) annotation(mark::kUngated, format_time(*marks.ungated_at));
  if (!marks.round.empty()) annotation(mark::kRound, marks.round);
  rank(marks.rank);
  if (!marks.leader.empty()) annotation(mark::kLeader, marks.leader);
  if (!marks.leader_of.empty()) label(mark::kLeaderOf, marks.leader_of);
  if (marks.is_protected)
    annotation("karpenter.sh/do-not-disrupt", "true")
        .annotation("cluster-autoscaler.kubernetes.io/safe-to-evict", "false");
  if (marks.requeues.losses > 0) annotation(mark::kLosses, std::to_string(marks.requeues.losses));
  return annotation(mark::kRequeues, std::to_string(marks.requeues.all));
}

PodEdit& PodEdit::stop(const Stop& stop) {
  const json record{{"cause", cause_name(stop.cause)}, {"again", stop.runs_again}};
  return annotation(mark::kStopped, stored_message(stop)).annotation(mark::kStop, to_text(record));
}

PodEdit& PodEdit::ungate() {
  put(gates_, mark::kGate, false);
  return *this;
}

PodEdit& PodEdit::remove_all_gates() {
  put(gates_, kueue::kGate, false);
  put(gates_, kueue::kTopologyGate, false);
  return ungate();
}

PodEdit& PodEdit::exempt(Exemption why) {
  hide_from_kueue();
  return annotation(mark::kExempt, why == Exemption::kHelper ? "helper" : "skip").remove_all_gates();
}

PodEdit& PodEdit::add(const PodAdditions& additions, std::string_view tolerations) {
  for (const auto& [key, value] : additions.labels) label(key, value);
  for (const auto& [key, value] : additions.annotations) annotation(key, value);
  if (!additions.node_selector.empty()) spec("nodeSelector", additions.node_selector);
  if (!additions.tolerations.empty()) {
    json all = tolerations.empty() ? json::array() : json::parse(tolerations);
    for (const auto& text : additions.tolerations) {
      if (const json toleration = json::parse(text); std::find(all.begin(), all.end(), toleration) == all.end())
        all.push_back(toleration);
    }
    spec("tolerations", std::move(all));
  }
  return *this;
}

PodEdit& PodEdit::pay(const Payment& payment) {
  json record{{"workload", payment.workload_uid},
              {"podSet", payment.pod_set},
              {"since", format_time(payment.since)},
              {"group", payment.group}};
  if (!payment.seat_in.empty()) record["seatIn"] = payment.seat_in;
  return annotation(mark::kPaidBy, to_text(record)).remove_all_gates();
}

void PodEdit::patch_list(JsonPatch& patch, const std::string& pointer, JsonView current, const List& wanted,
                         bool named) {
  if (wanted.empty()) return;
  std::vector<std::string_view> names;
  for (const JsonView item : current.items()) names.push_back((named ? item["name"] : item).str());
  // From the end, so that each index is still right when its turn comes.
  for (std::size_t index = names.size(); index-- > 0;) {
    const auto entry = std::ranges::find(wanted, names[index], &Entry::name);
    if (entry != wanted.end() && !entry->present) patch.remove(pointer + "/" + std::to_string(index));
  }
  json added = json::array();
  for (const Entry& entry : wanted) {
    if (!entry.present || std::ranges::count(names, entry.name) > 0) continue;
    json& item = added.emplace_back();
    (named ? item["name"] : item) = entry.name;
  }
  if (!current.is_array() && !added.empty()) {
    patch.add(pointer, added);
  } else {
    for (const json& item : added) patch.add(pointer + "/-", item);
  }
}

JsonPatch PodEdit::as_json_patch(JsonView pod) const {
  JsonPatch patch;
  const JsonView metadata = pod["metadata"];
  patch.merge_fields(metadata["annotations"], annotations_, "/metadata/annotations");
  patch.merge_fields(metadata["labels"], labels_, "/metadata/labels");
  patch.merge_fields(pod["spec"], spec_, "/spec");
  patch_list(patch, "/metadata/finalizers", metadata["finalizers"], finalizers_, false);
  patch_list(patch, "/spec/schedulingGates", pod["spec"]["schedulingGates"], gates_, true);
  return patch;
}

std::string PodEdit::as_strategic_merge(std::string_view uid, std::string_view version) const {
  json patch;
  json& metadata = patch["metadata"];
  if (!labels_.empty()) metadata["labels"] = labels_;
  if (!annotations_.empty()) metadata["annotations"] = annotations_;
  if (!spec_.empty()) patch["spec"] = spec_;
  metadata["uid"] = uid;
  if (!version.empty()) metadata["resourceVersion"] = version;
  for (const auto& [name, present] : finalizers_)
    metadata[present ? "finalizers" : "$deleteFromPrimitiveList/finalizers"].push_back(name);
  for (const auto& [name, present] : gates_) {
    if (!present) patch["spec"]["schedulingGates"].push_back({{"name", name}, {"$patch", "delete"}});
  }
  return to_text(patch);
}

}  // namespace gangway
