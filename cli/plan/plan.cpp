#include "cli/plan/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/plan/parameters.h"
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

// Plans each run, template and schedule as if it were submitted now beside all the others. A run's tree can take many
// megabytes, so each is dropped once `take` has had it. `ns`, if given, is for those that name no namespace.
void plan_each(std::span<Manifest> manifests, Config config, const std::string& ns, const Parameters& parameters,
               const std::function<void(const Planned&)>& take) {
  complete(manifests, ns.empty() ? first_namespace(manifests) : ns);
  Cache cache;
  cache.configure(std::move(config));
  for (const Manifest& manifest : manifests) {
    const Source* source = find_source(manifest.object["apiVersion"].str(), manifest.object["kind"].str());
    if (source != nullptr && source->role != Source::Role::kRun) cache.apply(*source, manifest.object);
  }
  bool has_planned = false;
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
    take({manifest, std::move(advice), std::move(peak)});
    has_planned = true;
  }
  if (!has_planned) refuse_files(manifests);
  require_known(parameters, known);
}

}  // namespace

int plan_command(const Flags& flags) {
  Config config = read_config_file(flags.config);
  auto manifests = read_manifests(flags.files);
  // Nothing is printed until the parameters are known to be right.
  std::string text = flags.format == Format::kMermaid ? "flowchart TD\n" : "";
  auto runs = nlohmann::json::array();
  std::vector<std::string> complaints;
  int count = 0;
  bool failed = false;
  plan_each(manifests, std::move(config), flags.ns, flags.parameters, [&](const Planned& plan) {
    if (flags.format == Format::kText) text += (text.empty() ? "" : "\n") + run_as_text(plan, Style::of_stdout());
    if (flags.format == Format::kJson) runs.push_back(run_as_json(plan));
    if (flags.format == Format::kMermaid) text += run_as_mermaid(plan.advice, fmt::format("r{}", count++));
    for (const Finding& finding : plan.advice.findings) {
      failed |= finding.severity == Severity::kError;
      // A diagram has no place for findings.
      if (flags.format == Format::kMermaid)
        complaints.push_back(fmt::format("{}: {}", severity_name(finding.severity), one_line(finding)));
    }
  });
  print(flags.format == Format::kJson ? indented({{"runs", std::move(runs)}}) : text);
  for (const std::string& complaint : complaints) complain(complaint);
  return failed ? 1 : 0;
}

}  // namespace gangway::cli
