// The combinations of a task's matrix, in the order and number in which Tekton makes TaskRuns for them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/engines/tekton/variables.h"

namespace gangway::tekton {

class Matrix {
 public:
  Matrix(JsonView matrix, const Variables& variables);

  // nullopt while it hangs on a value that is not known. A task without a matrix has one.
  [[nodiscard]] std::optional<std::int64_t> size() const;
  // The name of each entry, if the matrix has only `include` and all its entries have different names. Otherwise none.
  [[nodiscard]] const std::vector<std::string>& entry_names() const { return entry_names_; }
  // Sets the parameters of one combination. Without an index, or a size, they are declared as not known.
  void define(std::optional<int> index, Variables& variables) const;

 private:
  using Combination = std::map<std::string, Text>;
  using Entry = std::vector<std::pair<std::string, Text>>;

  [[nodiscard]] const List* values_of(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> added_by(const Entry& entry) const;
  [[nodiscard]] bool is_new(const Entry& entry, const std::vector<Entry>& added) const;
  [[nodiscard]] Combination combination(std::int64_t index) const;

  std::vector<std::pair<std::string, List>> params_;
  std::vector<Entry> include_;
  // The entries of `include` that are combinations of their own.
  std::vector<Entry> extra_;
  std::vector<std::string> entry_names_;
  std::int64_t product_ = 0;
  std::optional<std::int64_t> size_;
};

}  // namespace gangway::tekton
