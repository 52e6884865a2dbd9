#include "core/planner/family.h"

#include <fmt/format.h>

namespace gangway {

void Family::add_maker(const Run& maker, const Maker& mark) {
  makers.push_back({run_key(maker.ref), mark.step});
  // An exit handler runs because its run was cancelled.
  if (const auto& cancelled = maker.ledger.keys.cancelled; cancelled && !mark.exit) {
    makers_cancellation =
        fmt::format("run {}, which started it, has been cancelled by run {}", maker.ref.name, cancelled->by);
    cancelled_by = cancelled->by;
  }
  const auto& pause = maker.ledger.pause;
  if (!pause || maker.ended || maker.stopping || (makers_pause && makers_pause->stops_steps)) return;
  makers_pause = {fmt::format("run {}, which started it, is paused", maker.ref.name), pause->since, pause->stops_steps};
}

}  // namespace gangway
