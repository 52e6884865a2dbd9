// Records Events (events.k8s.io/v1) in the background. Never blocks: when the queue is full, the Event is dropped,
// and the log says so.
#pragma once

#include <memory>
#include <string>

#include "kube/client/client.h"

namespace gangway::kube {

struct ObjectReference {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;
};

struct Event {
  ObjectReference regarding;
  bool warning = false;
  std::string reason;  // UpperCamelCase
  std::string action;  // the reason, if empty
  std::string note;    // any text: it is made printable and cut to the API's limit
  // Any text. Events on one object with the same key are stored once, whichever replica sends them and however often.
  std::string key;
};

struct Reporter {
  std::string controller;  // a qualified name, such as gangway.dev/controller
  std::string instance;
};

// The request that creates `event`.
Request create_event(const Event& event, const Reporter& reporter, Time now);

class EventRecorder {
 public:
  static constexpr std::size_t kMaxQueued = 1000;  // as in client-go

  EventRecorder(Client client, Reporter reporter);

  // False if the Event was dropped.
  bool record(const Event& event);
  // For a process that is about to end. Returns when all have been sent, or after `patience`.
  [[nodiscard]] Task<> flush(Duration patience);

 private:
  class Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace gangway::kube
