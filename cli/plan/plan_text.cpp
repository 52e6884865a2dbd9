// A plan in words, as a table or as a diagram.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/plan/plan.h"
#include "cli/run_edit.h"
#include "core/base/text.h"

namespace gangway::cli {
namespace {

using Admission = Part::Admission;

std::string gang_words(const GangOutline& gang) {
  std::string words = "as a gang, sized at run time";
  if (gang.size)
    words = fmt::format("as a gang of {}{}", gang.conditional && !gang.policy.gang_size ? "up to " : "", *gang.size);
  if (!gang.policy.gang_min) return words;
  return fmt::format("{}, {} at {}", words, *gang.together, gang.policy.skip_rest ? "least" : "first");
}

std::string admission_words(const Part& part, const Outline& outline) {
  if (part.admission == Admission::kSkipped) return "at once (skip)";
  if (part.admission == Admission::kHelper) return "at once (helper)";
  if (part.admission == Admission::kUndecided) return "as settled at run time";
  const std::string words = part.gang < 0 ? "alone" : gang_words(outline.gangs[static_cast<std::size_t>(part.gang)]);
  return part.reserved ? words + ", from the reservation" : words;
}

std::string disruption_words(const Part& part) {
  if (!part.runs_again) return "fails";
  if (part.gang < 0) return "runs again";
  return part.policy.stop_on_member_failure ? "its gang runs again" : "rejoins its gang";
}

std::string queue_words(const Policy& policy) {
  return policy.priority_class.empty() ? policy.queue : fmt::format("{} ({})", policy.queue, policy.priority_class);
}

std::string count_words(const Part& part) { return part.count ? std::to_string(*part.count) : "?"; }

// For a sum. With `open` there may be more.
std::string total_words(const Resources& resources, bool open) {
  if (!open) return describe(resources);
  return resources.empty() ? "an unknown amount" : "at least " + describe(resources);
}

std::string request_words(const Part& part) {
  if (!part.requests_are_open) return describe(part.requests);
  return part.requests.empty() ? "?" : describe(part.requests) + " + ?";
}

std::string budget_words(const BudgetOutline& budget) {
  return fmt::format("{}: {} in queue {}", budget.title, total_words(budget.need, budget.need_is_open),
                     queue_words(budget.policy));
}

std::string steps_table(const Advice& advice, const Style& style) {
  const auto& parts = advice.outline.parts;
  // The entry point would only push every step to the right.
  const bool skip_top = advice.run[parts.front().node].kind == Node::Kind::kGraph;
  std::vector<Row> rows;
  bool in_top = skip_top;
  for (const Part& part : std::span(parts).subspan(skip_top ? 1 : 0)) {
    in_top &= part.depth > 0;
    const Node& node = advice.run[part.node];
    std::string name = std::string(2 * static_cast<std::size_t>(part.depth - (in_top ? 1 : 0)), ' ') + node.name;
    if (is_unread(part)) {
      rows.push_back({{name}, {"?"}, {"?"}, {"?"}, {"?"}, {"?"}});
      continue;
    }
    if (part.admission == Admission::kNone) {
      if (part.count != 1) name += fmt::format(" (x{})", count_words(part));
      rows.push_back({{name, Tone::kFaint}});
      continue;
    }
    rows.push_back({{name},
                    {count_words(part)},
                    {part.is_queued() && !part.reserved ? queue_words(part.policy) : "-"},
                    {part.requests.empty() && !part.requests_are_open ? "-" : request_words(part)},
                    {admission_words(part, advice.outline), part.gang < 0 ? Tone::kPlain : Tone::kGood},
                    {part.admission == Admission::kUndecided ? "?" : disruption_words(part)}});
  }
  return table(std::array<std::string_view, 6>{"STEP", "PODS", "QUEUE", "EACH", "ADMITTED", "IF DISRUPTED"}, rows,
               style);
}

// Mermaid reads entity codes inside quotes, and much else as markup.
std::string label(std::initializer_list<std::string> lines) {
  std::string text;
  for (const auto& line : lines) {
    if (!text.empty() && !line.empty()) text += "<br/>";
    for (const char c : printable(line)) {
      const bool plain = (c & 0x80) != 0 || std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                         std::string_view(" -.,/?()").find(c) != std::string_view::npos;
      text += plain ? std::string(1, c) : fmt::format("#{};", static_cast<int>(c));
    }
  }
  return "\"" + (text.empty() ? " " : text) + "\"";
}

}  // namespace

std::string run_as_text(const Planned& plan, const Style& style) {
  const Outline& outline = plan.advice.outline;
  std::string text = style.paint(Tone::kHeading, title_of(plan.advice.run.ref, false)) + "\n";
  if (std::ranges::all_of(outline.parts,
                          [](const Part& part) { return part.admission == Admission::kNone && !is_unread(part); })) {
    text += "No pods can be told from this alone.\n";
  } else {
    text += steps_table(plan.advice, style);
    text += fmt::format("Peak demand: {}\n", printable(total_words(plan.peak.requests, plan.peak.is_open)));
    if (plan.peak.is_open)
      text +=
          "Not all can be told before the run. An unknown count is taken as 1, and an unknown request as nothing.\n";
  }
  std::set<std::string> said;
  for (const BudgetOutline& budget : outline.budgets) {
    if (auto words = budget_words(budget); said.insert(words).second)
      text += fmt::format("Holds a {}\n", printable(words));
  }
  for (const auto& [scope, key] : outline.keys) {
    text += fmt::format("Holds a concurrency key for {}: {}, {} at a time, on conflict {}\n",
                        scope == kRoot ? "the run" : printable(plan.advice.run[scope].name),
                        key.text.empty() ? "not known before the run" : '"' + printable(key.text) + '"', key.limit,
                        conflict_name(key.on_conflict));
  }
  if (const int urgency = plan.advice.run.urgency; urgency != 0)
    text += fmt::format("Has priority {} among its namespace's runs of the same priority class\n", urgency);
  for (Finding finding : plan.advice.findings) {
    finding.path = fmt::format("{}:{}: {}", plan.manifest.file, plan.manifest.line_of(finding.path), finding.path);
    text += show_finding(finding, style);
  }
  return text;
}

std::string run_as_mermaid(const Advice& advice, const std::string& id) {
  const Outline& outline = advice.outline;
  std::string text = fmt::format("  subgraph {}[{}]\n", id, label({title_of(advice.run.ref, false)}));
  std::string edges;
  int depth = 0;
  const auto indent = [&] { return std::string(2 * static_cast<std::size_t>(depth + 2), ' '); };
  const auto close_to = [&](int level) {
    while (depth > level) {
      --depth;
      text += indent() + "end\n";
    }
  };
  for (std::size_t index = 0; index < outline.budgets.size(); ++index)
    text += fmt::format("    {}b{}([{}])\n", id, index, label({budget_words(outline.budgets[index])}));
  for (std::size_t index = 0; index < outline.parts.size(); ++index) {
    const Part& part = outline.parts[index];
    close_to(part.depth);
    const Node& node = advice.run[part.node];
    const auto name = part.count == 1 ? node.name : fmt::format("{} x{}", node.name, count_words(part));
    if (node.kind == Node::Kind::kGraph) {
      text += fmt::format("{}subgraph {}p{}[{}]\n", indent(), id, index, label({name}));
      ++depth;
    } else if (part.admission == Admission::kNone) {
      text += fmt::format("{}{}p{}({})\n", indent(), id, index, label({name, is_unread(part) ? "?" : ""}));
    } else {
      const auto words = label({name, request_words(part),
                                part.is_queued() && !part.reserved ? "queue " + queue_words(part.policy) : "",
                                admission_words(part, outline)});
      text += fmt::format("{}{}p{}{}\n", indent(), id, index, part.gang < 0 ? "[" + words + "]" : "[[" + words + "]]");
    }
    for (const int earlier : part.after) edges += fmt::format("  {0}p{1} --> {0}p{2}\n", id, earlier, index);
  }
  close_to(-1);
  return text + edges;
}

}  // namespace gangway::cli
