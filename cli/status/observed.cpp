#include "cli/status/observed.h"

#include <fmt/format.h>

#include "cli/json.h"
#include "core/advice/advise.h"
#include "core/base/json_patch.h"

namespace gangway::cli {
namespace {

void take_in(const Source& source, JsonView object, const Cache& cache, Observation& observation) {
  // The run is judged as it was submitted, without its status.
  auto fresh = nlohmann::json::parse(object.dump());
  fresh.erase("status");
  fresh["apiVersion"] = fmt::format("{}/{}", source.api.group, source.api.version);
  fresh["kind"] = source.api.kind;
  JsonParser parser;
  const JsonView submitted = parser.parse(to_text(fresh));
  if (source.engine->part_of(submitted)) return;
  const Advice advice =
      advise(submitted, *source.engine, source.api, {cache.site(observation.ns), cache, cache.queues()});
  std::set<std::string> gangs;
  std::set<std::string> refusals;
  for (const GangOutline& gang : advice.outline.gangs)
    gangs.insert(fmt::format("{} of {}, in queue {}", gang.title,
                             gang.size ? std::to_string(*gang.size) : "a size known at run time", gang.policy.queue));
  for (const Finding& finding : advice.findings) {
    if (finding.severity == Severity::kError) refusals.insert(one_line(finding));
  }
  ++observation.runs;
  for (const auto& [found, tallies] : {std::tie(gangs, observation.gangs), std::tie(refusals, observation.refusals)}) {
    for (const std::string& each : found)
      ++tallies.try_emplace(each, Observation::Tally{0, advice.run.ref.name}).first->second.runs;
  }
}

}  // namespace

std::vector<Observation> observe(Session& session, const ClusterView& cluster) {
  std::set<std::string> namespaces;
  for (const RunKey& key : cluster.cache.run_keys()) {
    if (cluster.cache.site(namespace_of(key)).ns.mode == Mode::kObserve) namespaces.insert(namespace_of(key));
  }
  std::vector<Observation> all;
  for (const std::string& ns : namespaces) {
    Observation& observation = all.emplace_back(Observation{ns});
    for (const Source* source : cluster.served) {
      if (source->role != Source::Role::kRun) continue;
      for (const JsonView object : session.list(resource_of(source->api), {ns}).items)
        take_in(*source, object, cluster.cache, observation);
    }
  }
  return all;
}

std::string observations_as_text(std::span<const Observation> observations, const Style& style) {
  std::string text;
  const auto list = [&](const char* verb, const std::map<std::string, Observation::Tally>& tallies) {
    if (tallies.empty()) text += fmt::format("  None would have {}.\n", verb);
    for (const auto& [what, tally] : tallies)
      text += "  " +
              style.paint(Tone::kPlain,
                          fmt::format("{} would have {}, such as {}: {}", tally.runs, verb, tally.example, what)) +
              "\n";
  };
  for (const Observation& each : observations) {
    text += "\n" +
            style.paint(Tone::kHeading,
                        fmt::format("Namespace {} is only observed. Of its {}:", each.ns, counted(each.runs, "run"))) +
            "\n";
    list("had a gang", each.gangs);
    list("been refused", each.refusals);
  }
  return text;
}

nlohmann::json observations_as_data(std::span<const Observation> observations) {
  using nlohmann::json;
  const auto list = [](const std::map<std::string, Observation::Tally>& tallies) {
    json all = json::array();
    for (const auto& [what, tally] : tallies)
      all.push_back({{"message", what}, {"runs", tally.runs}, {"example", tally.example}});
    return all;
  };
  json all = json::array();
  for (const Observation& each : observations)
    all.push_back(
        {{"namespace", each.ns}, {"runs", each.runs}, {"gangs", list(each.gangs)}, {"refusals", list(each.refusals)}});
  return all;
}

}  // namespace gangway::cli
