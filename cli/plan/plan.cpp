#include "cli/plan/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "cli/commands.h"
#include "core/base/json_patch.h"
#include "core/engines/engines.h"

namespace gangway::cli {
namespace {

void require_known(const Parameters& given, const std::set<std::string>& known) {
  for (const auto& entry : given) {
    if (known.contains(entry.first)) continue;
    throw InputError(fmt::format("no run, template or schedule in the files has a parameter \"{}\"{}{}", entry.first,
                                 known.empty() ? "" : "; they have ", fmt::join(known, ", ")));
  }
}

[[noreturn]] void refuse_files(std::span<const Manifest> manifests) {
  std::set<std::string> kinds;
  for (const Manifest& each : manifests)
    kinds.insert(each.object["apiVersion"].text() + " " + each.object["kind"].text());
  throw InputError(fmt::format("no run, template or schedule was found{}{}", kinds.empty() ? "" : ", only ",
                               fmt::join(kinds, ", ")));
}

}  // namespace

std::vector<Planned> plan_manifests(std::span<Manifest> manifests, Config config, const std::string& ns,
                                    const Parameters& parameters) {
  complete(manifests, ns.empty() ? first_namespace(manifests) : ns);
  Cache cache;
  cache.configure(std::move(config));
  for (const Manifest& manifest : manifests) {
    const Source* source = find_source(manifest.object["apiVersion"].str(), manifest.object["kind"].str());
    if (source != nullptr && source->role != Source::Role::kRun) cache.apply(*source, manifest.object);
  }
  std::vector<Planned> plans;
  std::set<std::string> known;
  JsonParser parser;
  for (const Manifest& manifest : manifests) {
    const auto kind = find_kind(manifest.object["apiVersion"].str(), manifest.object["kind"].str());
    if (!kind) continue;
    // A run that was saved from a cluster is planned from its start.
    auto fresh = nlohmann::json::parse(manifest.object.dump());
    fresh.erase("status");
    if (!parameters.empty()) known.merge(set_parameters(fresh, parameters, cache));
    const Surroundings surroundings{.site = cache.site(manifest.object["metadata"]["namespace"].str()),
                                    .library = cache,
                                    .queues = cache.queues(),
                                    .complete = false,
                                    .checks_for_engine = true};
    Advice advice = advise(parser.parse(to_text(fresh)), *kind->engine, kind->api, surroundings);
    RunPeak peak = peak_of_run(advice.run, surroundings.site);
    plans.push_back({manifest, std::move(advice), std::move(peak)});
  }
  if (!plans.empty()) require_known(parameters, known);
  return plans;
}

int plan_command(const Flags& flags) {
  Config config = read_config_file(flags.config);
  auto manifests = read_manifests(flags.files);
  const auto plans = plan_manifests(manifests, std::move(config), flags.ns, flags.parameters);
  if (plans.empty()) refuse_files(manifests);
  if (flags.format == Format::kText) print(plan_as_text(plans, Style::of_stdout()));
  if (flags.format == Format::kJson) print(plan_as_json(plans));
  if (flags.format == Format::kMermaid) print(plan_as_mermaid(plans));
  bool failed = false;
  for (const Planned& plan : plans) {
    for (const Finding& finding : plan.advice.findings) {
      failed |= finding.severity == Severity::kError;
      // A diagram has no place for them.
      if (flags.format == Format::kMermaid)
        complain(std::string(severity_name(finding.severity)) + ": " + one_line(finding));
    }
  }
  return failed ? 1 : 0;
}

}  // namespace gangway::cli
