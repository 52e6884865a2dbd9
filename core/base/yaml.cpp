#include "core/base/yaml.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>
#include <boost/locale/utf.hpp>
#include <nlohmann/json.hpp>

#include <deque>
#include <sstream>
#include <utility>

#include "core/base/text.h"
#include "core/base/yaml_scalar.h"
#include "core/base/yaml_text.h"

namespace gangway {
namespace {

using yaml::refuse;
using yaml::refuse_depth;

// Bounds the JSON and its table of lines, which long keys and aliases of long strings could blow up.
constexpr std::size_t kMaxExpandedBytes = 8 * kMaxYamlBytes;

struct Value {
  enum class Kind { kString, kLiteral, kMergeKey, kList, kMap };
  Kind kind;
  int line;
  std::string text;
  std::vector<const Value*> children;  // a map's keys and values alternate; an alias shares its anchor's node
  std::size_t values = 1;              // with aliases expanded
};
using Kind = Value::Kind;

// yaml-cpp writes the escapes \N and \_ as single Latin-1 bytes.
std::string as_utf8(std::string_view text, bool quoted, int line) {
  namespace utf = boost::locale::utf;
  std::string out;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    const char* start = at;
    if (const auto code = utf::utf_traits<char>::decode(at, end); code == utf::illegal || code == utf::incomplete) {
      if (!quoted || (*start != '\x85' && *start != '\xa0')) refuse(line, "the text is not valid UTF-8");
      out += '\xc2';
    }
    out.append(start, at);
  }
  return out;
}

// Builds a tree from the parser's events. yaml-cpp's own tree would hide aliases, and so their cost and their cycles.
class TreeBuilder : public YAML::EventHandler {
 public:
  [[nodiscard]] const Value& root() const { return *root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp reports a stray token as an endless row of empty documents.
    if (std::exchange(document_start_, mark.pos) == mark.pos) refuse(mark.line + 1, "unexpected character");
    nodes_.clear();
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(make(Kind::kLiteral, mark, "null"), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const bool resolves = tag == "?" || tag.ends_with(":int") || tag.ends_with(":float") || tag.ends_with(":bool");
    if (auto literal = resolves ? yaml_literal(value) : std::nullopt) {
      finish(make(Kind::kLiteral, mark, std::move(*literal)), anchor);
      return;
    }
    const bool merges = value == "<<" && (tag == "?" || tag.ends_with(":merge"));
    finish(make(merges ? Kind::kMergeKey : Kind::kString, mark, as_utf8(value, tag != "?", mark.line + 1)), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(mark.line + 1, "an alias refers to a value that contains it");
    alias_values_ += found->second->values;
    if (alias_values_ > kMaxYamlAliasValues) {
      refuse(mark.line + 1, fmt::format("aliases expand to more than {} values", kMaxYamlAliasValues));
    }
    finish(*found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::kList, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::kMap, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  Value& make(Kind kind, const YAML::Mark& mark, std::string text) {
    return nodes_.emplace_back(Value{.kind = kind, .line = mark.line + 1, .text = std::move(text)});
  }

  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == kMaxYamlDepth) refuse_depth(mark.line + 1);
    open_.emplace_back(&make(kind, mark, ""), anchor);
  }

  void close() {
    const auto [node, anchor] = open_.back();
    open_.pop_back();
    finish(*node, anchor);
  }

  void finish(const Value& node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &node;
    if (open_.empty()) {
      root_ = &node;
      return;
    }
    open_.back().first->children.push_back(&node);
    open_.back().first->values += node.values;
  }

  std::deque<Value> nodes_;
  std::map<YAML::anchor_t, const Value*> anchors_;
  std::vector<std::pair<Value*, YAML::anchor_t>> open_;
  const Value* root_ = nullptr;
  std::size_t alias_values_ = 0;
  int document_start_ = -1;
};

struct MapEntry {
  const Value* key;
  const Value* value;
};

// A map's own entries, then those of its merge keys that it does not have yet.
std::vector<MapEntry> entries_of(const Value& map, std::size_t depth, std::set<std::string>* repeats) {
  if (depth > kMaxYamlDepth) refuse_depth(map.line);
  std::vector<MapEntry> entries;
  std::vector<const Value*> merged;
  std::map<std::string_view, std::size_t> seen;
  for (std::size_t i = 0; i + 1 < map.children.size(); i += 2) {
    const Value& key = *map.children[i];
    const Value& value = *map.children[i + 1];
    if (key.kind == Kind::kList || key.kind == Kind::kMap) {
      refuse(key.line, "a key cannot be a list or a map; quote a value that starts with {{");
    } else if (key.kind == Kind::kMergeKey && value.kind == Kind::kList) {
      merged.insert(merged.end(), value.children.begin(), value.children.end());
    } else if (key.kind == Kind::kMergeKey) {
      merged.push_back(&value);
    } else if (const auto [first, is_new] = seen.emplace(key.text, entries.size()); is_new) {
      entries.push_back({&key, &value});
    } else {
      MapEntry& earlier = entries[first->second];
      const auto cause =
          fmt::format("the key \"{}\" is already set on line {}", printable(key.text, 100), earlier.key->line);
      if (repeats == nullptr) refuse(key.line, cause);
      repeats->insert(fmt::format("line {}: {}", key.line, cause));
      earlier = {&key, &value};
    }
  }
  for (const Value* source : merged) {
    if (source->kind != Kind::kMap) refuse(source->line, "<< can only merge maps");
    for (const MapEntry& entry : entries_of(*source, depth + 1, repeats)) {
      if (seen.emplace(entry.key->text, entries.size()).second) entries.push_back(entry);
    }
  }
  return entries;
}

class JsonWriter {
 public:
  explicit JsonWriter(std::set<std::string>* repeats) : repeats_(repeats) {}

  YamlDocument write(const Value& root) {
    write_value(root, "", root.line, 0);
    return std::exchange(document_, {});
  }

 private:
  void write_value(const Value& node, const std::string& pointer, int line, std::size_t depth) {
    if (depth > kMaxYamlDepth) refuse_depth(line);
    written_ += pointer.size() + node.text.size();
    if (written_ > kMaxExpandedBytes) refuse(line, fmt::format("expands to more than {} MiB", kMaxExpandedBytes >> 20));
    document_.lines.emplace(pointer, line);
    if (node.kind == Kind::kList) {
      list(node, pointer, depth + 1);
    } else if (node.kind == Kind::kMap) {
      map(node, pointer, depth + 1);
    } else {
      document_.json += node.kind == Kind::kLiteral ? node.text : nlohmann::json(node.text).dump();
    }
  }

  void list(const Value& node, const std::string& pointer, std::size_t depth) {
    document_.json += '[';
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      if (i > 0) document_.json += ',';
      write_value(*node.children[i], pointer + '/' + std::to_string(i), node.children[i]->line, depth);
    }
    document_.json += ']';
  }

  void map(const Value& node, const std::string& pointer, std::size_t depth) {
    document_.json += '{';
    std::string_view separator;
    for (const auto& [key, child] : entries_of(node, 0, repeats_)) {
      document_.json.append(std::exchange(separator, ",")).append(nlohmann::json(key->text).dump()).append(":");
      write_value(*child, pointer + (nlohmann::json::json_pointer() / key->text).to_string(), key->line, depth);
    }
    document_.json += '}';
  }

  std::set<std::string>* repeats_;
  YamlDocument document_;
  std::size_t written_ = 0;
};

}  // namespace

std::vector<YamlDocument> read_yaml(std::string_view text, std::set<std::string>* repeats) {
  if (text.size() > kMaxYamlBytes) throw InputError(fmt::format("the file is larger than {} MiB", kMaxYamlBytes >> 20));
  std::istringstream stream(yaml::for_yaml_cpp(text));
  std::vector<YamlDocument> documents;
  TreeBuilder tree;
  JsonWriter writer(repeats);
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(tree);) {
      const Value& root = tree.root();
      if (root.kind != Kind::kLiteral || root.text != "null") documents.push_back(writer.write(root));
    }
  } catch (const YAML::Exception& error) {
    const int line = std::max(error.mark.line, 0) + 1;
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) refuse(line, "the file ends inside a quoted string");
    refuse(line, printable(error.msg, 200).append(yaml::likely_cause(text, line)));
  }
  return documents;
}

}  // namespace gangway
