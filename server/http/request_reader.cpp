#include "server/http/request_reader.h"

#include <fmt/format.h>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

namespace gangway::server {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr std::size_t kReadBytes = 16384;  // one TLS record

struct Parts {
  std::string method;
  std::string path;
  std::string content_type;
  std::string body;
  std::string host;
};

// Keeps only the parts that a handler sees, where Beast's own parser would allocate for every header.
class Parser : public http::basic_parser<true> {
 public:
  Parser(Parts& parts, const Limits& limits) : parts_(parts) {
    header_limit(limits.header_bytes);
    body_limit(limits.body_bytes);
  }

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int /*version*/, error_code& /*error*/) override {
    parts_.method.assign(method);
    parts_.path.assign(target.substr(0, target.find('?')));
  }
  void on_field_impl(http::field field, Text /*name*/, Text value, error_code& /*error*/) override {
    if (field == http::field::content_type && !is_header_done()) parts_.content_type.assign(value);
    if (field == http::field::host && !is_header_done()) parts_.host.assign(value);
  }
  std::size_t on_body_impl(Text piece, error_code& /*error*/) override {
    parts_.body.append(piece);
    return piece.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text piece, error_code& error) override {
    return on_body_impl(piece, error);
  }

  void on_response_impl(int, Text, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  // Only later versions of Beast have this to override.
  void on_trailer_field_impl(http::field, Text, Text, error_code&) {}
  void on_finish_impl(error_code&) override {}

  Parts& parts_;
};

}  // namespace

struct RequestReader::State {
  explicit State(const Limits& given) : limits(given), parser(std::in_place, parts, limits) {}

  Limits limits;
  Parts parts;
  std::optional<Parser> parser;
  boost::beast::flat_buffer unread;
  std::size_t header_bytes = 0;
  error_code error;
};

RequestReader::RequestReader(const Limits& limits) : state_(std::make_unique<State>(limits)) {}
RequestReader::~RequestReader() = default;

std::span<char> RequestReader::space() {
  return {static_cast<char*>(state_->unread.prepare(kReadBytes).data()), kReadBytes};
}

void RequestReader::parse(std::size_t received) {
  auto& [limits, parts, parser, unread, header_bytes, error] = *state_;
  unread.commit(received);
  while (unread.size() > 0 && !parser->is_done() && !error) {
    const bool in_header = !parser->is_header_done();
    const std::size_t used = parser->put(unread.data(), error);
    unread.consume(used);
    if (in_header) header_bytes += used;
  }
  // Beast's limit starts afresh with each piece, and does not cover a chunk's header or the trailers.
  const bool needs_more = error == http::error::need_more;
  if (needs_more) error.clear();
  if (header_bytes + (needs_more ? unread.size() : 0) > limits.header_bytes) error = http::error::header_limit;
  // Later versions of Beast give up on a chunk's header by themselves, at this length, and call it malformed.
  constexpr std::size_t kLongestChunkHeader = 8192;
  if (error == http::error::bad_chunk_extension && unread.size() >= kLongestChunkHeader)
    error = http::error::header_limit;
}

bool RequestReader::has_begun() const { return state_->parser->got_some() || state_->unread.size() > 0; }
bool RequestReader::is_done() const { return state_->parser->is_done(); }
bool RequestReader::keeps_alive() const { return state_->parser->keep_alive(); }

std::optional<Refusal> RequestReader::refusal() const {
  if (!state_->error) return std::nullopt;
  if (state_->error == http::error::body_limit) return Refusal::kBodyTooLarge;
  return state_->error == http::error::header_limit ? Refusal::kHeadersTooLarge : Refusal::kMalformed;
}

std::string RequestReader::problem() const {
  if (refusal() == Refusal::kBodyTooLarge)
    return fmt::format("the body is larger than {} bytes", state_->limits.body_bytes);
  if (refusal() == Refusal::kHeadersTooLarge) {
    return fmt::format("the headers are larger than {} bytes", state_->limits.header_bytes);
  }
  return "not valid HTTP: " + state_->error.message();
}

HttpRequest RequestReader::request() const {
  const Parts& parts = state_->parts;
  return {.method = parts.method,
          .path = parts.path,
          .content_type = parts.content_type,
          .body = parts.body,
          .host = parts.host};
}

void RequestReader::next() {
  Parts& parts = state_->parts;
  for (std::string* part : {&parts.method, &parts.path, &parts.content_type, &parts.body, &parts.host}) part->clear();
  if (parts.body.capacity() > kOwnBytes) parts.body.shrink_to_fit();
  state_->parser.emplace(parts, state_->limits);
  state_->header_bytes = 0;
  state_->error.clear();
}

void serialize(const HttpResponse& response, std::string_view method, bool keep_alive, std::string& out) {
  const auto status = static_cast<http::status>(response.status);
  out.assign("HTTP/1.1 ")
      .append(fmt::format_int(response.status).c_str())
      .append(" ")
      .append(http::obsolete_reason(status));
  out.append("\r\nContent-Type: ").append(response.content_type).append(response.headers);
  out.append("\r\nContent-Length: ").append(fmt::format_int(response.body.size()).c_str());
  // The API server tries such a call again, on any replica.
  if (status == http::status::too_many_requests) out.append("\r\nRetry-After: 1");
  out.append(keep_alive ? "\r\nConnection: keep-alive\r\n\r\n" : "\r\nConnection: close\r\n\r\n");
  if (method != "HEAD") out.append(response.body);
}

}  // namespace gangway::server
