// The items of a step's or task's withItems, withParam or withSequence.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/json_view.h"
#include "core/engines/argo/variables.h"

namespace gangway::argo {

class LoopItems {
 public:
  static bool is_loop(JsonView call);

  LoopItems(JsonView call, const Variables& variables);

  // nullopt if the list cannot be read, or not yet.
  [[nodiscard]] std::optional<std::int64_t> length() const { return length_; }
  // Sets `item` and `item.<field>`, where they are known.
  void define_item(int index, Variables& variables) const;

 private:
  void read_sequence(JsonView sequence, const Variables& variables);

  std::optional<std::int64_t> length_;
  JsonParser parser_;
  std::vector<JsonView> items_;
  std::int64_t start_ = 0;
  int stride_ = 0;
};

}  // namespace gangway::argo
