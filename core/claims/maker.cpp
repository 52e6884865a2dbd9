#include "core/claims/maker.h"

#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/claims/budgets.h"

namespace gangway {

Resources Maker::loan_from(const Workload& slot) const {
  Resources loan = slot.total();
  std::erase_if(loan, [&](const auto& held) {
    const auto scope = slots.find(held.first);
    return scope == slots.end() || !slot.run || slot.name != slot_id(*slot.run, scope->second, slot.queue);
  });
  return loan;
}

Maker read_maker(std::string_view mark) {
  if (mark.empty()) return {};
  JsonParser parser;
  const JsonView stored = parser.try_parse(mark);
  Maker maker{stored["run"].text()};
  for (const auto [name, scope] : stored["slots"].members()) maker.slots.emplace(name, scope.text());
  if (stored["step"]) maker.step = stored["step"].text();
  maker.exit = stored["exit"].is_true();
  return maker;
}

std::string write_maker(const Maker& maker) {
  nlohmann::json mark{{"run", maker.run_uid}, {"slots", maker.slots}};
  if (maker.step) mark["step"] = *maker.step;
  if (maker.exit) mark["exit"] = true;
  return to_text(mark);
}

}  // namespace gangway
