#include "core/base/text.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <boost/locale/utf.hpp>

#include <charconv>

namespace gangway {
namespace {

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

bool is_control(std::uint32_t code) {
  const bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || reorders_text;
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string printable(std::string_view text, std::size_t max_bytes) {
  namespace utf = boost::locale::utf;
  constexpr std::string_view kCut = "...";
  std::string out;
  std::size_t fits = 0;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    const char* start = at;
    const auto code = utf::utf_traits<char>::decode(at, end);
    if (code == utf::illegal || code == utf::incomplete) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
      at = start + 1;
    } else if (is_control(code)) {
      out += code == '\n' ? "\\n" : fmt::format("\\u{:04x}", code);
    } else {
      out.append(start, at);
    }
    if (out.size() + kCut.size() <= max_bytes) fits = out.size();
    if (out.size() > max_bytes) return out.substr(0, fits).append(kCut.substr(0, max_bytes));
  }
  return out;
}

std::string fingerprint(std::string_view text) {
  // FNV-1a, then MurmurHash3's last step, so that any part of the result can stand for the whole.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  hash = (hash ^ (hash >> 33)) * 0xff51afd7ed558ccd;
  return fmt::format("{:016x}", hash ^ (hash >> 33));
}

std::string base64_encode(std::string_view bytes) {
  std::string out((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(bytes_of(out), bytes_of(bytes), static_cast<int>(bytes.size()));
  return out;
}

std::optional<std::string> base64_decode(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](char c) { return c == '\n' || c == '\r'; });
  const auto data_end = packed.find_last_not_of('=') + 1;
  const auto padding = packed.size() - data_end;
  if (packed.size() % 4 != 0 || padding > 2 || packed.find_first_of("= \t-") < data_end) return std::nullopt;
  std::string out(packed.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(bytes_of(out), bytes_of(packed), static_cast<int>(packed.size())) < 0) return std::nullopt;
  out.resize(out.size() - padding);
  return out;
}

}  // namespace gangway
