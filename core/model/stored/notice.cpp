#include "core/model/stored/notice.h"

#include "core/base/json_patch.h"
#include "core/base/json_view.h"

namespace gangway {

bool is_narrow(const TimeRange& range, Time now) {
  const Duration start = std::max(Duration(0), range.earliest - now);
  return range.latest - now <= std::max<Duration>(5 * start, start + std::chrono::minutes(2));
}

Notices read_notices(std::string_view annotation) {
  Notices notices;
  if (annotation.empty()) return notices;
  JsonParser parser;
  for (const auto [queue, stored] : parser.try_parse(annotation).members()) {
    const auto written = parse_time(stored["written"].str());
    const auto position = stored["position"].integer().value_or(0);
    if (!written || position < 1 || position > INT32_MAX) continue;
    Notice notice{*written, static_cast<int>(position), std::nullopt, stored["heldBack"].is_true()};
    const auto earliest = parse_time(stored["earliest"].str());
    const auto latest = parse_time(stored["latest"].str());
    if (earliest && latest) notice.start = {*earliest, *latest};
    const JsonView after = stored["after"];
    if (const auto since = parse_time(after["since"].str()))
      notice.after = {after["run"].text(), *since, after["orAnother"].is_true(), after["late"].is_true()};
    notices.emplace(queue, notice);
  }
  return notices;
}

std::string write_notices(const Notices& notices) {
  nlohmann::json all;
  for (const auto& [queue, notice] : notices) {
    nlohmann::json& stored = all[queue] = {{"written", format_time(notice.written)}, {"position", notice.position}};
    if (notice.held_back) stored["heldBack"] = true;
    if (const auto& after = notice.after) {
      stored["after"] = {{"run", after->run},
                         {"since", format_time(after->since)},
                         {"orAnother", after->is_one_of_several},
                         {"late", after->is_late}};
    }
    if (!notice.start) continue;
    stored["earliest"] = format_time(notice.start->earliest);
    stored["latest"] = format_time(notice.start->latest);
  }
  return notices.empty() ? "" : to_text(all);
}

}  // namespace gangway
