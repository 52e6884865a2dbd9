// Just enough of an API server, on a FakeServer, for objects that replicas contend for: get, create, update and patch
// with resource versions, and list and watch by name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/kube/client/fakes/server.h"

namespace gangway::testing {

class FakeStore {
 public:
  explicit FakeStore(FakeServer& server);

  // Empty if there is no object at `path`.
  [[nodiscard]] std::string get(const std::string& path) const;
  // Creates the object or changes it, by a JSON merge patch.
  void merge(const std::string& path, const std::string& patch);
  void erase(const std::string& path);

  void handle(const Call& call);

 private:
  void list_or_watch(const Call& call);
  void write(const Call& call);
  void store(const std::string& path, const std::string& text);  // empty to erase

  std::map<std::string, std::string> objects_;
  std::multimap<std::string, Call> watchers_;
  struct Change {
    std::string path;
    std::string event;
  };
  std::vector<Change> history_{{}};  // indexed by resource version - 1
};

}  // namespace gangway::testing
