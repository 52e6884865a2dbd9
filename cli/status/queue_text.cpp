// Queues as tables or as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/json.h"
#include "cli/status/queue.h"
#include "core/waits/wording.h"

namespace gangway::cli {
namespace {

std::string name_of(const Occupant& who) {
  return who.is_run ? who.name : fmt::format("{} {} (not Gangway's)", who.kind, who.name);
}

std::string heading_of(const QueueStatus& queue) {
  std::vector<std::string> notes;
  if (!queue.cohort.empty()) notes.push_back("cohort " + queue.cohort);
  if (queue.terms != LineTerms()) notes.push_back(fmt::format("order {}", order_name(queue.terms.order)));
  if (const auto limit = queue.terms.starvation_limit) notes.push_back("starvation limit " + format_duration(*limit));
  if (!queue.fault.empty()) notes.push_back("admits nothing: " + queue.fault);
  const char* kind = queue.name.find('/') == std::string::npos ? "ClusterQueue" : "LocalQueue";
  return fmt::format("{} {}{}", kind, queue.name, notes.empty() ? "" : fmt::format(" ({})", fmt::join(notes, ", ")));
}

std::string quota_table(const QueueStatus& queue, const Style& style) {
  std::vector<Row> rows;
  rows.reserve(queue.quota.size());
  for (const QuotaUse& each : queue.quota) {
    rows.push_back({{each.flavor},
                    {each.resource},
                    {describe_quantity(each.nominal)},
                    {describe_quantity(each.used)},
                    {describe_quantity(each.borrowed()), each.borrowed() > 0 ? Tone::kWarning : Tone::kFaint},
                    {describe_quantity(each.free())}});
  }
  constexpr std::array<std::string_view, 6> kHeadings{"FLAVOR", "RESOURCE", "QUOTA", "USED", "BORROWED", "FREE"};
  return rows.empty() ? "" : table(kHeadings, rows, style);
}

std::string holders_table(const QueueStatus& queue, const Style& style) {
  std::vector<Row> rows;
  rows.reserve(queue.holders.size());
  for (const auto& [who, held] : queue.holders) rows.push_back({{name_of(who)}, {who.ns}, {describe(held)}});
  if (!queue.held_elsewhere.empty())
    rows.push_back({{"(others)", Tone::kFaint}, {"-"}, {describe(queue.held_elsewhere)}});
  constexpr std::array<std::string_view, 3> kHeadings{"HOLDER", "NAMESPACE", "HOLDS"};
  return rows.empty() ? "" : "\n" + table(kHeadings, rows, style);
}

std::string start_words(const std::optional<Notice>& notice, Time now) {
  if (notice && notice->after) return describe(*notice->after, now);
  if (!notice || !notice->start) return "unknown";
  const auto [earliest, latest] = *notice->start;
  if (latest <= now) return "overdue";
  if (earliest <= now) return "within " + format_duration(latest - now);
  return fmt::format("in {} to {}", format_duration(earliest - now), format_duration(latest - now));
}

std::string waiters_table(const QueueStatus& queue, Time now, const Style& style) {
  const auto number = [](std::optional<int> value) { return Cell{value ? std::to_string(*value) : "-"}; };
  std::vector<Row> rows;
  rows.reserve(queue.waiters.size());
  for (const QueueWaiter& each : queue.waiters) {
    rows.push_back({{name_of(each.who)},
                    {each.who.ns},
                    number(each.position),
                    number(each.priority),
                    {format_duration(std::max(Duration(0), now - each.since))},
                    {start_words(each.notice, now)},
                    {each.reason}});
  }
  constexpr std::array<std::string_view, 7> kHeadings{"WAITING", "NAMESPACE", "POSITION", "PRIORITY",
                                                      "WAITED",  "START",     "REASON"};
  return rows.empty() ? "" : "\n" + table(kHeadings, rows, style);
}

nlohmann::json occupant_as_data(const Occupant& who) {
  return {{"namespace", who.ns}, {"kind", who.kind}, {"name", who.name}, {"isRun", who.is_run}};
}

nlohmann::json queue_as_data(const QueueStatus& queue) {
  using nlohmann::json;
  const auto limit = queue.terms.starvation_limit;
  json result{{"name", queue.name},
              {"cohort", queue.cohort},
              {"order", order_name(queue.terms.order)},
              {"starvationLimit", limit ? json(format_duration(*limit)) : json()},
              {"fault", queue.fault},
              {"localQueues", queue.local_queues},
              {"heldElsewhere", as_json(queue.held_elsewhere)}};
  for (const char* list : {"quota", "holders", "line"}) result[list] = json::array();
  for (const QuotaUse& each : queue.quota) {
    result["quota"].push_back({{"flavor", each.flavor},
                               {"resource", each.resource},
                               {"nominal", format_quantity(each.nominal)},
                               {"used", format_quantity(each.used)},
                               {"borrowed", format_quantity(each.borrowed())},
                               {"free", format_quantity(each.free())}});
  }
  for (const auto& [who, held] : queue.holders)
    result["holders"].emplace_back(occupant_as_data(who))["holds"] = as_json(held);
  for (const QueueWaiter& each : queue.waiters) {
    result["line"]
        .emplace_back(occupant_as_data(each.who))
        .update({{"position", or_null(each.position)},
                 {"priority", or_null(each.priority)},
                 {"since", format_time(each.since)},
                 {"pods", each.pods},
                 {"reason", each.reason},
                 {"expectedStart", expected_start(each.notice)},
                 {"startsAfter", starts_after(each.notice)}});
  }
  return result;
}

}  // namespace

std::string queues_as_text(std::span<const QueueStatus> queues, Time now, const Style& style) {
  std::string text;
  for (const QueueStatus& queue : queues) {
    text += (text.empty() ? "" : "\n") + style.paint(Tone::kHeading, heading_of(queue)) + "\n";
    text += quota_table(queue, style) + holders_table(queue, style) + waiters_table(queue, now, style);
  }
  return text;
}

nlohmann::json queues_as_data(std::span<const QueueStatus> queues, std::span<const std::string> gaps) {
  nlohmann::json list = nlohmann::json::array();
  for (const QueueStatus& queue : queues) list.push_back(queue_as_data(queue));
  return {{"queues", std::move(list)}, {"unreadable", std::vector(gaps.begin(), gaps.end())}};
}

}  // namespace gangway::cli
