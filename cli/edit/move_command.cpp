// `move` only labels the run. The loop moves what waits, and this watches it do so.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "cli/edit/move.h"
#include "cli/run_edit.h"
#include "cli/terminal.h"
#include "core/waits/wording.h"

namespace gangway::cli {
namespace {

constexpr Duration kBetweenLooks = std::chrono::milliseconds(100);
constexpr std::size_t kMostNamed = 3;

Destination destination_in(const Flags& flags) {
  Destination destination;
  if (!flags.queue.empty()) destination[Key::kQueue] = flags.queue;
  if (!flags.priority_class.empty()) destination[Key::kPriorityClass] = flags.priority_class;
  return destination;
}

std::string destination_words(const Destination& destination) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : destination)
    parts.push_back(fmt::format("{} {}", key == Key::kQueue ? "queue" : "priority class", value));
  return fmt::format("{}", fmt::join(parts, " and "));
}

bool has_labels(const Labels& labels, const Destination& destination) {
  return std::ranges::all_of(destination, [&](const auto& entry) {
    return std::ranges::count(labels, std::pair(std::string(key_name(entry.first)), entry.second)) > 0;
  });
}

nlohmann::json labels_patch(JsonView object, const Destination& destination) {
  nlohmann::json patch;
  for (const auto& [key, value] : destination) {
    if (object["metadata"]["labels"][key_name(key)].str() != value) patch["metadata"]["labels"][key_name(key)] = value;
  }
  return patch;
}

class Move {
 public:
  explicit Move(const Flags& flags) : flags_(flags), session_(flags), destination_(destination_in(flags)) {
    flags_.watch = true;
    view_cluster(session_, flags_, cluster_);
    require_runs(cluster_);
    key_ = cluster_.find_live(flags.run);
    const Snapshot snapshot = cluster_.cache.snapshot(key_);
    run_ = snapshot.run->ref;
    require_opted_in(snapshot);
    former_queue_ = scope_policy(*snapshot.run, kRoot, snapshot.site).queue;
  }

  void run() {
    had_quota_ = std::ranges::any_of(cluster_.cache.snapshot(key_).workloads,
                                     [](const Workload* each) { return each->open() && each->reserved; });
    edit_run(session_, run_, [&](JsonView object) { return first_patch(object); });
    if (const auto fault = cluster_.cache.queues().fault(run_.ns, flags_.queue);
        fault && !flags_.queue.empty() && cluster_.knows_queues())
      complain("warning: " + describe(*fault));
    const std::string outcome = wait_for_loop();
    print_line(fmt::format("{} {}", title_of(run_, false), outcome));
  }

 private:
  nlohmann::json first_patch(JsonView object) {
    if (const auto obstacles = obstacles_to_move(object, key_, destination_, cluster_); !obstacles.empty())
      throw InputError(fmt::format("{}\n{} was not changed", fmt::join(obstacles, "\n"), title_of(run_, false)));
    for (const auto& entry : destination_)
      former_labels_[entry.first] = object["metadata"]["labels"][key_name(entry.first)].text();
    return labels_patch(object, destination_);
  }

  // Tekton may write back the labels that it read before ours were set. Any other value is someone's decision.
  nlohmann::json repeated_patch(JsonView object) const {
    for (const auto& [key, wanted] : destination_) {
      const auto value = object["metadata"]["labels"][key_name(key)].str();
      if (value != wanted && value != former_labels_.at(key))
        throw InputError(fmt::format("someone else has just set {} to \"{}\"", key_name(key), value));
    }
    return labels_patch(object, destination_);
  }

  std::string wait_for_loop() {
    const auto deadline = std::chrono::steady_clock::now() + flags_.timeout;
    for (;;) {
      session_.pass(kBetweenLooks);
      cluster_.cache.refresh(key_);
      const Run* run = cluster_.cache.find_run(key_);
      if (run == nullptr) throw InputError(fmt::format("{} was deleted", run_.name));
      if (run->ended) return "has ended";
      const bool labelled = has_labels(run->labels, destination_);
      if (!labelled) edit_run(session_, run_, [&](JsonView object) { return repeated_patch(object); });
      const auto behind = yet_to_move(key_, destination_, former_queue_, cluster_);
      if (labelled && behind.empty()) return success();
      if (std::chrono::steady_clock::now() >= deadline) throw InputError(timed_out(behind));
    }
  }

  [[nodiscard]] std::string success() const {
    std::string words = "moved to " + destination_words(destination_);
    if (cluster_.unreadable.contains(Source::Role::kWorkload)) words += "; its Workloads could not be checked";
    if (!cluster_.knows_config) words += "; Gangway's config could not be checked for enforced rules";
    const Snapshot snapshot = cluster_.cache.snapshot(key_);
    if (std::ranges::any_of(snapshot.jobs, &Workload::open))
      words += "; the jobs that its steps have created are not moved";
    if (had_quota_) words += "; what already has quota stays where it is";
    return words;
  }

  std::string timed_out(std::span<const std::string> behind) {
    std::string what = "the watch does not show them";
    if (!behind.empty()) {
      const auto named = behind.first(std::min(behind.size(), kMostNamed));
      what = fmt::format("these have not followed: {}", fmt::join(named, ", "));
      if (behind.size() > named.size()) what += fmt::format(" and {} more", behind.size() - named.size());
    }
    std::string cause = cluster_.take_trouble();
    if (cause.empty()) cause = "they follow once Gangway's loop runs; see `gangway doctor`";
    if (!cluster_.knows_config) cause += "\nGangway's config could not be read, and an enforced rule in it may win";
    return fmt::format("{} has its new labels, but after {} {}\n{}", title_of(run_, false),
                       format_duration(flags_.timeout), what, cause);
  }

  Flags flags_;
  Session session_;
  ClusterView cluster_;
  Destination destination_;
  RunKey key_;
  RunRef run_;
  std::string former_queue_;
  Destination former_labels_;
  bool had_quota_ = false;
};

}  // namespace

int move_command(const Flags& flags) {
  Move(flags).run();
  return 0;
}

}  // namespace gangway::cli
