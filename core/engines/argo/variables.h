// Argo's `{{...}}` variables, as far as they can be read without its expression language.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/json_view.h"
#include "core/engines/argo/status.h"
#include "core/engines/common/fill_allowance.h"
#include "core/model/settings/settings.h"

namespace gangway::argo {

bool has_variables(std::string_view text);

// A plain word, so that YAML stays YAML whether or not the variable stood in quotes.
inline constexpr std::string_view kUnknownValue = "gangway-unknown-value";

class Variables {
 public:
  // What is not known here is looked up in `outer`, which must outlive this.
  explicit Variables(const Variables* outer = nullptr) : outer_(outer) {}

  // A name may be declared while its value is not known.
  void set(std::string name, std::optional<std::string> value);
  // Defines `<prefix>.outputs.*` as the outputs of the step or task whose node has `key`.
  void set_outputs(std::string prefix, std::string key, const WorkflowStatus& status);

  [[nodiscard]] bool declares(std::string_view name) const { return values_.contains(name); }
  // Whether `variable`, with its brackets, names a parameter that is declared nowhere, and so will never have a value.
  [[nodiscard]] bool is_undeclared_parameter(std::string_view variable) const;
  // One for the whole run.
  [[nodiscard]] FillAllowance& allowance() const { return outer_ != nullptr ? outer_->allowance() : allowance_; }
  // Nothing unless every variable in `text` is known.
  [[nodiscard]] std::optional<std::string> fill(std::string_view text) const;
  // With kUnknownValue in place of each variable that is not known.
  [[nodiscard]] std::string fill_known(std::string_view text) const;
  [[nodiscard]] Substitute substitute() const {
    return [this](std::string_view text) { return fill(text); };
  }

 private:
  [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> fill_or(std::string_view text,
                                                   const std::optional<std::string>& fallback) const;

  const Variables* outer_;
  mutable FillAllowance allowance_;
  const WorkflowStatus* status_ = nullptr;
  std::map<std::string, std::optional<std::string>, std::less<>> values_;
  std::map<std::string, std::string, std::less<>> producers_;
  // The outputs of loops, which every item of another loop may ask for.
  mutable std::map<std::string, std::optional<std::string>> gathered_;
};

}  // namespace gangway::argo
