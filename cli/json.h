// What the commands' `-o json` has in common.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

#include "core/model/kubernetes/resources.h"
#include "core/model/run/finding.h"
#include "core/model/stored/notice.h"

namespace gangway::cli {

template <class Value>
nlohmann::json or_null(const std::optional<Value>& value) {
  return value ? nlohmann::json(*value) : nlohmann::json();
}

inline nlohmann::json or_null(const std::string& text) {
  return text.empty() ? nlohmann::json() : nlohmann::json(text);
}

inline nlohmann::json as_json(const Resources& resources) {
  auto map = nlohmann::json::object();
  for (const auto& [name, amount] : resources) map[name] = format_quantity(amount);
  return map;
}

inline nlohmann::json as_json(const Finding& finding) {
  return {{"severity", severity_name(finding.severity)},
          {"code", finding.code},
          {"path", finding.path},
          {"message", finding.message},
          {"fix", finding.fix}};
}

inline nlohmann::json expected_start(const std::optional<Notice>& notice) {
  if (!notice || !notice->start) return {};
  return {{"earliest", format_time(notice->start->earliest)}, {"latest", format_time(notice->start->latest)}};
}

inline nlohmann::json starts_after(const std::optional<Notice>& notice) {
  if (!notice || !notice->after) return {};
  const auto& [run, since, is_one_of_several, is_late] = *notice->after;
  return {{"run", or_null(run)}, {"since", format_time(since)}, {"orAnother", is_one_of_several}, {"late", is_late}};
}

// In ASCII, so that no character of a name can drive a terminal.
inline std::string indented(const nlohmann::json& value) {
  return value.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace gangway::cli
