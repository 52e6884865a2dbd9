#include "kube/client/reply_reader.h"

#include <boost/beast/http/basic_parser.hpp>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "core/base/text.h"

namespace gangway::kube {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr std::uint32_t kMaxHeaderBytes = 256 << 10;

// 299 - "the text"
std::string warning_text(Text header) {
  std::istringstream words{std::string(header)};
  std::string code;
  std::string agent;
  std::string text;
  words >> code >> agent >> std::quoted(text);
  return printable(text);
}

}  // namespace

class ReplyReader::Parser : public http::basic_parser<false> {
 public:
  explicit Parser(std::function<bool(std::string_view)> receive) : receive_(std::move(receive)) {
    header_limit(kMaxHeaderBytes);
    // Beast's limit counts all of a watch's events together. boost::none is mishandled in some versions.
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  State feed(std::string_view bytes) {
    unread_ += bytes;
    std::size_t used = 0;
    while (used < unread_.size() && !is_done() && !error_) {
      used += put(boost::asio::buffer(unread_) + used, error_);
      if (!error_ && is_header_done() && !std::exchange(announced_, true) && streams()) take({}, error_);
    }
    unread_.erase(0, used);
    if (error_ == http::error::need_more)
      error_ = unread_.size() > kMaxHeaderBytes ? http::error::header_limit : error_code();
    if (error_) return State::kFailed;
    if (is_done()) return State::kDone;
    return is_header_done() ? State::kBody : State::kHeaders;
  }

  Reply finish(std::string_view cause, bool at_end_of_file) {
    if (at_end_of_file && !error_ && is_header_done() && !is_done() && need_eof()) put_eof(error_);
    if (is_done() || (announced_ && streams())) return std::move(reply_);
    return {.response = {.body = error_ ? "unreadable response: " + error_.message() : std::string(cause)}};
  }

  [[nodiscard]] bool keeps_alive() const { return is_done() && keep_alive() && unread_.empty(); }

 private:
  [[nodiscard]] bool streams() const { return receive_ && reply_.response.ok(); }

  std::size_t take(Text piece, error_code& error) {
    if (streams()) {
      if (!receive_(piece)) error = http::error::end_of_stream;
    } else if (reply_.response.body.size() + piece.size() > kMaxBodyBytes) {
      error = http::error::body_limit;
    } else {
      reply_.response.body.append(piece);
    }
    return piece.size();
  }

  void on_response_impl(int status, Text /*reason*/, int /*version*/, error_code& /*error*/) override {
    reply_.response.status = status;
  }
  void on_field_impl(http::field field, Text /*name*/, Text value, error_code& /*error*/) override {
    if (field == http::field::warning) reply_.response.warnings.push_back(warning_text(value));
    if (const auto seconds = field == http::field::retry_after ? parse_integer(value) : std::nullopt) {
      reply_.retry_after = std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, 3600));
    }
  }
  std::size_t on_body_impl(Text piece, error_code& error) override { return take(piece, error); }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text piece, error_code& error) override {
    return take(piece, error);
  }

  void on_request_impl(http::verb, Text, Text, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  // Only later versions of Beast have this to override.
  void on_trailer_field_impl(http::field, Text, Text, error_code&) {}
  void on_finish_impl(error_code&) override {}

  std::function<bool(std::string_view)> receive_;
  std::string unread_;
  Reply reply_;
  error_code error_;
  bool announced_ = false;
};

ReplyReader::ReplyReader(std::function<bool(std::string_view)> receive)
    : parser_(std::make_unique<Parser>(std::move(receive))) {}
ReplyReader::~ReplyReader() = default;

ReplyReader::State ReplyReader::feed(std::string_view bytes) { return parser_->feed(bytes); }
Reply ReplyReader::finish(std::string_view cause, bool at_end_of_file) {
  return parser_->finish(cause, at_end_of_file);
}
bool ReplyReader::keeps_alive() const { return parser_->keeps_alive(); }

}  // namespace gangway::kube
