// The templates, pipelines and tasks that one run refers to. Each is looked up and parsed once.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/model/run/engine.h"

namespace gangway {

// The views live as long as this object. A title names an object for people, such as "WorkflowTemplate train".
class ReferencedObjects {
 public:
  explicit ReferencedObjects(const Library& library) : library_(library) {}

  // Absent if the library has no such object.
  JsonView load(const std::string& title, std::string_view kind, std::string_view ns, std::string_view name);
  // For an object that refers to itself, of which the library has no copy or an older one.
  void put(const std::string& title, JsonView object) { loaded_.try_emplace(title, object); }
  void note_missing(const std::string& title);

  [[nodiscard]] const std::map<std::string, JsonView>& loaded() const { return loaded_; }
  // As Run::missing.
  [[nodiscard]] const std::vector<std::string>& missing() const { return missing_; }

 private:
  const Library& library_;
  std::deque<JsonParser> parsers_;
  std::map<std::string, JsonView> loaded_;
  std::vector<std::string> missing_;
  std::set<std::string> noted_;
};

}  // namespace gangway
