// The mark on a run that another run has started. Only the webhook writes it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/kueue/workload.h"

namespace gangway {

struct Maker {
  // Empty if there is no maker.
  std::string run_uid;
  // The slots that were held around the step that started the run, each with the path of the scope that held it. The
  // run would deadlock if it waited for one.
  std::map<std::string, std::string> slots;
  // The path of that step, or of a scope around all that it may have been. nullopt if an earlier release wrote the
  // mark.
  std::optional<std::string> step;
  // The step is a part of an exit handler.
  bool exit = false;

  // What the run may use of a slot's Workload that its maker has, or its maker's maker.
  [[nodiscard]] Resources loan_from(const Workload& slot) const;
};

Maker read_maker(std::string_view mark);
std::string write_maker(const Maker& maker);

}  // namespace gangway
