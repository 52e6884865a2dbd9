// Checks of keys and values.
#include <fmt/format.h>

#include <algorithm>

#include "core/advice/checks.h"
#include "core/base/spelling.h"
#include "core/model/settings/table.h"
#include "core/model/stored/marks.h"

namespace gangway {
namespace {

// Kubernetes' longest key.
constexpr std::size_t kLongestKey = 317;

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
  if (mark::has_trait(name, mark::kOnRun)) return;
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

Finding finding_for(const Subject& subject, NodeId node, const Problem& problem) {
  Finding finding{Severity::kError, "members-disagree", subject.path_of(problem.key, node), problem.what, problem.fix};
  switch (problem.kind) {
    case Problem::Kind::kBadValue: {
      // An object that was not found may yet declare the variable.
      const bool may_mend = subject.engine.has_variables(problem.what) &&
                            (problem.key != Key::kConcurrencyKey || !subject.run.missing.empty());
      return {may_mend ? Severity::kWarning : Severity::kError, "bad-value", finding.path, problem.text(),
              fmt::format("have it come to a value like \"{}\"", example_for(problem.key))};
    }
    case Problem::Kind::kTooLarge:
      finding.code = "too-large";
      break;
    case Problem::Kind::kKeyNesting:
      finding.code = "key-nesting";
      break;
    case Problem::Kind::kCannotReserve:
      finding.code = "cannot-reserve";
      break;
    case Problem::Kind::kTurnedOff:
      finding.code = "not-allowed";
      break;
    case Problem::Kind::kGangDisagrees:
      finding.message = fmt::format("in gang {}, {}", subject.run[node].name, problem.what);
      break;
    case Problem::Kind::kReservationDisagrees:
      break;
  }
  return finding;
}

void check_problem(const Subject& subject, NodeId node, const Problem& problem, Findings& found) {
  Finding finding = finding_for(subject, node, problem);
  const auto same = std::ranges::find_if(found, [&](const Finding& other) {
    // check_mentions has reported a bad value where it is written, unless a variable hides it.
    if (problem.kind == Problem::Kind::kBadValue)
      return other.message == problem.what || other.message == finding.message;
    return other.message == finding.message &&
           (finding.path.starts_with(other.path) || other.path.starts_with(finding.path));
  });
  if (same == found.end()) {
    found.push_back(std::move(finding));
  } else if (problem.kind != Problem::Kind::kBadValue && finding.path.size() > same->path.size()) {
    // A scope and its steps have the same problem, and the longer path is the closer to its cause.
    same->path = finding.path;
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
    if (policy.problem && found.size() < kEnough) check_problem(subject, node, *policy.problem, found);
  };
  for (const auto& [node, policy] : subject.outline.scopes) check(node, policy);
  for (const GangOutline& gang : subject.outline.gangs) check(gang.members.front(), gang.policy);
  for (const Part& part : subject.outline.parts) {
    if (part.gang < 0) check(part.node, part.policy);
  }
}

}  // namespace gangway
