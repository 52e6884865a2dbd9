#include "core/base/yaml_text.h"

#include <fmt/format.h>
#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>

#include <sstream>

#include "core/base/yaml.h"

namespace gangway::yaml {
namespace {

// JSON writes a character past U+FFFF as two escapes, which YAML does not allow.
std::string without_surrogates(std::string_view json) {
  std::string out;
  JsonParser parser;
  constexpr std::size_t kPair = 12;
  for (auto at = json.find('\\'); at != std::string_view::npos; at = json.find('\\')) {
    const auto escape = json.substr(at, kPair);
    const bool is_pair = escape.starts_with("\\u") && (escape[2] == 'd' || escape[2] == 'D') && escape[3] >= '8';
    out += json.substr(0, at);
    out += is_pair ? parser.parse(fmt::format("\"{}\"", escape)).str() : escape.substr(0, 2);
    json.remove_prefix(at + (is_pair ? kPair : 2));
  }
  return out.append(json);
}

// Not by iconv, whose converters a static program cannot load.
std::string from_utf16(std::string_view bytes) {
  const auto load = bytes.front() == '\xff' ? boost::endian::load_little_u16 : boost::endian::load_big_u16;
  std::u16string units;
  // One byte may be left, as when a line break has been appended to the file as ASCII.
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2)
    units += static_cast<char16_t>(load(reinterpret_cast<const unsigned char*>(bytes.data() + at)));
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    throw InputError("the text is not valid UTF-16");
  }
}

// yaml-cpp would decode these itself, but the corrections below need the text first.
std::string without_byte_order_mark(std::string_view file) {
  if (file.starts_with("\xfe\xff") || file.starts_with("\xff\xfe")) return from_utf16(file);
  return std::string(file.substr(file.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

// yaml-cpp reads all of a bracketed value before it reports any of it, which takes gigabytes for a file of brackets.
// This cannot tell which brackets are inside strings, so it allows far more than kMaxYamlDepth.
void refuse_bracket_flood(std::string_view text) {
  constexpr int kMaxOpen = 10'000;
  int open = 0;
  int line = 1;
  for (const char c : text) {
    if (c == '\n') ++line;
    if ((c == ']' || c == '}') && open > 0) --open;
    if ((c == '[' || c == '{') && ++open > kMaxOpen) refuse_depth(line);
  }
}

}  // namespace

void refuse(int line, std::string_view cause) { throw InputError(fmt::format("line {}: {}", line, cause)); }

void refuse_depth(int line) { refuse(line, fmt::format("nested more than {} levels deep", kMaxYamlDepth)); }

std::string for_yaml_cpp(std::string_view file) {
  std::string text = without_byte_order_mark(file);
  // yaml-cpp does not take a lone carriage return for a line break.
  for (auto at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  refuse_bracket_flood(text);
  if (JsonParser().try_parse(text)) return without_surrogates(text);
  // yaml-cpp lets an unclosed quote swallow the rest of a file that ends in a line break. So end it in a comment.
  const auto last = text.find_last_not_of(" \t");
  if (last != std::string::npos && text[last] == '\n') text.replace(last + 1, std::string::npos, "#");
  return text;
}

std::string_view likely_cause(std::string_view text, int line) {
  std::istringstream lines{std::string(text)};
  std::string each;
  for (int number = 1; number <= line && std::getline(lines, each); ++number) {
    if (number < line - 1) continue;
    if (each.starts_with("```")) return "; remove the Markdown fence";
    if (each.find("\xc2\xa0") != std::string::npos) return "; replace the no-break space with a space";
    if (each.find('\t') < each.find_first_not_of(" \t")) return "; indent with spaces, not tabs";
  }
  return "";
}

}  // namespace gangway::yaml
