#include "core/planner/standings.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/claims/expected.h"

namespace gangway::planner {
namespace {

std::string series_of(const Run& run, std::string_view what, const Template* spec) {
  const std::string& name = run.generate_name.empty() ? run.ref.name : run.generate_name;
  const std::string& origin = run.origins.empty() ? name : run.origins.front();
  return fmt::format("{}/{}/{}/{}", run.ref.ns, origin, what, spec != nullptr ? spec->name : "");
}

line::Timing timing_of_step(const Run& run, NodeId node, const Policy& policy) {
  line::Timing timing{series_of(run, "step", run[node].spec.get()), policy.expected_duration};
  if (timing.declared) timing.series += fmt::format("/{}", timing.declared->count());
  if (policy.max_exec_seconds) timing.limit = std::chrono::seconds(*policy.max_exec_seconds);
  return timing;
}

line::Timing timing_of(const Run& run, const Claim& claim) {
  const auto* budget = std::get_if<Budget>(&claim.demand);
  if (budget == nullptr) return timing_of_step(run, steps_of(claim).front().at.node, claim.policy);
  return {.series = series_of(run, budget->is_reservation() ? "reservation" : "slot", run[budget->scope].spec.get()),
          .limit = claim.policy.max_run_time};
}

class LineReporter {
 public:
  explicit LineReporter(const View& view) : view_(view), run_(view.run), queues_(view.snapshot.queues) {}

  line::LineReport report(const Decision& all) && {
    for (const InLine& asked : all.in_line) add_ticket(asked);
    for (const auto& [queue, vacancy] : all.vacancies) standing_in(queue)->vacancies.push_back(vacancy);
    for (const Claim& claim : view_.claims) add_steps(claim);
    for (const Claim& claim : view_.budgets.claims) add_budget(claim);
    for (auto& [name, standing] : report_.standings) {
      for (line::Batch& batch : standing.batches) {
        batch.served = served_[batch.timing.series];
        std::ranges::stable_sort(batch.held, {},
                                 [](const line::Ticket& each) { return std::pair(each.ready(), each.since); });
        std::ranges::reverse(batch.held);
      }
    }
    const auto goes_by_work = [&](const auto& each) {
      return queues_.cluster.at(each.first).line.order == Order::kShortest;
    };
    if (!all.in_line.empty() && std::ranges::any_of(report_.standings, goes_by_work)) count_work();
    // Budgets go with the end of the run, however that ended.
    report_.cut_short = view_.snapshot.run == nullptr || run_.stopping || run_.deleting || run_.ledger.pause;
    return std::move(report_);
  }

 private:
  // Null if there is no such queue.
  line::Standing* standing_in(const std::string& local_queue) {
    if (queues_.behind(run_.ref.ns, local_queue) == nullptr) return nullptr;
    const std::string& name = queues_.find_local(run_.ref.ns, local_queue)->cluster_queue;
    const auto [entry, is_new] = report_.standings.try_emplace(name, run_.submitted, run_.submitter, run_.urgency);
    if (is_new) entry->second.run_name = run_.ref.name;
    if (const auto notice = view_.notices.find(name); is_new && notice != view_.notices.end())
      entry->second.notice = notice->second;
    return &entry->second;
  }

  [[nodiscard]] line::Kind kind_of(const InLine& asked) const {
    const auto is_special = [](const PodSet& set) { return set.shape.claims_devices || set.shape.wants_topology; };
    const ClusterQueue& queue = *queues_.behind(run_.ref.ns, asked.queue);
    std::string apart = std::ranges::any_of(asked.sets, is_special) ? run_.ref.uid + (asked.wide ? asked.id : "") : "";
    // Kueue then refuses a pod whose own nodes are full.
    if (queues_.is_topology_aware(queue)) {
      for (const PodSet& set : asked.sets)
        apart += fmt::format("{} of {} on {};", set.count, describe(set.shape.requests), set.shape.node_constraints);
    }
    return {asked.priority, run_.ref.ns + "/" + asked.queue, asked.wide,
            line::need_of(queues_, run_.ref.ns, queue, asked.sets), std::move(apart)};
  }

  void add_ticket(const InLine& asked) {
    line::Standing& standing = *standing_in(asked.queue);
    line::Timing timing = timing_of(run_, *asked.claim);
    // A step that runs may be waiting for a run that it has started, and a gang's members for those beyond its core.
    bool frees_quota = view_.snapshot.family.makers_hold_quota;
    if (const auto* members = std::get_if<Members>(&asked.claim->demand); members != nullptr && !asked.wide)
      frees_quota |= members->gang != Gang::kNone;
    const Likeness likeness{asked.queue,
                            asked.priority,
                            asked.wide ? asked.id : "",
                            asked.sets.front().shape,
                            timing.series,
                            timing.declared,
                            frees_quota,
                            asked.seat_kind};
    const auto [batch, is_new] = batches_.try_emplace(likeness, standing.batches.size());
    if (is_new)
      standing.batches.push_back({.kind = kind_of(asked),
                                  .timing = std::move(timing),
                                  .frees_quota = frees_quota,
                                  .seat_kind = asked.seat_kind});

    const bool keeps_place = asked.claim->policy.keep_place && std::holds_alternative<Members>(asked.claim->demand);
    line::Ticket ticket{asked.id, asked.since, keeps_place ? std::optional(run_.created) : std::nullopt,
                        asked.is_requeued};
    if (!asked.enqueued) return standing.batches[batch->second].held.push_back(std::move(ticket));
    const bool is_refused =
        asked.workload != nullptr && !asked.workload->pending.empty() && !asked.workload->preempting;
    standing.sent.push_back(
        {std::move(ticket), batch->second, is_refused ? line::Sent::State::kRefused : line::Sent::State::kEnqueued});
  }

  // The claim has got quota at `since`. `holder` is the Workload that still has it, or null.
  void add_service(const std::string& queue, const Claim& claim, std::optional<Time> since, const Workload* holder) {
    line::Standing* standing = standing_in(queue);
    if (standing == nullptr) return;
    standing->served = std::max(standing->served, since.value_or(Time()));
    line::Timing timing = timing_of(run_, claim);
    Time& served = served_[timing.series];
    served = std::max(served, since.value_or(Time()));
    if (holder == nullptr || !holder->reserved || holder->finished) return;
    standing->holdings.push_back({holder->uid, holder->priority, holder->held, since.value_or(view_.now),
                                  std::move(timing), holder->role == Workload::Role::kSlots});
  }

  void add_holding(const Workload& workload, const Claim& claim) {
    if (seen_.insert(&workload).second) add_service(workload.queue, claim, workload.admitted_at, &workload);
  }

  void add_steps(const Claim& claim) {
    if (!std::holds_alternative<Members>(claim.demand)) return;
    for (const auto& [pod, at] : steps_of(claim)) {
      const Workload* workload = pod->enqueued ? view_.workload_of(*pod) : nullptr;
      if (workload != nullptr) add_holding(*workload, claim);
      if (pod->is_seated())
        add_service(pod->payment->seat_in, claim, pod->payment->since,
                    pod->occupying() ? view_.payer_of(*pod) : nullptr);
      if (!pod->present() || pod->eviction) {
        report_.spoiled.insert(pod->uid);
      } else if (pod->running() && (pod->payment || (workload != nullptr && workload->admitted_at))) {
        const Time since = pod->payment ? pod->payment->since : std::max(*workload->admitted_at, pod->created);
        report_.activities.emplace(pod->uid, line::Activity{timing_of_step(run_, at.node, claim.policy).series, since});
      }
    }
  }

  void add_budget(const Claim& claim) {
    const Workload* workload = view_.workload(claim.id);
    if (workload == nullptr) return;
    add_holding(*workload, claim);
    if (workload->eviction) report_.spoiled.insert(workload->uid);
    if (workload->admitted())
      report_.activities.emplace(workload->uid, line::Activity{timing_of(run_, claim).series, *workload->admitted_at});
  }

  // An open loop counts for the items seen so far, or one.
  void count_work() {
    std::map<std::pair<const Template*, const Template*>, std::size_t> by_template;
    for (NodeId id = kRoot; id < run_.size(); ++id) {
      const Node& node = run_[id];
      if (node.kind != Node::Kind::kStep || node.progress > Progress::kPending) continue;
      const Template* around = run_[run_.enclosing(id, Node::Kind::kGraph)].spec.get();
      const auto [entry, is_new] = by_template.try_emplace({node.spec.get(), around}, report_.work.size());
      if (is_new)
        report_.work.push_back({timing_of_step(run_, id, step_policy(run_, id, nullptr, view_.snapshot.site)),
                                expected_shape(*node.spec, view_.snapshot.site).requests});
      ++report_.work[entry->second].count;
    }
  }

  using Likeness =
      std::tuple<std::string, int, std::string, Shape, std::string, std::optional<Duration>, bool, std::string>;

  const View& view_;
  const Run& run_;
  const Queues& queues_;
  line::LineReport report_;
  // Each batch's index in its standing.
  std::map<Likeness, std::size_t> batches_;
  std::set<const Workload*> seen_;
  // As Batch::served, by series.
  std::map<std::string, Time> served_;
};

}  // namespace

line::LineReport report_to_lines(const View& view, const Decision& all) {
  const bool is_over = view.run.ended && std::ranges::none_of(view.snapshot.workloads, &Workload::open);
  if (!is_over && (!all.in_line.empty() || !view.snapshot.workloads.empty())) return LineReporter(view).report(all);
  return {.cut_short = !view.run.ended || view.run.stopping || view.snapshot.run == nullptr};
}

}  // namespace gangway::planner
