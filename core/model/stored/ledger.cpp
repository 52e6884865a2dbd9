#include "core/model/stored/ledger.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/json_patch.h"
#include "core/base/json_view.h"
#include "core/base/text.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

using nlohmann::json;

constexpr int kVersion = 1;

int read_count(JsonView value) {
  return static_cast<int>(std::clamp<std::int64_t>(value.integer().value_or(0), 0, 1 << 30));
}

UnknownFields read_unknown(JsonView object, std::initializer_list<std::string_view> known) {
  UnknownFields fields;
  for (const auto [name, value] : object.members()) {
    if (std::ranges::count(known, name) == 0) fields.emplace(name, value.dump());
  }
  return fields;
}

json with_unknown(json object, const UnknownFields& fields) {
  for (const auto& [name, value] : fields) object[name] = json::parse(value);
  return object;
}

std::optional<Selection> read_selection(JsonView stored) {
  Selection selection{.round = read_count(stored["round"])};
  for (const JsonView position : stored["members"].items()) selection.members.insert(read_count(position));
  return selection.members.empty() ? std::nullopt : std::optional(std::move(selection));
}

GangRecord read_gang(JsonView gang) {
  return {.group = gang["group"].text(),
          .round = read_count(gang["round"]),
          .stopping = gang["stopping"].text(),
          .stop = read_stop(gang["why"].str(), gang["cause"].str(), gang["again"].is_true()),
          .false_starts = read_count(gang["falseStarts"]),
          .not_before = parse_time(gang["notBefore"].str()),
          .selection = read_selection(gang["selection"]),
          .unknown = read_unknown(
              gang, {"group", "round", "stopping", "why", "cause", "again", "falseStarts", "notBefore", "selection"})};
}

json write_gang(const GangRecord& gang) {
  json out{{"group", gang.group}, {"round", gang.round}};
  if (!gang.stopping.empty()) {
    out.update({{"stopping", gang.stopping},
                {"why", stored_message(gang.stop)},
                {"cause", cause_name(gang.stop.cause)},
                {"again", gang.stop.runs_again}});
  }
  if (gang.false_starts > 0) out["falseStarts"] = gang.false_starts;
  if (gang.not_before) out["notBefore"] = format_micro_time(*gang.not_before);
  if (gang.selection) out["selection"] = {{"members", gang.selection->members}, {"round", gang.selection->round}};
  return with_unknown(std::move(out), gang.unknown);
}

KeyRecord read_keys(JsonView stored) {
  KeyRecord keys;
  for (const JsonView key : stored["held"].items()) keys.held.insert(key.text());
  for (const auto [key, winner] : stored["superseded"].members()) keys.superseded.emplace(key, winner.text());
  if (const auto since = parse_time(stored["cancelled"]["since"].str()))
    keys.cancelled = {stored["cancelled"]["by"].text(), *since};
  return keys;
}

json write_keys(const KeyRecord& keys) {
  json out;
  if (!keys.held.empty()) out["held"] = keys.held;
  if (!keys.superseded.empty()) out["superseded"] = keys.superseded;
  if (keys.cancelled)
    out["cancelled"] = {{"by", keys.cancelled->by}, {"since", format_micro_time(keys.cancelled->since)}};
  return out;
}

FlavorRecords read_flavors(JsonView stored) {
  FlavorRecords records;
  for (const auto [flavor, lost] : stored.members()) {
    FlavorRecord& record = records[std::string(flavor)];
    record.left = static_cast<int>(std::clamp<std::int64_t>(lost["left"].integer().value_or(0), 0, 1 << 30));
    for (const JsonView attempt : lost["lost"].items()) record.attempts.insert(attempt.text());
  }
  return records;
}

PastAttempt read_attempt(JsonView stored) {
  const auto time = [&](const char* field) { return parse_time(stored[field].str()).value_or(Time()); };
  return {stored["pod"].text(), stored["step"].text(), time("created"),    time("started"),
          time("ended"),        stored["why"].text(),  stored["by"].text()};
}

json write_attempt(const PastAttempt& attempt) {
  json out{{"pod", attempt.pod_uid},
           {"step", attempt.path},
           {"created", format_time(attempt.created)},
           {"ended", format_time(attempt.ended)},
           {"why", attempt.message}};
  if (attempt.started != Time()) out["started"] = format_time(attempt.started);
  if (!attempt.preemptor.empty()) out["by"] = attempt.preemptor;
  return out;
}

}  // namespace

std::string requeue_key(std::string_view instance) { return fingerprint(instance).substr(0, 10); }

Requeues Ledger::requeues_of(std::string_view instance) const {
  if (requeues.empty()) return {};
  const std::string key = requeue_key(instance);
  const auto count_in = [&](const auto& counts) { return counts.contains(key) ? counts.at(key) : 0; };
  return {count_in(requeues), count_in(losses)};
}

GangRecord Ledger::record_of(const std::string& gang) const {
  const auto found = gangs.find(gang);
  return found == gangs.end() ? GangRecord{.group = gang} : found->second;
}

Ledger read_ledger(std::string_view text, std::string_view run_uid) {
  Ledger ledger;
  if (text.empty()) return ledger;
  JsonParser parser;
  const JsonView stored = parser.try_parse(text);
  if (stored["run"].str() != run_uid && stored["run"].str() != kAnyRun) return ledger;

  // Authors can edit the annotation, so it may name only this run's own objects.
  const auto is_own = [tag = run_tag(run_uid)](std::string_view name) {
    return tag_in(name) == tag && is_dns_subdomain(name);
  };
  if (const JsonView pause = stored["pause"]) {
    ledger.pause = {pause["reason"].text(), parse_time(pause["since"].str()).value_or(Time()), pause["now"].is_true(),
                    read_unknown(pause, {"reason", "since", "now"})};
  }
  for (const auto [name, gang] : stored["gangs"].members()) {
    if (is_own(gang["group"].str())) ledger.gangs.emplace(name, read_gang(gang));
  }
  for (const auto [scope, since] : stored["clocks"].members()) {
    if (const auto time = parse_time(since.str())) ledger.clocks.emplace(scope, *time);
  }
  for (const JsonView id : stored["noted"].items()) ledger.noted.insert(id.text());
  for (const auto [name, scheduler] : stored["placed"].members()) {
    if (is_own(name)) ledger.scheduler_groups.emplace(name, scheduler.text());
  }
  for (const auto [name, gang] : stored["services"].members()) {
    if (is_own(name)) ledger.services.emplace(name, gang.text());
  }
  for (const auto [claim, flavors] : stored["flavors"].members()) ledger.flavors.emplace(claim, read_flavors(flavors));
  for (const JsonView attempt : stored["attempts"].items()) ledger.attempts.push_back(read_attempt(attempt));
  for (const auto [step, count] : stored["requeues"].members()) ledger.requeues.emplace(step, read_count(count));
  for (const auto [step, count] : stored["losses"].members()) ledger.losses.emplace(step, read_count(count));
  ledger.keys = read_keys(stored["keys"]);
  if (const auto since = parse_time(stored["first"]["since"].str())) {
    ledger.right_of_way = {.since = *since};
    for (const JsonView path : stored["first"]["paths"].items()) ledger.right_of_way->paths.insert(path.text());
  }
  ledger.woken = parse_time(stored["woken"].str());
  if (const auto version = stored["version"].integer(); version > kVersion) ledger.later_version = version;
  ledger.unknown = read_unknown(stored, {"version", "run", "pause", "gangs", "clocks", "noted", "placed", "requeues",
                                         "losses", "keys", "first", "woken", "services", "flavors", "attempts"});
  return ledger;
}

Ledger ledger_for_copy(std::string_view text) {
  JsonParser parser;
  const Ledger whole = read_ledger(text, parser.try_parse(text)["run"].str());
  return {.pause = whole.pause, .keys = whole.keys};
}

std::string write_ledger(const Ledger& ledger, std::string_view run_uid) {
  if (ledger == Ledger()) return "";
  json out{{"version", ledger.later_version.value_or(kVersion)}, {"run", run_uid}};
  if (const auto& pause = ledger.pause) {
    out["pause"] = {{"reason", pause->reason}, {"since", format_micro_time(pause->since)}, {"now", pause->stops_steps}};
    out["pause"] = with_unknown(std::move(out["pause"]), pause->unknown);
  }
  for (const auto& [name, gang] : ledger.gangs) out["gangs"][name] = write_gang(gang);
  for (const auto& [scope, since] : ledger.clocks) out["clocks"][scope] = format_micro_time(since);
  if (!ledger.noted.empty()) out["noted"] = ledger.noted;
  if (!ledger.scheduler_groups.empty()) out["placed"] = ledger.scheduler_groups;
  if (!ledger.services.empty()) out["services"] = ledger.services;
  for (const auto& [claim, records] : ledger.flavors) {
    for (const auto& [flavor, record] : records)
      out["flavors"][claim][flavor] = {{"left", record.left}, {"lost", record.attempts}};
  }
  for (const PastAttempt& attempt : ledger.attempts) out["attempts"].push_back(write_attempt(attempt));
  if (!ledger.requeues.empty()) out["requeues"] = ledger.requeues;
  if (!ledger.losses.empty()) out["losses"] = ledger.losses;
  if (ledger.keys != KeyRecord()) out["keys"] = write_keys(ledger.keys);
  if (const auto& way = ledger.right_of_way)
    out["first"] = {{"paths", way->paths}, {"since", format_micro_time(way->since)}};
  if (ledger.woken) out["woken"] = format_micro_time(*ledger.woken);
  return to_text(with_unknown(std::move(out), ledger.unknown));
}

}  // namespace gangway
