#include "core/engines/argo/variables.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/base/text.h"

namespace gangway::argo {
namespace {

using nlohmann::json;

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kOutputs = ".outputs.";
constexpr std::string_view kParameter = "parameters.";

std::optional<std::string> output_of(JsonView node, std::string_view name) {
  const JsonView outputs = node["outputs"];
  if (name == "result") return outputs["result"] ? std::optional(outputs["result"].text()) : std::nullopt;
  json all = json::object();
  for (const JsonView parameter : outputs["parameters"].items()) {
    if (!parameter["value"]) continue;
    if (name == "parameters") all[parameter["name"].text()] = parameter["value"].text();
    if (name.starts_with(kParameter) && parameter["name"].str() == name.substr(kParameter.size()))
      return parameter["value"].text();
  }
  return all.empty() ? std::nullopt : std::optional(to_text(all));
}

// A loop's output is the list of its successful items' outputs.
std::optional<std::string> gather(const WorkflowStatus& status, const std::string& key, std::string_view name) {
  std::string list;
  JsonParser parser;
  for (int index = 0; index < status.items_seen(key); ++index) {
    const JsonView item = status.find(fmt::format("{}({}:)", key, index));
    if (!has_ended(progress_of(item))) return std::nullopt;
    const auto value = item["phase"].str() == "Succeeded" ? output_of(item, name) : std::nullopt;
    if (value) list += (list.empty() ? "" : ",") + (parser.try_parse(*value) ? *value : to_text(*value));
  }
  return "[" + list + "]";
}

}  // namespace

bool has_variables(std::string_view text) { return text.find("}}", text.find("{{")) != kNowhere; }

void Variables::set(std::string name, std::optional<std::string> value) {
  values_.insert_or_assign(std::move(name), std::move(value));
}

void Variables::set_outputs(std::string prefix, std::string key, const WorkflowStatus& status) {
  status_ = &status;
  producers_.emplace(std::move(prefix), std::move(key));
}

std::optional<std::string> Variables::find(std::string_view name) const {
  if (const auto value = values_.find(name); value != values_.end()) return value->second;
  const auto outputs = name.find(kOutputs);
  if (const auto producer = producers_.find(name.substr(0, outputs));
      outputs != kNowhere && producer != producers_.end()) {
    const auto output = name.substr(outputs + kOutputs.size());
    if (status_->items_seen(producer->second) > 0) {
      const auto [list, fresh] = gathered_.try_emplace(std::string(name));
      if (fresh) list->second = gather(*status_, producer->second, output);
      return list->second;
    }
    const JsonView node = status_->find(producer->second);
    return has_ended(progress_of(node)) ? output_of(node, output) : std::nullopt;
  }
  return outer_ != nullptr ? outer_->find(name) : std::nullopt;
}

bool Variables::is_undeclared_parameter(std::string_view variable) const {
  if (!has_variables(variable)) return false;
  const auto name = trim(variable.substr(2, variable.size() - 4));
  if (!name.starts_with("inputs.parameters.") && !name.starts_with("workflow.parameters.")) return false;
  return !declares(name) && (outer_ == nullptr || outer_->is_undeclared_parameter(variable));
}

std::optional<std::string> Variables::fill(std::string_view text) const { return fill_or(text, std::nullopt); }

std::string Variables::fill_known(std::string_view text) const {
  return fill_or(text, std::string(kUnknownValue)).value_or("");
}

std::optional<std::string> Variables::fill_or(std::string_view text, const std::optional<std::string>& fallback) const {
  std::string filled;
  while (has_variables(text)) {
    const auto open = text.find("{{");
    const auto close = text.find("}}", open);
    auto name = trim(text.substr(open + 2, close - open - 2));
    // An expression that is just one name has that name's value.
    if (name.starts_with('=')) name = trim(name.substr(1));
    auto value = allowance().is_used_up() ? std::nullopt : find(name);
    if (!value || !allowance().take(value->size())) value = fallback;
    if (!value) return std::nullopt;
    filled.append(text.substr(0, open)).append(*value);
    text.remove_prefix(close + 2);
  }
  return filled.append(text);
}

}  // namespace gangway::argo
