// Reads a Setup as JSON from standard input, and prints its Result. hack/bench/line_simulated.py has both formats.

#include <algorithm>
#include <iostream>
#include <iterator>

#include <nlohmann/json.hpp>

#include "hack/simulator/world.h"

namespace gangway::simulator {
namespace {

using nlohmann::json;

// With restarts, only the forecasts of this first time after each are reported.
constexpr Duration kJustAfterRestart = std::chrono::minutes(5);

Duration milliseconds(JsonView value) { return Duration(value.integer().value_or(0)); }

Task read_task(JsonView given) {
  Task task{given["template"].text(), milliseconds(given["ms"]), std::nullopt, check_resources(given["requests"]),
            given["gang"].is_true()};
  if (given["declaredMs"]) task.declared = milliseconds(given["declaredMs"]);
  for (const JsonView earlier : given["after"].items())
    task.after.push_back(static_cast<std::size_t>(earlier.integer().value_or(0)));
  return task;
}

Setup read_setup(JsonView given) {
  Setup setup{check_resources(given["quota"]), read_line_terms(given["annotations"]), {}, given["forecasts"].is_true()};
  setup.has_line = given["annotations"].is_object();
  if (given["restartsEveryMs"].integer()) setup.restarts_every = milliseconds(given["restartsEveryMs"]);
  if (!setup.terms.faults.empty()) throw InputError(setup.terms.faults.front());
  for (const JsonView run : given["runs"].items()) {
    Job& job = setup.jobs.emplace_back(
        Job{milliseconds(run["arrivalMs"]), static_cast<int>(run["priority"].integer().value_or(0))});
    job.submitter = run["submitter"].text();
    for (const JsonView task : run["tasks"].items()) job.tasks.push_back(read_task(task));
  }
  return setup;
}

json write_result(const Result& result) {
  const auto seconds = [](Duration duration) { return std::chrono::duration<double>(duration).count(); };
  std::vector<double> took;
  for (const auto& each : result.took) {
    if (!each) throw InputError("a run never finished");
    took.push_back(seconds(*each));
  }
  std::vector<double> longest_waits(took.size());
  for (const Start& start : result.starts)
    longest_waits[start.job] = std::max(longest_waits[start.job], seconds(start.at - start.ready));
  json promises = json::array();
  std::size_t waits = 0;
  for (const auto& [notice, kept_at] : result.promises) {
    const auto is_just_before = [written = notice.written](Time restart) {
      return restart <= written && written < restart + kJustAfterRestart;
    };
    if (!result.restarts.empty() && std::ranges::none_of(result.restarts, is_just_before)) continue;
    ++waits;
    if (!notice.start) continue;
    promises.push_back({seconds(notice.start->earliest - notice.written), seconds(kept_at - notice.written),
                        seconds(notice.start->latest - notice.written)});
  }
  return {{"took", took},
          {"longestWaits", longest_waits},
          {"makespan", seconds(result.makespan)},
          {"idleQuota", result.idle_quota},
          {"promises", promises},
          {"waitsWithNotice", waits},
          {"preemptions", result.preemptions}};
}

}  // namespace
}  // namespace gangway::simulator

int main() {
  using namespace gangway;
  try {
    JsonParser parser;
    const std::string input(std::istreambuf_iterator<char>(std::cin), {});
    std::cout << simulator::write_result(simulator::simulate(simulator::read_setup(parser.parse(input)))) << '\n';
  } catch (const InputError& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
