// Cuts a stream into lines, wherever the edges of its pieces fall. No I/O.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gangway::kube {

class LineSplitter {
 public:
  explicit LineSplitter(std::size_t max_line_bytes) : max_line_bytes_(max_line_bytes) {}

  // Passes on each line that `bytes` completes, without its newline. False, and of no more use, once a line is too long
  // or `each` returns false.
  bool feed(std::string_view bytes, const std::function<bool(std::string_view)>& each);
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  std::size_t max_line_bytes_;
  std::string unfinished_;
  bool overflowed_ = false;
};

}  // namespace gangway::kube
