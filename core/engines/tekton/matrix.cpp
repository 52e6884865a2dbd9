#include "core/engines/tekton/matrix.h"

#include <algorithm>
#include <set>

namespace gangway::tekton {
namespace {

bool has(const auto& values, const auto& value) { return std::ranges::find(values, value) != values.end(); }

}  // namespace

Matrix::Matrix(JsonView matrix, const Variables& variables) {
  bool known = true;
  for (const JsonView param : matrix["params"].items()) {
    auto values = variables.spread(param["value"]);
    known &= values.has_value();
    params_.emplace_back(param["name"].text(), std::move(values).value_or(List()));
  }
  for (const JsonView entry : matrix["include"].items()) {
    Entry& values = include_.emplace_back();
    for (const JsonView param : entry["params"].items()) {
      values.emplace_back(param["name"].text(), variables.fill(param["value"].text()));
    }
  }
  if (params_.empty()) {
    extra_ = include_;
    for (const JsonView entry : matrix["include"].items())
      entry_names_.push_back(variables.fill(entry["name"].str()).value_or(""));
    const std::set<std::string> distinct(entry_names_.begin(), entry_names_.end());
    if (distinct.size() < entry_names_.size() || distinct.contains("")) entry_names_.clear();
    size_ = std::max<std::int64_t>(std::ssize(include_), 1);
    return;
  }
  if (!known) return;
  product_ = 1;
  for (const auto& param : params_) product_ = std::min<std::int64_t>(product_ * std::ssize(param.second), INT32_MAX);
  std::int64_t size = product_;
  for (const Entry& entry : include_) {
    const auto added = added_by(entry);
    if (!added) return;
    size += *added;
    if (is_new(entry, extra_)) extra_.push_back(entry);
  }
  // An empty array has the whole task skipped.
  size_ = product_ == 0 ? 0 : size;
}

std::optional<std::int64_t> Matrix::size() const { return size_; }

const List* Matrix::values_of(const std::string& name) const {
  const auto found = std::ranges::find(params_, name, [](const auto& param) { return param.first; });
  return found == params_.end() ? nullptr : &found->second;
}

// Tekton makes a TaskRun for each new value up to the first old one, even where they form a single combination.
std::optional<std::int64_t> Matrix::added_by(const Entry& entry) const {
  std::int64_t added = 0;
  for (const auto& [name, value] : entry) {
    const List* values = values_of(name);
    if (values == nullptr) continue;
    if (value && has(*values, value)) break;
    if (!value || has(*values, Text())) return std::nullopt;
    ++added;
  }
  return added;
}

bool Matrix::is_new(const Entry& entry, const std::vector<Entry>& added) const {
  const auto is_in_matrix = [&](const auto& param) { return values_of(param.first) != nullptr; };
  const auto is_old = [&](const auto& param) {
    return (is_in_matrix(param) && has(*values_of(param.first), param.second)) ||
           std::ranges::any_of(added, [&](const Entry& earlier) { return has(earlier, param); });
  };
  return std::ranges::any_of(entry, is_in_matrix) && std::ranges::none_of(entry, is_old);
}

Matrix::Combination Matrix::combination(std::int64_t index) const {
  if (index >= product_) {
    const auto extra = static_cast<std::size_t>(index - product_);
    return extra < extra_.size() ? Combination(extra_[extra].begin(), extra_[extra].end()) : Combination();
  }
  // The first parameter varies fastest.
  Combination values;
  for (const auto& [name, list] : params_) {
    values[name] = list[static_cast<std::size_t>(index % std::ssize(list))];
    index /= std::ssize(list);
  }
  const auto agrees = [&](const auto& param) {
    return !values.contains(param.first) || values.at(param.first) == param.second;
  };
  for (const Entry& entry : include_) {
    if (std::ranges::all_of(entry, agrees)) values.insert(entry.begin(), entry.end());
  }
  return values;
}

void Matrix::define(std::optional<int> index, Variables& variables) const {
  if (index && size_) {
    for (const auto& [name, value] : combination(*index)) variables.set("params." + name, value);
    return;
  }
  for (const auto& param : params_) variables.set("params." + param.first, std::nullopt);
  for (const Entry& entry : include_) {
    for (const auto& param : entry) variables.set("params." + param.first, std::nullopt);
  }
}

}  // namespace gangway::tekton
