#include "core/advice/advise.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/advice/checks.h"
#include "core/base/text.h"
#include "core/claims/antichain.h"

namespace gangway {
namespace {

// Empty if the mention does not have the key.
std::string setting_path(const Mention& mention, Key key) {
  for (const std::string_view map : {"annotations", "labels"}) {
    if (mention.metadata[map][key_name(key)]) return fmt::format("{}.{}[{}]", mention.path, map, key_name(key));
  }
  return "";
}

std::string_view up_to_last_index(std::string_view path) { return path.substr(0, path.rfind(']') + 1); }

void change_severity(std::span<Finding> findings, Severity from, Severity to) {
  for (Finding& finding : findings) {
    if (finding.severity == from) finding.severity = to;
  }
}

}  // namespace

std::string Subject::template_path(NodeId node) const {
  while (node != kNoNode && (!run[node].spec || run[node].spec->pointer.empty())) node = run[node].parent;
  return field_path(node == kNoNode ? "" : run[node].spec->pointer);
}

std::string Subject::path_of(Key key, NodeId node) const {
  NodeId holder = node;
  while (holder != kNoNode && (!run[holder].spec || run[holder].spec->settings.find(key) == nullptr))
    holder = run[holder].parent;
  const std::string inside = holder == kNoNode ? "" : template_path(holder) + ".";
  // A further index would lead into another template.
  for (auto [entry, last] = mentions_by_holder.equal_range(up_to_last_index(inside)); entry != last; ++entry) {
    const Mention& mention = *entry->second;
    if (!mention.path.starts_with(inside)) continue;
    if (auto path = setting_path(mention, key); !path.empty()) return path;
  }
  return template_path(node);
}

Advice advise(JsonView object, const Engine& engine, const ApiKind& kind, const Surroundings& surroundings) {
  Advice advice{.run = engine.read_run(object, surroundings.library)};
  if (advice.run.managed_elsewhere) {
    advice.findings.push_back({Severity::kNote, "not-queued", "spec.managedBy",
                               "another controller manages this run, so Gangway leaves it alone",
                               "queue it where it will run"});
    return advice;
  }
  advice.run.peaks = std::make_shared<AntichainMemo>();
  advice.outline = outline_of(advice.run, surroundings.site);
  const auto mentions = engine.mentions(object);
  Subject subject{engine, kind, surroundings, mentions, advice.run, advice.outline};
  for (const Mention& mention : mentions) subject.mentions_by_holder.emplace(up_to_last_index(mention.path), &mention);

  Findings found;
  check_mentions(subject, found);
  const auto as_written = found.size();
  for (const auto check : {check_policies, check_steps, check_gangs, check_limits, check_locks, check_queues})
    check(subject, found);
  std::ranges::move(engine.advise(object, advice.run, surroundings.site), std::back_inserter(found));

  // The rest was worked out with a template's defaults, and each run may bring other values.
  if (!kind.is_run && engine.has_variables(object["spec"].dump()))
    change_severity(std::span(found).subspan(as_written), Severity::kError, Severity::kWarning);
  if (kind.is_run && surroundings.site.config.strict) change_severity(found, Severity::kWarning, Severity::kError);

  const auto our_own = found.size();
  check_structure(subject, found);
  if (!surroundings.checks_for_engine)
    change_severity(std::span(found).subspan(our_own), Severity::kError, Severity::kWarning);

  std::set<Finding> seen;
  for (Finding& finding : found) {
    if (seen.insert(finding).second) advice.findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(advice.findings, std::greater(), &Finding::severity);
  return advice;
}

std::string one_line(const Finding& finding, std::size_t max_bytes) {
  return printable(fmt::format("{}: {}; {}", finding.path, finding.message, finding.fix), max_bytes);
}

}  // namespace gangway
