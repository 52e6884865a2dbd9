#include "controller/carry_out.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "kube/alarm.h"

namespace gangway::controller {
namespace {

// For each run, so that a wide fan-out leaves room for the others.
constexpr std::size_t kWritesAtOnce = 16;

struct Batch {
  kube::Client client;
  Context context;
  std::vector<Action> actions;
  kube::Alarm finished;
  std::size_t next = 0;
  std::size_t workers = 0;
  Outcome outcome;
};

void note_failure(Batch& batch, const kube::Request& request, const kube::Response& response) {
  const auto message = response.message();
  // A JSON patch whose test fails, and a patch for another UID, are both refused as not valid.
  const bool outdated = response.status == kube::kInvalid && (request.content_type == "application/json-patch+json" ||
                                                              message.find("metadata.uid") != std::string::npos);
  if (response.status == kube::kNotFound || response.status == kube::kConflict || outdated) {
    batch.outcome.conflict = true;
  } else if (batch.outcome.error.empty()) {
    batch.outcome.error = fmt::format("{} {}: {}", request.method, request.path, message);
  }
}

kube::Task<bool> perform(Batch& batch, const Action& action) {
  Write write = write_for(action, batch.context, wall_clock());
  JsonParser parser;
  if (write.from_current) {
    const kube::Request read = kube::get(write.read_first);
    const kube::Response current = co_await batch.client.send(read);
    if (!current.ok() && current.status != kube::kNotFound) {
      note_failure(batch, read, current);
      co_return false;
    }
    write.requests = write.from_current(current.ok() ? kube::parse_leniently(parser, current.body) : JsonView());
    // The cache asked for a change that the object no longer needs.
    batch.outcome.conflict |= write.requests.empty() && write.cache;
  }
  for (const kube::Request& request : write.requests) {
    const kube::Response response = co_await batch.client.send(request);
    log::debug(
        "wrote",
        {{"method", request.method}, {"path", request.path}, {"status", response.status}, {"body", request.body}});
    if (!response.ok()) {
      note_failure(batch, request, response);
      co_return false;
    }
    if (!write.cache) continue;
    // A deletion that is done at once answers with a Status, or with the object as it last was.
    const JsonView metadata = kube::parse_leniently(parser, response.body)["metadata"];
    const auto version = parse_integer(metadata["resourceVersion"].str()).value_or(INT64_MAX);
    batch.outcome.expectations.push_back(
        {*write.cache, batch.context.run.ns + "/" + write.name, version, request.method == "POST"});
  }
  co_return true;
}

kube::Task<> work(Batch& batch) {
  while (batch.next < batch.actions.size()) {
    try {
      co_await perform(batch, batch.actions[batch.next++]);
    } catch (const std::exception& error) {
      batch.outcome.error = error.what();
    }
  }
  if (--batch.workers == 0) batch.finished.ring();
}

// Nothing is deleted before the ledger says why, and no gang is let go before its scheduler knows of it.
bool others_depend_on(const Action& action) {
  const auto* write = std::get_if<action::WriteRun>(&action);
  return std::holds_alternative<action::Place>(action) || (write != nullptr && write->ledger);
}

}  // namespace

bool is_met(const Expectation& expectation, const Inventory& inventory) {
  for (const Source& source : sources()) {
    const auto version =
        source.role == expectation.cache ? inventory.version_of(source, expectation.key) : std::nullopt;
    if (version) return parse_integer(*version).value_or(INT64_MAX) >= expectation.version;
  }
  return !expectation.created;
}

kube::Task<Outcome> carry_out(kube::Client client, Context context, std::vector<Action> actions) {
  const kube::Executor executor = client.executor();
  Batch batch{std::move(client), std::move(context), std::move(actions), kube::Alarm(executor)};
  while (batch.next < batch.actions.size()) {
    const Action& action = batch.actions[batch.next];
    if (!std::holds_alternative<action::WriteRun>(action) && !others_depend_on(action)) break;
    ++batch.next;
    const bool done = co_await perform(batch, action);
    if (!done && std::holds_alternative<action::WriteRun>(action)) batch.outcome.recorded = false;
    if (!done && others_depend_on(action)) co_return std::move(batch.outcome);
  }
  batch.workers = std::min(kWritesAtOnce, batch.actions.size() - batch.next);
  for (std::size_t i = 0, count = batch.workers; i < count; ++i) kube::spawn(executor, work(batch));
  while (batch.workers > 0) co_await batch.finished.sleep(std::chrono::hours(1));
  co_return std::move(batch.outcome);
}

}  // namespace gangway::controller
