#include "server/controller/carry_out.h"

#include <algorithm>
#include <set>

#include "core/base/log.h"
#include "core/base/text.h"
#include "kube/client/alarm.h"

namespace gangway::controller {
namespace {

// For each run, so that a wide fan-out leaves room for the others.
constexpr std::size_t kWritesAtOnce = 16;
// For all wide plans together: half of what the client has in flight. Each always has one.
constexpr std::size_t kWideWritesAtOnce = 32;
// A plan from a cache that lags for longer than this is still safe: every write has a precondition.
constexpr Duration kLongestCacheLag = std::chrono::seconds(5);
// A payment is the exception. Its precondition is on one pod, so a plan that misses it could spend the same quota on
// another. The wait has an end only since versions can go back, when etcd is restored.
constexpr Duration kLongestLagOfPayment = std::chrono::minutes(15);

struct WriteBatch {
  Environment& environment;
  const Writers& writers;
  Context context;
  const std::vector<Action>& actions;
  kube::Alarm changed;
  std::size_t next = 0;
  std::size_t workers = 0;
  Outcome outcome;
  // The UIDs of the pods that must stay gated, since a write for their gang has failed.
  std::set<std::string> held_back;

  [[nodiscard]] bool has_more() const { return writers.leading && next < actions.size(); }
  [[nodiscard]] std::size_t most_workers() const {
    if (!is_wide(actions)) return kWritesAtOnce;
    return std::clamp<std::size_t>(kWideWritesAtOnce / writers.wide_plans, 1, kWritesAtOnce);
  }
};

// A failed precondition and an object that is not valid are both answered with 422. Only the second names a field.
bool is_conflict(const kube::Request& request, const kube::Response& response) {
  if (response.status != kube::kInvalid)
    return response.status == kube::kNotFound || response.status == kube::kConflict;
  JsonParser parser;
  bool names_a_field = false;
  for (const JsonView cause : parser.try_parse(response.body)["details"]["causes"].items()) {
    if (cause["field"].str() == "metadata.uid") return true;
    names_a_field |= !cause["field"].str().empty();
  }
  return !names_a_field && request.content_type == "application/json-patch+json";
}

void note(Outcome& outcome, Failure failure) {
  if (!outcome.failure || (outcome.failure->is_conflict && !failure.is_conflict)) outcome.failure = std::move(failure);
}

void note_failure(WriteBatch& batch, const kube::Request& request, const kube::Response& response) {
  note(batch.outcome, {request.method + " " + request.path, response.message(), is_conflict(request, response)});
}

// A policy or a webhook has refused it, and will do so again.
bool is_refusal(const kube::Request& request, const kube::Response& response) {
  return response.status == kube::kBadRequest || response.status == kube::kForbidden ||
         (response.status == kube::kInvalid && !is_conflict(request, response));
}

// The pods that may be ungated only if the action is done. Null for most actions.
const std::vector<std::string>* members_behind(const Action& action) {
  if (const auto* ensure = std::get_if<action::EnsureService>(&action)) return &ensure->members;
  const auto* rehearse = std::get_if<action::Rehearse>(&action);
  return rehearse != nullptr ? &rehearse->members : nullptr;
}

bool is_held_back(const WriteBatch& batch, const Action& action) {
  const auto* ungate = std::get_if<action::Ungate>(&action);
  const auto* pay = std::get_if<action::Pay>(&action);
  return (ungate != nullptr && batch.held_back.contains(ungate->pod.uid)) ||
         (pay != nullptr && batch.held_back.contains(pay->pod.uid));
}

kube::Task<bool> perform(WriteBatch& batch, const Action& action) {
  if (is_held_back(batch, action)) co_return false;
  Write write = write_for(action, batch.context, batch.environment.wall_time());
  JsonParser parser;
  if (write.from_current) {
    const kube::Request read = kube::get(write.read_first);
    const kube::Response current = co_await batch.environment.send(read);
    if (!current.ok() && current.status != kube::kNotFound) {
      note_failure(batch, read, current);
      co_return false;
    }
    write.requests = write.from_current(current.ok() ? kube::parse_leniently(parser, current.body) : JsonView());
    if (write.requests.empty() && write.cache) {
      note(batch.outcome, {"GET " + read.path, "the object no longer needs the change", true});
      co_return false;
    }
  }
  for (const kube::Request& request : write.requests) {
    const kube::Response response = co_await batch.environment.send(request);
    log::debug(
        "wrote",
        {{"method", request.method}, {"path", request.path}, {"status", response.status}, {"body", request.body}});
    if (!response.ok()) {
      note_failure(batch, request, response);
      if (is_refusal(request, response)) batch.outcome.refusals.emplace(write.name, response.message());
      co_return false;
    }
    if (!write.cache) continue;
    // A deletion that is done at once answers with a Status, or with the object as it last was.
    const JsonView metadata = kube::parse_leniently(parser, response.body)["metadata"];
    const auto version = parse_integer(metadata["resourceVersion"].str()).value_or(INT64_MAX);
    const Duration longest_lag = std::holds_alternative<action::Pay>(action) ? kLongestLagOfPayment : kLongestCacheLag;
    batch.outcome.expectations.push_back(
        {*write.cache, batch.context.run.ns + "/" + write.name, version, request.method == "POST", longest_lag});
  }
  co_return true;
}

kube::Task<> work(WriteBatch& batch) {
  while (batch.has_more() && batch.workers <= batch.most_workers()) {
    // Another wide plan has ended.
    if (batch.workers < batch.most_workers() && is_wide(batch.actions)) batch.changed.ring();
    const std::size_t index = batch.next++;
    try {
      const bool done = co_await perform(batch, batch.actions[index]);
      batch.outcome.done[index] = done;
    } catch (const std::exception& error) {
      note(batch.outcome, {"a write", error.what()});
    }
  }
  if (--batch.workers == 0) batch.changed.ring();
}

// Nothing is deleted before the ledger says why, and no gang is ungated before its scheduler knows of it.
bool others_depend_on(const Action& action) {
  const auto* write = std::get_if<action::WriteRun>(&action);
  return std::holds_alternative<action::EnsurePodGroup>(action) || (write != nullptr && write->ledger);
}

}  // namespace

bool is_met(const Expectation& expectation, const Cache& cache) {
  for (const Source& source : sources()) {
    const auto version = source.role == expectation.cache ? cache.version_of(source, expectation.key) : std::nullopt;
    if (version) return parse_integer(*version).value_or(INT64_MAX) >= expectation.version;
  }
  return !expectation.created;
}

bool is_wide(const std::vector<Action>& actions) { return actions.size() > kWritesAtOnce; }

kube::Task<Outcome> carry_out(Environment& environment, Writers& writers, Context context,
                              const std::vector<Action>& actions) {
  const kube::Executor executor = environment.executor();
  WriteBatch batch{environment, writers, std::move(context), actions, kube::Alarm(executor)};
  batch.outcome.done.resize(actions.size());
  while (batch.has_more()) {
    const Action& action = actions[batch.next];
    const auto* members = members_behind(action);
    if (!std::holds_alternative<action::WriteRun>(action) && !others_depend_on(action) && members == nullptr) break;
    const bool done = co_await perform(batch, action);
    if (!done && members != nullptr) batch.held_back.insert(members->begin(), members->end());
    batch.outcome.done[batch.next++] = done;
    if (!done && std::holds_alternative<action::WriteRun>(action)) batch.outcome.recorded = false;
    if (!done && others_depend_on(action)) co_return std::move(batch.outcome);
  }
  writers.wide_plans += is_wide(actions) ? 1 : 0;
  while (batch.has_more() || batch.workers > 0) {
    const std::size_t wanted = batch.has_more() ? std::min(batch.most_workers(), actions.size() - batch.next) : 0;
    for (std::size_t count = batch.workers; count < wanted; ++count) {
      ++batch.workers;
      kube::spawn(executor, work(batch));
    }
    co_await batch.changed.sleep(std::chrono::hours(1));
  }
  writers.wide_plans -= is_wide(actions) ? 1 : 0;
  co_return std::move(batch.outcome);
}

}  // namespace gangway::controller
