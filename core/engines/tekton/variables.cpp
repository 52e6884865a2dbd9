#include "core/engines/tekton/variables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace gangway::tekton {
namespace {

constexpr auto kNowhere = std::string_view::npos;
// Arrays can be spread into each other, and so grow as a product.
constexpr std::size_t kLongestList = 50'000;

struct Reference {
  std::size_t begin;
  std::size_t end;
  // With `params["a.b"]` written as `params.a.b`.
  std::string name;
};

std::string with_dots(std::string_view name) {
  const auto open = name.find('[');
  if (open == kNowhere || name.find_first_of("\"'", open) != open + 1) return std::string(name);
  const auto close = name.find(fmt::format("{}]", name[open + 1]), open + 2);
  if (close == kNowhere) return std::string(name);
  return fmt::format("{}.{}{}", name.substr(0, open), name.substr(open + 2, close - open - 2), name.substr(close + 2));
}

// Any other `$(...)` is a shell's, or plain text.
std::optional<Reference> next_reference(std::string_view text, std::size_t from) {
  constexpr std::array<std::string_view, 4> kRoots{"params.", "params[", "tasks.", "context."};
  for (auto begin = text.find("$(", from); begin != kNowhere; begin = text.find("$(", begin + 2)) {
    const auto rest = text.substr(begin + 2);
    if (std::ranges::none_of(kRoots, [&](std::string_view root) { return rest.starts_with(root); })) continue;
    const auto close = rest.find(')');
    if (close == kNowhere) break;
    return Reference{begin, begin + close + 3, with_dots(rest.substr(0, close))};
  }
  return std::nullopt;
}

// The variable's name, if `text` is one variable and nothing else.
std::optional<std::string> sole_reference(std::string_view text) {
  auto reference = next_reference(text, 0);
  if (!reference || reference->begin != 0 || reference->end != text.size()) return std::nullopt;
  return std::move(reference->name);
}

}  // namespace

bool has_variables(std::string_view text) { return next_reference(text, 0).has_value(); }

std::vector<std::string> producers_in(std::string_view text) {
  constexpr std::string_view kPrefix = "tasks.";
  std::vector<std::string> tasks;
  for (auto found = next_reference(text, 0); found; found = next_reference(text, found->end)) {
    const auto end = found->name.find(".results", kPrefix.size());
    if (found->name.starts_with(kPrefix) && end != kNowhere) {
      tasks.push_back(found->name.substr(kPrefix.size(), end - kPrefix.size()));
    }
  }
  return tasks;
}

void Variables::set(const std::string& name, JsonView value, const Variables& from) {
  for (const auto [key, member] : value.members()) set(fmt::format("{}.{}", name, key), from.fill(member.text()));
  const bool is_text = value && !value.is_array() && !value.is_object();
  values_[name] = {is_text ? from.fill(value.text()) : std::nullopt, from.spread(value)};
}

void Variables::set_params(JsonView params, std::string_view field, const Variables& from) {
  for (const JsonView param : params.items()) {
    const std::string name = "params." + param["name"].text();
    set(name, param[field], from);
    values_[name].is_array = param["type"].str() == "array";
  }
}

const Variables::Value* Variables::find(std::string_view name) const {
  if (const auto found = values_.find(name); found != values_.end()) return &found->second;
  return outer_ != nullptr ? outer_->find(name) : nullptr;
}

Text Variables::text_of(const std::string& name) const {
  const auto open = name.ends_with(']') ? name.rfind('[') : kNowhere;
  const Value* value = find(std::string_view(name).substr(0, open));
  if (value == nullptr) return std::nullopt;
  if (open == kNowhere) return value->text;
  const auto index = parse_integer(name.substr(open + 1, name.size() - open - 2)).value_or(-1);
  if (!value->list || index < 0 || index >= std::ssize(*value->list)) return std::nullopt;
  return (*value->list)[static_cast<std::size_t>(index)];
}

bool Variables::is_undeclared_parameter(std::string_view variable) const {
  const std::string name = sole_reference(variable).value_or("");
  // An object's key or an array's index follows the name that is declared.
  return name.starts_with("params.") && !declares(name) && !declares(name.substr(0, name.find_last_of(".[")));
}

Text Variables::fill(std::string_view text) const {
  std::string filled;
  std::size_t from = 0;
  while (const auto reference = next_reference(text, from)) {
    const Text value = allowance().is_used_up() ? std::nullopt : text_of(reference->name);
    if (!value || !allowance().take(value->size())) return std::nullopt;
    filled.append(text.substr(from, reference->begin - from)).append(*value);
    from = reference->end;
  }
  return filled.append(text.substr(from));
}

std::optional<List> Variables::list_of(std::string_view reference) const {
  const Value* value = find(reference.ends_with("[*]") ? reference.substr(0, reference.size() - 3) : reference);
  if (value == nullptr || !value->list || allowance().is_used_up()) return std::nullopt;
  std::size_t bytes = 0;
  for (const Text& item : *value->list) bytes += sizeof(item) + (item ? item->size() : 0);
  return allowance().take(bytes) ? value->list : std::nullopt;
}

std::optional<List> Variables::spread(JsonView value) const {
  if (!value.is_array()) return list_of(sole_reference(value.str()).value_or(""));
  List list;
  for (const JsonView item : value.items()) {
    const auto name = sole_reference(item.str()).value_or("");
    if (const auto inner = list_of(name)) {
      list.insert(list.end(), inner->begin(), inner->end());
    } else if (const Value* named = find(name); name.ends_with("[*]") || (named != nullptr && named->is_array) ||
                                                (!name.empty() && allowance().is_used_up())) {
      return std::nullopt;
    } else {
      list.push_back(fill(item.text()));
    }
    if (list.size() > kLongestList) return std::nullopt;
  }
  return list;
}

}  // namespace gangway::tekton
