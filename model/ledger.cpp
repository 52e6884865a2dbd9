#include "model/ledger.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json_patch.h"
#include "base/json_view.h"
#include "model/names.h"

namespace gangway {
namespace {

using nlohmann::json;

constexpr int kVersion = 1;

int read_count(JsonView value) {
  return static_cast<int>(std::clamp<std::int64_t>(value.integer().value_or(0), 0, 1 << 30));
}

GangRecord read_gang(JsonView gang) {
  return {.group = gang["group"].text(),
          .round = read_count(gang["round"]),
          .stopping = gang["stopping"].text(),
          .why = gang["why"].text(),
          .false_starts = read_count(gang["falseStarts"]),
          .not_before = parse_time(gang["notBefore"].str())};
}

json write_gang(const GangRecord& gang) {
  json out{{"group", gang.group}, {"round", gang.round}};
  if (!gang.stopping.empty()) out.update({{"stopping", gang.stopping}, {"why", gang.why}});
  if (gang.false_starts > 0) out["falseStarts"] = gang.false_starts;
  if (gang.not_before) out["notBefore"] = format_micro_time(*gang.not_before);
  return out;
}

}  // namespace

Ledger read_ledger(std::string_view text, std::string_view run_uid) {
  Ledger ledger;
  if (text.empty()) return ledger;
  JsonParser parser;
  const JsonView stored = parser.try_parse(text);
  if (stored["run"].str() != run_uid) return ledger;

  // Authors can edit the annotation, so it may name only this run's own objects.
  const auto is_own = [tag = run_tag(run_uid)](std::string_view name) {
    return tag_in(name) == tag && is_dns_subdomain(name);
  };
  if (const JsonView pause = stored["pause"]) {
    ledger.pause = {pause["reason"].text(), parse_time(pause["since"].str()).value_or(Time()), pause["now"].is_true()};
  }
  for (const auto [name, gang] : stored["gangs"].members()) {
    if (is_own(gang["group"].str())) ledger.gangs.emplace(name, read_gang(gang));
  }
  for (const auto [scope, since] : stored["clocks"].members()) {
    if (const auto time = parse_time(since.str())) ledger.clocks.emplace(scope, *time);
  }
  for (const JsonView id : stored["noted"].items()) ledger.noted.insert(id.text());
  for (const auto [name, scheduler] : stored["placed"].members()) {
    if (is_own(name)) ledger.placed.emplace(name, scheduler.text());
  }
  ledger.woken = parse_time(stored["woken"].str());
  return ledger;
}

std::string write_ledger(const Ledger& ledger, std::string_view run_uid) {
  if (ledger == Ledger()) return "";
  json out{{"version", kVersion}, {"run", run_uid}};
  if (const auto& pause = ledger.pause) {
    out["pause"] = {{"reason", pause->reason}, {"since", format_micro_time(pause->since)}, {"now", pause->now}};
  }
  for (const auto& [name, gang] : ledger.gangs) out["gangs"][name] = write_gang(gang);
  for (const auto& [scope, since] : ledger.clocks) out["clocks"][scope] = format_micro_time(since);
  if (!ledger.noted.empty()) out["noted"] = ledger.noted;
  if (!ledger.placed.empty()) out["placed"] = ledger.placed;
  if (ledger.woken) out["woken"] = format_micro_time(*ledger.woken);
  return to_text(out);
}

}  // namespace gangway
