// Notices when mounted files change. It reads them by path and compares their content, because the kubelet updates a
// ConfigMap or Secret by swapping a symbolic link.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kube/client/client.h"

namespace gangway::kube {

struct FilePollerOptions {
  std::vector<std::filesystem::path> files;
  Duration interval = std::chrono::seconds(1);
  std::size_t max_bytes = std::size_t{1} << 20;  // the most that a ConfigMap or Secret holds
  // Gets the content of each file. Called from the constructor, then on the executor after each change.
  std::function<void(const std::vector<std::string>&)> on_change;
  // A file could not be read, or on_change threw InputError. Called once for each problem, not at every poll.
  std::function<void(const std::string&)> on_problem;
};

class FilePoller {
 public:
  // A problem with the first reading is thrown as InputError.
  FilePoller(const Executor& executor, FilePollerOptions options);
  FilePoller(const FilePoller&) = delete;
  FilePoller& operator=(const FilePoller&) = delete;
  ~FilePoller();

 private:
  class Driver;
  std::shared_ptr<Driver> driver_;
};

}  // namespace gangway::kube
