// Tekton's `$(...)` variables: parameters, results and the run's context.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_view.h"
#include "core/engines/common/fill_allowance.h"
#include "core/model/settings/settings.h"

namespace gangway::tekton {

// nullopt while it is not known.
using Text = std::optional<std::string>;
using List = std::vector<Text>;

bool has_variables(std::string_view text);
// The tasks whose results `text` refers to.
std::vector<std::string> producers_in(std::string_view text);

class Variables {
 public:
  // What is not declared here is looked up in `outer`, which must outlive this.
  explicit Variables(const Variables* outer = nullptr) : outer_(outer) {}

  void set(const std::string& name, Text text) { values_[name] = {std::move(text), std::nullopt}; }
  // A string, an array or an object, whose own variables are those of `from`. An absent one is declared as not known.
  void set(const std::string& name, JsonView value, const Variables& from);
  // Sets `params.<name>` to the `field` of each of `params`.
  void set_params(JsonView params, std::string_view field, const Variables& from);

  [[nodiscard]] bool declares(std::string_view name) const { return find(name) != nullptr; }
  // Whether `variable`, with its brackets, names a parameter that is declared nowhere, and so will never have a value.
  [[nodiscard]] bool is_undeclared_parameter(std::string_view variable) const;
  // One for the whole run.
  [[nodiscard]] FillAllowance& allowance() const { return outer_ != nullptr ? outer_->allowance() : allowance_; }
  // Nothing unless every variable in `text` is known.
  [[nodiscard]] Text fill(std::string_view text) const;
  // An array with the arrays inside it spread out, or a reference to one. Nothing unless its length is known.
  [[nodiscard]] std::optional<List> spread(JsonView value) const;
  [[nodiscard]] Substitute substitute() const {
    return [this](std::string_view text) { return fill(text); };
  }

 private:
  struct Value {
    Text text;
    std::optional<List> list;
    // It is an array, though its items may not be known.
    bool is_array = false;
  };

  [[nodiscard]] const Value* find(std::string_view name) const;
  [[nodiscard]] Text text_of(const std::string& name) const;
  [[nodiscard]] std::optional<List> list_of(std::string_view reference) const;

  const Variables* outer_;
  mutable FillAllowance allowance_;
  std::map<std::string, Value, std::less<>> values_;
};

}  // namespace gangway::tekton
