// Builders for the tables of line/: one ClusterQueue of 8 CPUs in one flavor, at the moment kNow.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/coordinator/line/advance.h"

namespace gangway::line {

inline constexpr Time kNow{std::chrono::hours(1)};

inline Resources cpus(int count) { return {{"f/cpu", count * kOne}}; }

// `count` steps, or one gang.
struct Steps {
  int cpu = 1;
  int count = 1;
  bool wide = false;
  int priority = 0;
  // For how long they have waited, or run.
  Duration age{};
  std::optional<Duration> takes;
  bool frees_quota = false;
  std::string local_queue = "main";
  bool is_requeued = false;
  // In place of `cpu`.
  std::optional<Need> need;
  std::string seat_kind;

  [[nodiscard]] Timing timing() const {
    return {.estimate = takes ? std::optional(Estimate{*takes, *takes}) : std::nullopt};
  }
};

struct TestRun {
  std::string name;
  Duration age{};
  std::optional<double> work_left;
  std::vector<Steps> holds;
  // In Kueue's queue, which has refused them.
  std::vector<Steps> enqueued;
  std::vector<Steps> waits;
  std::string ns = "team";
  std::string submitter;
  int urgency = 0;
  // How long ago something of it was admitted.
  std::optional<Duration> served;
  std::vector<Vacancy> vacancies;
};

struct TestQueue {
  explicit TestQueue(Terms terms) : line(with_quota(std::move(terms))) {}

  static Terms with_quota(Terms terms) {
    terms.nominal = cpus(8);
    terms.whole = {{"cpu", 8 * kOne}};
    return terms;
  }

  // A ticket is named after its run, and numbered.
  void add_run(const TestRun& run) {
    Standing standing{.submitted = kNow - run.age,
                      .submitter = run.submitter,
                      .urgency = run.urgency,
                      .served = run.served ? kNow - *run.served : Time(),
                      .work_left = run.work_left,
                      .vacancies = run.vacancies};
    int number = 0;
    const auto next_id = [&] { return run.name + std::to_string(++number); };
    const auto add_batch = [&](const Steps& steps) -> Batch& {
      const Kind kind{steps.priority, run.ns + "/" + steps.local_queue, steps.wide,
                      steps.need.value_or(Need{{{cpus(steps.cpu)}}})};
      return standing.batches.emplace_back(Batch{kind, steps.timing(), steps.frees_quota, {}, {}, steps.seat_kind});
    };
    for (const Steps& steps : run.enqueued) {
      add_batch(steps);
      standing.sent.push_back({{next_id(), kNow - steps.age}, standing.batches.size() - 1, Sent::State::kRefused});
    }
    for (const Steps& steps : run.waits) {
      auto& held = add_batch(steps).held;
      for (int each = 0; each < steps.count; ++each)
        held.insert(held.begin(), {next_id(), kNow - steps.age, {}, steps.is_requeued});
    }
    for (const Steps& steps : run.holds) {
      for (int each = 0; each < steps.count; ++each)
        standing.holdings.push_back({next_id(), steps.priority, cpus(steps.cpu), kNow - steps.age, steps.timing()});
      take(room.free, cpus(steps.cpu * steps.count));
      add(room.used, cpus(steps.cpu * steps.count));
    }
    line.put(run.ns + "/" + run.name, std::move(standing));
  }

  void admit(const Advance::Start& start) {
    line.change(start.run, [&](Standing& standing) {
      const auto sent = std::ranges::find(standing.sent, start.ticket, [](const Sent& each) { return each.ticket.id; });
      const Batch& batch = standing.batches[sent->batch];
      standing.holdings.push_back({start.ticket, batch.kind.priority, start.amounts, kNow, batch.timing});
      standing.served = kNow;
      standing.sent.erase(sent);
    });
    take(room.free, start.amounts);
    add(room.used, start.amounts);
  }

  // Such as "start a1, start b1, stand by c1, recall d1". With `admits`, Kueue admits the starts, and it advances
  // again.
  std::string advance_at(Time now, bool admits = true) {
    const Advance next = advance(line, room, now);
    std::string said;
    const auto say = [&](const std::string& words) { said += (said.empty() ? "" : ", ") + words; };
    for (const Advance::Start& start : next.starts) {
      say("start " + start.ticket);
      if (admits) admit(start);
    }
    advance(line, room, now);
    for (const Number run : line.senders()) {
      for (const Sent& sent : line[run].sent) {
        if (std::ranges::count(next.starts, sent.ticket.id, &Advance::Start::ticket) == 0)
          say((sent.recalled ? "recall " : "stand by ") + sent.ticket.id);
      }
    }
    return said;
  }

  Line line;
  Room room{.free = cpus(8)};
};

}  // namespace gangway::line
