#include "core/engines/common/nodes.h"

#include <algorithm>

namespace gangway {

void make_stray(Node& node) {
  static const auto unknown = std::make_shared<const Template>(Template{.open_keys = true, .requests_are_open = true});
  node.kind = Node::Kind::kStep;
  node.stray = true;
  node.spec = unknown;
}

Progress progress_of_items(const Run& run, NodeId loop) {
  const auto& items = run[loop].children;
  const auto progress = [&](NodeId item) { return run[item].progress; };
  if (std::ranges::count(items, Progress::kNotStarted, progress) == std::ssize(items)) return Progress::kNotStarted;
  if (!std::ranges::all_of(items, has_ended, progress)) return Progress::kRunning;
  return std::ranges::count(items, Progress::kFailed, progress) > 0 ? Progress::kFailed : Progress::kSucceeded;
}

}  // namespace gangway
