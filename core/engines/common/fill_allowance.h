// Limits the text that is put in place of one run's variables, since a small manifest can repeat or double a value.
#pragma once

#include <string>

#include "core/model/run/limits.h"
#include "core/model/run/run.h"

namespace gangway {

class FillAllowance {
 public:
  // False once the allowance is used up. The variable then counts as not known.
  [[nodiscard]] bool take(std::size_t bytes) {
    if (is_used_up()) return false;
    bytes_ += bytes;
    return true;
  }
  [[nodiscard]] bool is_used_up() const { return bytes_ >= limit::kBytesFilled; }

  void note_cut_off(Run& run) const {
    if (is_used_up()) run.cut_off = std::to_string(limit::kBytesFilled >> 20) + " MiB of variables";
  }

 private:
  std::size_t bytes_ = 0;
};

}  // namespace gangway
