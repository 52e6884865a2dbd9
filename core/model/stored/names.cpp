#include "core/model/stored/names.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace gangway {
namespace {

constexpr std::size_t kTagSize = 16;
constexpr std::size_t kHashSize = 12;
constexpr std::string_view kTagPrefix = "-gw";
constexpr std::size_t kSuffixSize = kTagPrefix.size() + kTagSize + 1 + kHashSize;
constexpr std::size_t kLongestLabel = 63;

bool is_lower_alnum(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_alnum(char c) { return is_lower_alnum(c) || (c >= 'A' && c <= 'Z'); }
bool is_hex(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == std::string_view::npos; }

}  // namespace

std::string run_tag(std::string_view run_uid) { return fingerprint(run_uid); }

std::string object_name(std::string_view run_name, std::string_view run_uid, std::string_view purpose) {
  std::string stem(run_name.substr(0, kLongestLabel - kSuffixSize));
  std::ranges::replace_if(
      stem, [](char c) { return !is_lower_alnum(c); }, '-');
  if (stem.empty() || stem[0] == '-') stem = "run";
  return fmt::format("{}{}{}-{}", stem, kTagPrefix, run_tag(run_uid), fingerprint(purpose).substr(0, kHashSize));
}

std::optional<std::string_view> tag_in(std::string_view name) {
  if (name.size() <= kSuffixSize) return std::nullopt;
  const auto suffix = name.substr(name.size() - kSuffixSize);
  const auto tag = suffix.substr(kTagPrefix.size(), kTagSize);
  const auto rest = suffix.substr(kTagPrefix.size() + kTagSize);
  if (!suffix.starts_with(kTagPrefix) || !is_hex(tag) || rest[0] != '-' || !is_hex(rest.substr(1))) return std::nullopt;
  return tag;
}

bool is_dns_subdomain(std::string_view text) {
  if (text.empty() || text.size() > 253) return false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_lower_alnum(text[i])) continue;
    if (i == 0 || i + 1 == text.size()) return false;
    const bool joins_labels = text[i] == '.' && is_lower_alnum(text[i - 1]) && is_lower_alnum(text[i + 1]);
    if (text[i] != '-' && !joins_labels) return false;
  }
  return true;
}

bool is_qualified_name(std::string_view text) {
  if (const auto slash = text.find('/'); slash != std::string_view::npos) {
    if (!is_dns_subdomain(text.substr(0, slash))) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && text.size() <= kLongestLabel && is_alnum(text.front()) && is_alnum(text.back()) &&
         std::ranges::all_of(text, [](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; });
}

}  // namespace gangway
