#include "core/waits/annotation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <tuple>

#include "core/base/text.h"
#include "core/waits/wording.h"

namespace gangway {
namespace {

// Every step waits for a moment, which is not worth two writes to its run.
constexpr Duration kBriefWait = std::chrono::seconds(3);
constexpr std::size_t kMostLines = 3;
constexpr std::size_t kLongestLine = 400;
constexpr std::string_view kSeparator = ": ";
constexpr std::string_view kInQueue = " in queue ";

Wait read_line(const std::string& subject, const std::string& text, std::span<const Wait> own, Time run_created) {
  const auto same = std::ranges::find(own, subject, &Wait::subject);
  if (text.starts_with(kWaitingForKey))
    return {wait::AsWritten{Reason::kKey, text}, subject, "", same == own.end() ? run_created : same->since,
            same == own.end() ? 0 : same->pods};
  // A caller who cannot read the namespace's settings does not know the queue.
  const auto queue_at = text.starts_with(kWaitingFor) ? text.find(kInQueue) : std::string::npos;
  std::string queue = queue_at == std::string::npos ? "" : text.substr(queue_at + kInQueue.size());
  queue.resize(std::min(queue.size(), queue.find_first_of(" ,;:")));
  if (same == own.end()) return {wait::AsWritten{Reason::kQuota, text}, subject, queue, run_created};
  if (describe(*same) == text) return *same;
  // The annotation stores no reason. A queue that the caller cannot see looks missing, though the loop waits in it.
  const bool only_looks_blocked = reason_of(*same) == Reason::kBlocked && text.starts_with(kWaitingFor);
  return {wait::AsWritten{only_looks_blocked ? Reason::kQuota : reason_of(*same), text}, subject,
          queue.empty() ? same->queue : queue, same->since, same->pods};
}

}  // namespace

std::vector<Wait> merge_waits(std::vector<Wait> waits) {
  std::map<std::tuple<Reason, std::string, std::string>, Wait> merged;
  for (Wait& wait : waits) {
    wait.speaker = nullptr;
    auto key = std::tuple(reason_of(wait), wait.subject, describe(wait));
    if (const auto known = merged.find(key); known != merged.end()) {
      known->second.pods += wait.pods;
      known->second.since = std::min(known->second.since, wait.since);
    } else {
      merged.emplace(std::move(key), std::move(wait));
    }
  }
  std::vector<Wait> ordered;
  ordered.reserve(merged.size());
  for (auto& entry : merged) ordered.push_back(std::move(entry.second));
  return ordered;
}

WaitingAnnotation write_waiting(std::span<const Wait> waits, std::string_view current, Time now) {
  WaitingAnnotation annotation;
  std::size_t lines = 0;
  for (const Wait& wait : waits) {
    if (lines == kMostLines) break;
    const auto line = printable(fmt::format("{}{}{}", wait.subject, kSeparator, describe(wait)), kLongestLine);
    if (current.find(line) == std::string_view::npos) {
      const Time due = wait.since + kBriefWait;
      if (now < due && !std::holds_alternative<wait::Paused>(wait.why)) {
        annotation.due = std::min(due, annotation.due.value_or(due));
        continue;
      }
      annotation.added.push_back({reason_of(wait), line});
    }
    annotation.text += (lines++ == 0 ? "" : "\n") + line;
  }
  return annotation;
}

std::vector<Wait> read_waiting(const std::string& annotation, std::span<const Wait> own, Time run_created) {
  std::vector<Wait> waits;
  std::istringstream lines(annotation);
  for (std::string line; std::getline(lines, line);) {
    if (const auto at = line.find(kSeparator); at != std::string::npos)
      waits.push_back(read_line(line.substr(0, at), line.substr(at + kSeparator.size()), own, run_created));
  }
  return waits;
}

}  // namespace gangway
