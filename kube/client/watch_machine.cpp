#include "kube/client/watch_machine.h"

#include <algorithm>
#include <utility>

namespace gangway::kube {
namespace {

using Verb = WatchStep::Verb;

// Both as in client-go.
constexpr auto kCalmAfter = std::chrono::minutes(2);
constexpr auto kShortestWatch = std::chrono::seconds(1);

}  // namespace

WatchMachine::WatchMachine(Sink& sink, WatchTimings timings, std::uint32_t seed)
    : sink_(sink), timings_(timings), random_(seed) {}

void WatchMachine::on_page(const Response& response, Instant now) {
  if (response.status == kNotFound) return on_not_found(response, now);
  absent_ = false;
  missing_since_.reset();
  if (!response.ok()) return back_off(Verb::kList, "", response.message(), now);
  JsonParser parser;
  const JsonView page = parse_leniently(parser, response.body);
  const auto version = page["metadata"]["resourceVersion"].str();
  if (version.empty()) return back_off(Verb::kList, "", "the answer is not a list", now);

  if (next_.position.empty()) sink_.begin_list();
  for (const JsonView item : page["items"].items()) sink_.listed(item);
  if (const auto token = page["metadata"]["continue"].str(); !token.empty()) {
    next_ = {.verb = Verb::kList, .position = std::string(token)};
    return;
  }
  sink_.end_list();
  next_ = {.verb = Verb::kWatch, .position = std::string(version)};
  is_served_ = true;
  eager_delay_ = timings_.first_backoff;  // an API that goes missing may soon be installed again
}

std::chrono::seconds WatchMachine::start_watch(Instant now) {
  watch_ = Progress{.started = now};
  return timings_.length +
         std::chrono::seconds(std::uniform_int_distribution<std::int64_t>(0, timings_.length.count())(random_));
}

bool WatchMachine::on_bytes(std::string_view bytes) {
  if (watch_.lines.feed(bytes, [this](std::string_view line) { return on_event(line); })) return true;
  if (watch_.lines.overflowed()) watch_.error = {.body = "an event is too large"};
  return false;
}

bool WatchMachine::on_event(std::string_view line) {
  const JsonView event = parse_leniently(watch_.parser, line);
  const auto type = event["type"].str();
  const JsonView object = event["object"];
  if (type == "ERROR") {
    const auto code = std::clamp<std::int64_t>(object["code"].integer().value_or(0), 0, 999);
    watch_.error = {.status = static_cast<int>(code), .body = object.dump()};
    return false;
  }
  const auto version = object["metadata"]["resourceVersion"].str();
  const bool changed = type == "ADDED" || type == "MODIFIED";
  if (version.empty() || (!changed && type != "DELETED" && type != "BOOKMARK")) {
    watch_.error = {.body = "an event cannot be read"};
    return false;
  }
  if (changed) sink_.changed(object);
  if (type == "DELETED") sink_.deleted(object);
  next_.position = version;
  watch_.had_events = true;
  return true;
}

void WatchMachine::on_watch_end(const Response& response, Instant now) {
  const Response& outcome = watch_.error ? *watch_.error : response;
  const bool was_brief = now - watch_.started < kShortestWatch;
  if (!watch_.error && response.ok()) {
    if (was_brief && !watch_.had_events) return back_off(Verb::kList, "", "the watch ended at once", now);
    next_ = {.verb = Verb::kWatch, .position = next_.position};
  } else if (outcome.status == kGone || outcome.status == kNotFound) {
    // Routine: an API server that is starting answers 404 for a moment, so only a list may empty the cache. The delay
    // spreads out the lists of all the watches that an API server's restart ends together.
    back_off(Verb::kList, "", "", now);
  } else if (response.status == 0) {
    // Knocking costs a server that is down nothing, and a long backoff would leave the cache stale after its return.
    backoff_ = std::min(backoff_, timings_.first_backoff);
    back_off(Verb::kWatch, next_.position, outcome.message(), now);
  } else if (outcome.status == kTooManyRequests || outcome.status == kUnauthorized) {
    back_off(Verb::kWatch, next_.position, outcome.message(), now);
  } else {
    back_off(Verb::kList, "", outcome.message(), now);
  }
}

void WatchMachine::on_not_found(const Response& response, Instant now) {
  missing_since_ = missing_since_.value_or(now);
  if (is_served_ && now - *missing_since_ < timings_.absent_after)
    return back_off(Verb::kList, "", response.message(), now);
  is_served_ = false;
  if (!std::exchange(absent_, true)) {
    sink_.begin_list();
    sink_.absent();
    sink_.end_list();
  }
  next_ = {.verb = Verb::kList, .delay = eager_delay_.value_or(timings_.absent_poll)};
  if (eager_delay_) *eager_delay_ *= 2;
  if (eager_delay_ > timings_.longest_backoff) eager_delay_.reset();
}

bool WatchMachine::on_hint() {
  // A CRD is announced a little before every API server serves it.
  eager_delay_ = timings_.first_backoff;
  return absent_;
}

void WatchMachine::back_off(Verb verb, std::string position, std::string problem, Instant now) {
  const bool was_calm = backoff_ == Duration::zero() || now - last_trouble_ > kCalmAfter;
  backoff_ = was_calm ? timings_.first_backoff : std::min(backoff_ * 2, timings_.longest_backoff);
  last_trouble_ = now;
  const Duration jitter(std::uniform_int_distribution<Duration::rep>(0, backoff_.count())(random_));
  next_ = {.verb = verb, .position = std::move(position), .delay = backoff_ + jitter, .problem = std::move(problem)};
}

}  // namespace gangway::kube
