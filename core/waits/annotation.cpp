#include "core/waits/annotation.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <sstream>
#include <tuple>

#include "core/base/json_patch.h"
#include "core/base/text.h"
#include "core/waits/wording.h"

namespace gangway {
namespace {

// Every step waits for a moment, which is not worth two writes to its run.
constexpr Duration kBriefWait = std::chrono::seconds(3);
constexpr std::size_t kMostLines = 3;
constexpr std::size_t kLongestLine = 400;
constexpr std::string_view kSeparator = ": ";

// `data` is absent if an earlier release has written the line. The caller's own wait then gives the reason and queue.
Wait read_line(const std::string& line, JsonView data, std::span<const Wait> own, Time run_created) {
  const bool has_data = data && line.starts_with(data["subject"].text().append(kSeparator));
  Wait read{.subject = has_data ? data["subject"].text() : line.substr(0, line.find(kSeparator)), .since = run_created};
  wait::AsWritten why{.text = line.substr(read.subject.size() + kSeparator.size())};
  if (const auto same = std::ranges::find(own, read.subject, &Wait::subject); same != own.end()) {
    if (describe(*same) == why.text) return *same;
    read = {.subject = same->subject, .queue = same->queue, .since = same->since, .pods = same->pods};
    // A queue that the caller cannot see looks missing, though the loop waits in it.
    if (!std::holds_alternative<wait::QueueCannotAdmit>(same->why)) why.reason = reason_of(*same);
  }
  if (has_data) {
    why.reason = find_reason(data["reason"].str());
    why.is_for_key = data["key"].is_true();
    why.is_refusal = data["refused"].is_true();
    why.holder = data["holder"].text();
    read.queue = data["queue"].text();
  }
  read.why = std::move(why);
  return read;
}

struct Candidate {
  const Wait* wait = nullptr;
  Reason reason{};
  std::string line;
  bool is_written = false;
};

// Each change of a line is a write to the run. So among waits of one reason, a line that is there stays, and a new one
// is for the newest wait, which will last longest.
void keep_the_steadiest(std::vector<Candidate>& candidates) {
  std::ranges::stable_sort(candidates, {}, [](const Candidate& each) {
    return std::tuple(each.reason, !each.is_written, -each.wait->since.time_since_epoch());
  });
  candidates.resize(std::min(candidates.size(), kMostLines));
  std::ranges::sort(candidates, {}, &Candidate::wait);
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
  std::vector<Candidate> candidates;
  for (const Wait& wait : waits) {
    auto line = printable(fmt::format("{}{}{}", wait.subject, kSeparator, describe(wait)), kLongestLine);
    const bool is_written = current.find(line) != std::string_view::npos;
    const Time due = wait.since + kBriefWait;
    if (is_written || now >= due || std::holds_alternative<wait::Paused>(wait.why)) {
      candidates.push_back({&wait, reason_of(wait), std::move(line), is_written});
    } else {
      annotation.due = std::min(due, annotation.due.value_or(due));
    }
  }
  keep_the_steadiest(candidates);
  auto data = nlohmann::json::array();
  for (const auto& [chosen, reason, line, is_written] : candidates) {
    const Wait& wait = *chosen;
    if (!is_written) annotation.added.push_back({reason, line});
    annotation.text += (data.empty() ? "" : "\n") + line;
    data.push_back(
        {{"subject", printable(wait.subject, kLongestLine)}, {"reason", reason_name(reason)}, {"queue", wait.queue}});
    if (std::holds_alternative<wait::WriteRefused>(wait.why)) data.back()["refused"] = true;
    const auto* key = std::get_if<wait::ForKey>(&wait.why);
    if (key != nullptr) data.back()["key"] = true;
    if (key != nullptr && key->holders > 0 && key->position <= kExactPositions) data.back()["holder"] = key->ahead;
  }
  if (!data.empty()) annotation.data = to_text(data);
  return annotation;
}

std::vector<Wait> read_waiting(const Run& run, std::span<const Wait> own) {
  JsonParser parser;
  std::vector<JsonView> data;
  for (const JsonView each : parser.try_parse(run.waits).items()) data.push_back(each);
  std::vector<Wait> waits;
  std::istringstream lines(run.waiting);
  for (std::string line; std::getline(lines, line);) {
    if (line.find(kSeparator) == std::string::npos) continue;
    waits.push_back(read_line(line, waits.size() < data.size() ? data[waits.size()] : JsonView(), own, run.created));
  }
  return waits;
}

}  // namespace gangway
