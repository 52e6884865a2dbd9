#include "core/engines/argo/calls.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "core/model/run/limits.h"

namespace gangway::argo {
namespace {

// The task names in `a && (b.Failed || !c)`, or in a list with spaces.
std::set<std::string_view> names_in(std::string_view text) {
  constexpr std::string_view kOperators = " \t\r\n&|!()";
  std::set<std::string_view> names;
  for (auto start = text.find_first_not_of(kOperators); start != std::string_view::npos;) {
    const auto end = text.find_first_of(kOperators, start);
    const auto word = text.substr(start, end - start);
    names.insert(word.substr(0, word.find('.')));
    start = text.find_first_not_of(kOperators, end);
  }
  return names;
}

std::vector<Call> steps_of(JsonView groups, std::size_t count) {
  // Dependencies grow with the product of two groups' sizes.
  const std::size_t most_each = std::clamp<std::size_t>(limit::kImpliedDependencies / (count + 1), 1, 100);
  std::vector<Call> calls;
  std::vector<std::size_t> previous;
  int index = 0;
  for (const JsonView group : groups.items()) {
    const std::size_t first = calls.size();
    const auto prefix = fmt::format("[{}]", index);
    for (const JsonView step : group.items()) {
      const auto name = step["name"].text();
      calls.push_back({step, name, fmt::format("{}.{}", prefix, name), prefix,
                       fmt::format("/steps/{}/{}", index, calls.size() - first), prefix, previous});
    }
    if (calls.size() > first) {
      previous.resize(std::min(calls.size() - first, most_each));
      std::iota(previous.begin(), previous.end(), first);
    }
    ++index;
  }
  return calls;
}

void keep_only(std::vector<Call>& calls, std::vector<std::size_t> targets) {
  for (Call& call : calls) call.wanted = false;
  while (!targets.empty()) {
    Call& call = calls[targets.back()];
    targets.pop_back();
    if (!std::exchange(call.wanted, true)) targets.insert(targets.end(), call.after.begin(), call.after.end());
  }
}

std::vector<Call> tasks_of(JsonView tasks, std::string_view target) {
  std::map<std::string_view, std::size_t> by_name;
  std::vector<Call> calls;
  for (const JsonView task : tasks.items()) {
    by_name.emplace(task["name"].str(), calls.size());
    calls.push_back(
        {task, task["name"].text(), "." + task["name"].text(), "", fmt::format("/dag/tasks/{}", calls.size())});
  }
  const auto indexes_of = [&](const std::set<std::string_view>& names) {
    std::vector<std::size_t> indexes;
    for (const auto name : names) {
      if (const auto found = by_name.find(name); found != by_name.end()) indexes.push_back(found->second);
    }
    return indexes;
  };
  for (Call& call : calls) {
    auto names = names_in(call.body["depends"].str());
    for (const JsonView name : call.body["dependencies"].items()) names.insert(name.str());
    call.after = indexes_of(names);
    for (const auto name : names) {
      if (!by_name.contains(name)) call.undefined.emplace_back(name);
    }
    call.layer = fmt::format("after {}", fmt::join(names, " "));
  }
  if (auto targets = indexes_of(names_in(target)); !targets.empty()) keep_only(calls, std::move(targets));
  return calls;
}

}  // namespace

std::size_t count_calls(JsonView body) {
  std::size_t count = body["dag"]["tasks"].size();
  for (const JsonView group : body["steps"].items()) count += group.size();
  return count;
}

std::vector<Call> calls_of(JsonView body, std::string_view target) {
  return body["dag"] ? tasks_of(body["dag"]["tasks"], target) : steps_of(body["steps"], count_calls(body));
}

}  // namespace gangway::argo
