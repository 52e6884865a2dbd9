#include "cli/plan.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json_patch.h"
#include "cli/commands.h"
#include "engines/engines.h"

namespace gangway::cli {

std::vector<Planned> plan_manifests(std::span<Manifest> manifests, Config config, const std::string& ns) {
  complete(manifests, ns.empty() ? first_namespace(manifests) : ns);
  Cache cache;
  cache.configure(std::move(config));
  for (const Manifest& manifest : manifests) {
    const Source* source = find_source(manifest.object["apiVersion"].str(), manifest.object["kind"].str());
    if (source != nullptr && source->role != Source::Role::kRun) cache.apply(*source, manifest.object);
  }
  std::vector<Planned> plans;
  JsonParser parser;
  for (const Manifest& manifest : manifests) {
    const auto kind = find_kind(manifest.object["apiVersion"].str(), manifest.object["kind"].str());
    if (!kind) continue;
    // A run that was saved from a cluster is planned from its start.
    auto fresh = nlohmann::json::parse(manifest.object.dump());
    fresh.erase("status");
    const Surroundings surroundings{cache.site(manifest.object["metadata"]["namespace"].str()), cache, cache.queues(),
                                    false};
    plans.push_back({manifest, advise(parser.parse(to_text(fresh)), *kind->engine, kind->api, surroundings)});
  }
  return plans;
}

int plan_command(const Flags& flags) {
  Config config = read_config_file(flags.config);
  auto manifests = read_manifests(flags.files);
  const auto plans = plan_manifests(manifests, std::move(config), flags.ns);
  if (plans.empty()) {
    std::set<std::string> kinds;
    for (const Manifest& each : manifests)
      kinds.insert(each.object["apiVersion"].text() + " " + each.object["kind"].text());
    complain(fmt::format("No run, template or schedule was found{}{}.", kinds.empty() ? "" : ", only ",
                         fmt::join(kinds, ", ")));
  }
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
