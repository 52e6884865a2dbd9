#include "webhooks/validate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/advice/advise.h"

namespace gangway::webhooks {
namespace {

// The API server has 4096 characters for all the warnings of a request, other hooks' too. Past that it cuts and drops.
constexpr std::size_t kMostLines = 8;
constexpr std::size_t kLongestLine = 400;

std::vector<std::string> as_lines(const std::vector<Finding>& findings) {
  std::vector<std::string> lines;
  for (const Finding& finding : std::span(findings).first(std::min(findings.size(), kMostLines)))
    lines.push_back(one_line(finding, kLongestLine));
  if (findings.size() > kMostLines)
    lines.push_back(fmt::format("and {} more; `gangway plan` shows them all", findings.size() - kMostLines));
  return lines;
}

}  // namespace

Verdict validate(const ReviewRequest& request, const EngineKind& kind, const CacheReader& reader) {
  const bool updates = request.operation == "UPDATE";
  if ((updates && kind.api.is_run) || kind.engine->part_of(request.object)) return {};
  const SiteCopy copy = reader.copy_site(request.ns);
  const bool complete = reader.briefly([](const Cache& cache) { return !cache.partial(); });
  const Surroundings surroundings{copy.site(), reader, copy.cluster->queues, complete};
  const auto findings_on = [&](JsonView object) {
    return advise(object, *kind.engine, kind.api, surroundings).findings;
  };
  // Engines write to schedules too, so only a fault that an update brings can refuse it.
  const auto before = updates ? findings_on(request.old_object) : std::vector<Finding>();
  const bool observing = surroundings.site.ns.mode == Mode::kObserve;

  std::vector<Finding> refusals;
  std::vector<Finding> warnings;
  for (Finding& finding : findings_on(request.object)) {
    if (finding.severity == Severity::kNote && finding.code != kAdviceLeftOut) continue;
    const bool refuses = finding.severity == Severity::kError && std::ranges::count(before, finding) == 0;
    if (refuses && observing) finding.path.insert(0, "would be refused: ");
    (refuses && !observing ? refusals : warnings).push_back(std::move(finding));
  }
  return {.denial = fmt::format("{}", fmt::join(as_lines(refusals), "\n")), .warnings = as_lines(warnings)};
}

}  // namespace gangway::webhooks
