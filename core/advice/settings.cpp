// Checks of keys and values.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/advice/checks.h"
#include "core/base/spelling.h"
#include "core/claims/key_scopes.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

// What Gangway writes itself, and resubmission copies.
constexpr std::array kOwnMarks{mark::kHeld,
                               mark::kLedger,
                               mark::kLine,
                               mark::kWaiting,
                               mark::kRun,
                               mark::kObserved,
                               mark::kSubmitted,
                               mark::kUsage,
                               mark::kNewcomer,
                               mark::kMaker,
                               mark::kTemplateSettings,
                               mark::kDefaultTimeout};
// Kubernetes' longest key.
constexpr std::size_t kLongestKey = 317;

std::string_view example_for(Key key) {
  // clang-format off
  switch (key) {
    case Key::kQueue:            return "team-a";
    case Key::kPriorityClass:    return "high";
    case Key::kMaxExecTime:      return "3600";
    case Key::kGangSize:         return "4";
    case Key::kGangMin:
    case Key::kMaxRequeues:      return "2";
    case Key::kGangRest:         return "skip";
    case Key::kOnMemberFailure:  return "stop";
    case Key::kStartTimeout:
    case Key::kExpectedDuration: return "2m";
    case Key::kPlacement:        return "none";
    case Key::kOnEviction:       return "retry";
    case Key::kAdmit:            return "reserve";
    case Key::kSlots:            return "{example.com/deploy: 1}";
    case Key::kSlotQueue:        return "slots";
    case Key::kRequests:         return "{cpu: 8, memory: 32Gi}";
    case Key::kMaxRunTime:       return "12h";
    case Key::kConcurrencyKey:   return "deploy-production";
    case Key::kConcurrencyLimit: return "3";
    case Key::kOnConflict:       return "cancel";
    case Key::kGang:
    case Key::kSkip:
    case Key::kKeepPlace:        break;
  }
  // clang-format on
  return "true";
}

std::string_view after_slash(std::string_view key) { return key.substr(key.find('/') + 1); }

// A key under our name is compared without its prefix, so that gangway.dev/queue-name leads to Kueue's key.
std::string_view closest_key(std::string_view name, bool ours) {
  std::string_view closest;
  std::size_t fewest = kMostTypos + 1;
  const bool may_be_cut_short = name.find('/') != std::string_view::npos && after_slash(name).size() > 3;
  for (std::size_t index = 0; index < kKeyCount; ++index) {
    const auto known = key_name(static_cast<Key>(index));
    const auto [written, meant] = ours ? std::pair(after_slash(name), after_slash(known)) : std::pair(name, known);
    if (written.size() > meant.size() + kMostTypos) continue;
    const bool cut_short = may_be_cut_short && meant.starts_with(written);
    const auto typos = std::min(edit_distance(written, meant), cut_short ? kMostTypos : kLongestKey);
    if (typos >= fewest) continue;
    fewest = typos;
    closest = known;
  }
  return closest;
}

void check_unknown_key(std::string_view name, const std::string& path, Findings& found) {
  if (std::ranges::count(kOwnMarks, name) > 0) return;
  const bool ours = name.starts_with("gangway.") || name.starts_with("gangway/");
  if (const auto meant = closest_key(name, ours); !meant.empty()) {
    found.push_back({Severity::kWarning, "unknown-key", path, "not a setting", fmt::format("did you mean {}?", meant)});
  } else if (name.starts_with("gangway.dev/")) {
    found.push_back({Severity::kWarning, "unknown-key", path, "not a setting",
                     name == mark::kEnabled ? "put it on the namespace" : "remove it"});
  }
}

void check_value(Key key, std::string_view value, const std::string& path, const Config& config, Findings& found) {
  try {
    Policy scratch;
    apply(key, value, scratch);
  } catch (const InputError& error) {
    found.push_back(
        {Severity::kError, "bad-value", path, error.what(), fmt::format("write it like \"{}\"", example_for(key))});
  }
  if (const auto word = permission_for(key, value); !word.empty() && !config.allow.contains(word)) {
    found.push_back({Severity::kError, "not-allowed", path, "authors may not set this here",
                     fmt::format("remove it, or ask an administrator to add \"{}\" to `allow`", word)});
  }
}

// The setting that a Policy::problem is about.
Key key_in(std::string_view problem) {
  if (problem.starts_with(kKeyNesting)) return Key::kConcurrencyKey;
  for (std::size_t index = 0; index < kKeyCount; ++index) {
    const auto key = static_cast<Key>(index);
    if (problem.starts_with(fmt::format("{}:", key_name(key))) ||
        problem.find(fmt::format(" on {} ", key_name(key))) != std::string_view::npos)
      return key;
  }
  return Key::kGang;
}

void check_problem(const Subject& subject, NodeId node, const std::string& problem, Findings& found) {
  const auto says_it = [&](const Finding& finding) { return problem.ends_with(finding.message); };
  if (problem.empty() || std::ranges::any_of(found, says_it)) return;
  const Key key = key_in(problem);
  if (problem.starts_with(key_name(key))) {
    // An object that was not found may yet declare the variable.
    const bool may_mend =
        subject.engine.has_variables(problem) && (key != Key::kConcurrencyKey || !subject.run.missing.empty());
    found.push_back({may_mend ? Severity::kWarning : Severity::kError, "bad-value", subject.path_of(key, node), problem,
                     fmt::format("have it come to a value like \"{}\"", example_for(key))});
  } else {
    // Any other problem reads "<what is wrong>; <the fix>".
    const auto split = std::min(problem.rfind("; "), problem.size());
    const std::string where = problem.starts_with("members") ? fmt::format("in gang {}, ", subject.run[node].name) : "";
    const char* code = key == Key::kConcurrencyKey ? "key-nesting" : "members-disagree";
    Finding finding{Severity::kError, problem == subject.run.problem ? "too-large" : code, subject.path_of(key, node),
                    where + problem.substr(0, split),
                    split < problem.size() ? problem.substr(split + 2) : "correct it"};
    // A scope and its steps have the same problem, and the longer path is the closer to its cause.
    const auto same = std::ranges::find_if(found, [&](const Finding& other) {
      return other.message == finding.message &&
             (finding.path.starts_with(other.path) || other.path.starts_with(finding.path));
    });
    if (same == found.end()) {
      found.push_back(std::move(finding));
    } else if (finding.path.size() > same->path.size()) {
      same->path = finding.path;
    }
  }
}

}  // namespace

void check_mentions(const Subject& subject, Findings& found) {
  for (const Mention& mention : subject.mentions) {
    for (const std::string_view map : {"labels", "annotations"}) {
      for (const auto [name, value] : mention.metadata[map].members()) {
        if (name.size() > kLongestKey || subject.engine.has_variables(name)) continue;
        const auto path = fmt::format("{}.{}[{}]", mention.path, map, name);
        if (value && !value.is_string()) {
          // Argo's CRDs let this through, and its controller then crashes for every namespace.
          found.push_back({Severity::kError, "not-a-string", path, "the engine reads only a string here",
                           "put the value in quotes"});
        } else if (const auto key = find_key(name); !key) {
          check_unknown_key(name, path, found);
        } else if (const auto text = value.str(); !text.empty() && !subject.engine.has_variables(text)) {
          check_value(*key, text, path, subject.surroundings.site.config, found);
        }
      }
    }
  }
}

void check_policies(const Subject& subject, Findings& found) {
  // Each check looks through what has been found, and a loop can make a new problem of every item.
  constexpr std::size_t kEnough = 100;
  const auto check = [&](NodeId node, const Policy& policy) {
    if (found.size() < kEnough) check_problem(subject, node, policy.problem, found);
  };
  for (const auto& [node, policy] : subject.outline.scopes) check(node, policy);
  for (const GangOutline& gang : subject.outline.gangs) check(gang.members.front(), gang.policy);
  for (const Part& part : subject.outline.parts) {
    if (part.gang < 0) check(part.node, part.policy);
  }
}

}  // namespace gangway
