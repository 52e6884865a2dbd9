#include "kube/client/line_splitter.h"

namespace gangway::kube {

bool LineSplitter::feed(std::string_view bytes, const std::function<bool(std::string_view)>& each) {
  while (!bytes.empty()) {
    const auto end = bytes.find('\n');
    const auto part = bytes.substr(0, end);
    overflowed_ = unfinished_.size() + part.size() > max_line_bytes_;
    if (overflowed_) return false;
    unfinished_ += part;
    if (end == std::string_view::npos) break;
    if (!unfinished_.empty() && !each(unfinished_)) return false;
    unfinished_.clear();
    bytes.remove_prefix(end + 1);
  }
  return true;
}

}  // namespace gangway::kube
