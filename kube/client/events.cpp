#include "kube/client/events.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <deque>
#include <random>

#include "core/base/log.h"
#include "core/base/text.h"
#include "kube/client/alarm.h"

namespace gangway::kube {
namespace {

// The API's limits, in bytes.
constexpr std::size_t kMaxNote = 1024;
constexpr std::size_t kMaxField = 128;
constexpr std::size_t kMaxNamePrefix = 253 - 17;

constexpr int kMaxEventAttempts = 5;

std::string name_of(const Event& event) {
  std::string prefix = event.regarding.name.substr(0, kMaxNamePrefix);
  prefix.erase(prefix.find_last_not_of(".-") + 1);
  if (prefix.empty() || prefix.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") != std::string::npos) {
    prefix = "event";
  }
  std::random_device random;
  const std::string key = event.key.empty() ? fmt::format("{} {}", random(), random()) : event.key;
  return prefix + '.' + fingerprint(event.regarding.uid + '/' + key);
}

// The Event exists already, or its namespace is gone or going.
bool is_settled(const Response& response) {
  return response.ok() || response.status == kConflict || response.status == kNotFound ||
         (response.status == kForbidden && response.body.find("NamespaceTerminating") != std::string::npos);
}

}  // namespace

Request create_event(const Event& event, const Reporter& reporter, Time now) {
  const ObjectReference& object = event.regarding;
  const nlohmann::json body{{"apiVersion", "events.k8s.io/v1"},
                            {"kind", "Event"},
                            {"metadata", {{"name", name_of(event)}}},
                            {"eventTime", format_micro_time(now)},
                            {"type", event.warning ? "Warning" : "Normal"},
                            {"reason", printable(event.reason, kMaxField)},
                            {"action", printable(event.action.empty() ? event.reason : event.action, kMaxField)},
                            {"note", printable(event.note, kMaxNote)},
                            {"reportingController", reporter.controller},
                            {"reportingInstance", printable(reporter.instance, kMaxField)},
                            {"regarding",
                             {{"apiVersion", object.api_version},
                              {"kind", object.kind},
                              {"namespace", object.ns},
                              {"name", object.name},
                              {"uid", object.uid}}}};
  const Resource events{.group = "events.k8s.io", .version = "v1", .plural = "events"};
  return post(events.collection(object.ns.empty() ? "default" : object.ns), body.dump());
}

class EventRecorder::Queue {
 public:
  Queue(Client client, Reporter reporter)
      : client_(std::move(client)), reporter_(std::move(reporter)), emptied_(client_.executor()) {}

  static bool add(const std::shared_ptr<Queue>& self, const Event& event) {
    if (self->requests_.size() == kMaxQueued) {
      if (self->dropped_++ == 0) log::warning("dropping Events, since too many wait to be sent");
      return false;
    }
    self->requests_.push_back(create_event(event, self->reporter_, wall_clock()));
    if (self->requests_.size() == 1) spawn(self->client_.executor(), send_all(self));
    return true;
  }

  static Task<> flush(std::shared_ptr<Queue> self, Duration patience) {
    self->is_flushing_ = true;
    if (!self->requests_.empty()) co_await self->emptied_.sleep(patience);
    self->dropped_ += self->requests_.size();
    self->log_dropped();
  }

 private:
  void log_dropped() {
    if (dropped_ > 0) log::warning("Events were dropped", {{"count", std::to_string(std::exchange(dropped_, 0))}});
  }

  static Task<> send_all(std::shared_ptr<Queue> self) {
    for (; !self->requests_.empty(); self->requests_.pop_front()) co_await self->send(self->requests_.front());
    self->log_dropped();
    if (self->is_flushing_) self->emptied_.ring();
  }

  // An Event's name is fixed, so sending it twice does no harm.
  Task<> send(const Request& request) {
    Alarm alarm(client_.executor());
    for (int attempts = 1;; ++attempts) {
      const Response response = co_await client_.send(request);
      if (is_settled(response)) co_return;
      if (attempts == kMaxEventAttempts || (response.status != 0 && response.status < 500)) {
        log::warning("cannot record an Event", {{"problem", response.message()}});
        co_return;
      }
      co_await alarm.sleep(std::chrono::seconds(attempts - 1));
    }
  }

  Client client_;
  Reporter reporter_;
  std::deque<Request> requests_;
  std::size_t dropped_ = 0;
  Alarm emptied_;
  bool is_flushing_ = false;
};

EventRecorder::EventRecorder(Client client, Reporter reporter)
    : queue_(std::make_shared<Queue>(std::move(client), std::move(reporter))) {}

bool EventRecorder::record(const Event& event) { return Queue::add(queue_, event); }

Task<> EventRecorder::flush(Duration patience) { return Queue::flush(queue_, patience); }

}  // namespace gangway::kube
