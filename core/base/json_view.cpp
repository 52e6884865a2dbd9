#include "core/base/json_view.h"

#include <simdjson.h>

#include <bit>

#include "core/base/text.h"

namespace gangway {
namespace {

namespace dom = simdjson::dom;
using Words = std::array<std::uintptr_t, 2>;

template <class T>
simdjson::simdjson_result<T> as(Words cursor) {
  if (cursor[0] == 0) return simdjson::NO_SUCH_FIELD;
  return std::bit_cast<dom::element>(cursor).get<T>();
}

template <class T>
Words words(const T& value) {
  return std::bit_cast<Words>(value);
}

}  // namespace

JsonView::operator bool() const { return cursor_[0] != 0 && !std::bit_cast<dom::element>(cursor_).is_null(); }
bool JsonView::is_string() const { return as<std::string_view>(cursor_).error() == simdjson::SUCCESS; }
bool JsonView::is_array() const { return as<dom::array>(cursor_).error() == simdjson::SUCCESS; }
bool JsonView::is_object() const { return as<dom::object>(cursor_).error() == simdjson::SUCCESS; }

bool JsonView::is_true() const {
  bool value = false;
  return as<bool>(cursor_).get(value) == simdjson::SUCCESS && value;
}

JsonView JsonView::operator[](std::string_view key) const {
  dom::element value;
  if (as<dom::object>(cursor_).at_key(key).get(value) != simdjson::SUCCESS) return {};
  return JsonView(words(value));
}

JsonView JsonView::at_pointer(std::string_view pointer) const {
  dom::element value;
  if (!*this || std::bit_cast<dom::element>(cursor_).at_pointer(pointer).get(value) != simdjson::SUCCESS) return {};
  return JsonView(words(value));
}

std::string_view JsonView::str() const {
  std::string_view value;
  return as<std::string_view>(cursor_).get(value) == simdjson::SUCCESS ? value : std::string_view();
}

std::string JsonView::text() const { return is_string() || !*this ? std::string(str()) : dump(); }

std::optional<std::int64_t> JsonView::integer() const {
  std::int64_t value = 0;
  if (as<std::int64_t>(cursor_).get(value) == simdjson::SUCCESS) return value;
  return parse_integer(str());
}

std::string JsonView::dump() const { return *this ? simdjson::minify(std::bit_cast<dom::element>(cursor_)) : "null"; }

std::size_t JsonView::size() const {
  if (is_array()) return as<dom::array>(cursor_).value_unsafe().size();
  return is_object() ? as<dom::object>(cursor_).value_unsafe().size() : 0;
}

JsonView::Range<JsonView> JsonView::items() const {
  dom::array array;
  if (as<dom::array>(cursor_).get(array) != simdjson::SUCCESS) return {};
  return {words(array.begin()), words(array.end())};
}

JsonView::Range<JsonView::Member> JsonView::members() const {
  dom::object object;
  if (as<dom::object>(cursor_).get(object) != simdjson::SUCCESS) return {};
  return {words(object.begin()), words(object.end())};
}

template <class Value>
Value JsonView::Range<Value>::Iterator::operator*() const {
  if constexpr (std::is_same_v<Value, Member>) {
    const auto at = std::bit_cast<dom::object::iterator>(cursor_);
    return {at.key(), JsonView(words(at.value()))};
  } else {
    return JsonView(words(*std::bit_cast<dom::array::iterator>(cursor_)));
  }
}

template <class Value>
typename JsonView::Range<Value>::Iterator& JsonView::Range<Value>::Iterator::operator++() {
  using Position = std::conditional_t<std::is_same_v<Value, Member>, dom::object::iterator, dom::array::iterator>;
  cursor_ = words(++std::bit_cast<Position>(cursor_));
  return *this;
}

template class JsonView::Range<JsonView>;
template class JsonView::Range<JsonView::Member>;

struct JsonParser::State {
  dom::parser parser;

  simdjson::simdjson_result<dom::element> parse(std::string_view text) {
    if (text.empty()) return simdjson::EMPTY;
    if (parser.max_depth() != kMaxDepth) {
      if (const auto error = parser.allocate(text.size(), kMaxDepth); error != simdjson::SUCCESS) return error;
    }
    return parser.parse(text.data(), text.size());
  }
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::JsonParser(JsonParser&&) noexcept = default;
JsonParser& JsonParser::operator=(JsonParser&&) noexcept = default;
JsonParser::~JsonParser() = default;

JsonView JsonParser::parse(std::string_view text) {
  dom::element root;
  const auto error = state_->parse(text).get(root);
  if (error == simdjson::DEPTH_ERROR) {
    throw InputError("JSON is nested more than " + std::to_string(kMaxDepth) + " levels deep");
  }
  if (error != simdjson::SUCCESS) throw InputError(std::string("not valid JSON: ") + simdjson::error_message(error));
  return JsonView(words(root));
}

JsonView JsonParser::try_parse(std::string_view text) {
  dom::element root;
  return state_->parse(text).get(root) == simdjson::SUCCESS ? JsonView(words(root)) : JsonView();
}

}  // namespace gangway
