// Reads one HTTP response from bytes that arrive in pieces. No I/O.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "kube/client/message.h"

namespace gangway::kube {

struct Reply {
  Response response;
  std::optional<std::chrono::seconds> retry_after;
  bool found_closed = false;  // a connection that had worked before ended without a word
};

class ReplyReader {
 public:
  static constexpr std::size_t kMaxBodyBytes = std::size_t{1} << 30;  // a page of 500 objects at etcd's limit fits

  enum class State { kNothingYet, kHeaders, kBody, kDone, kFailed };

  // If `receive` is set, a good response's body goes there, as for Stream::receive, and has no limit.
  explicit ReplyReader(std::function<bool(std::string_view)> receive);
  ~ReplyReader();

  State feed(std::string_view bytes);
  // No more will come, because of `cause`. An unfinished response gets status 0, unless it was being streamed.
  Reply finish(std::string_view cause, bool at_end_of_file);
  // Whether the connection can carry another request.
  [[nodiscard]] bool keeps_alive() const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace gangway::kube
