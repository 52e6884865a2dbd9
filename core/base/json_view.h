// Read-only JSON, parsed by simdjson. A missing key or a wrong type never throws: it reads as absent, so that
// `pod["spec"]["nodeName"].str()` needs no checks. Views live as long as their JsonParser's current document.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gangway {

// Input that cannot be read. The message names the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class JsonView {
 public:
  struct Member;
  template <class Value>
  class Range;

  JsonView() = default;

  // False for a missing value and for null.
  explicit operator bool() const;
  [[nodiscard]] bool is_string() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_true() const;

  JsonView operator[](std::string_view key) const;
  [[nodiscard]] JsonView at_pointer(std::string_view pointer) const;
  // Empty unless the value is a string.
  [[nodiscard]] std::string_view str() const;
  // A string's content, any other value as JSON, and nothing for an absent one.
  [[nodiscard]] std::string text() const;
  // Also reads a number written as a string, as Kubernetes' IntOrString allows.
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] std::string dump() const;

  // Entries of an array or object.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Range<JsonView> items() const;
  [[nodiscard]] Range<Member> members() const;

 private:
  friend class JsonParser;
  // simdjson's two-word cursor, kept opaque so that its large header is compiled once.
  using Cursor = std::array<std::uintptr_t, 2>;
  explicit JsonView(Cursor cursor) : cursor_(cursor) {}
  Cursor cursor_{};
};

struct JsonView::Member {
  std::string_view key;
  JsonView value;
};

template <class Value>
class JsonView::Range {
 public:
  class Iterator {
   public:
    explicit Iterator(Cursor cursor) : cursor_(cursor) {}
    Value operator*() const;
    Iterator& operator++();
    bool operator==(const Iterator&) const = default;

   private:
    Cursor cursor_;
  };

  Range() = default;
  Range(Cursor first, Cursor last) : first_(first), last_(last) {}
  [[nodiscard]] Iterator begin() const { return Iterator(first_); }
  [[nodiscard]] Iterator end() const { return Iterator(last_); }

 private:
  Cursor first_{};
  Cursor last_{};
};

// Holds one document at a time. Reusing a parser reuses its memory.
class JsonParser {
 public:
  // Deep enough for any Kubernetes object with its managed fields, and shallow enough to walk by recursion.
  static constexpr std::size_t kMaxDepth = 200;

  JsonParser();
  JsonParser(JsonParser&&) noexcept;
  JsonParser& operator=(JsonParser&&) noexcept;
  ~JsonParser();

  // Throws InputError. The result does not refer to `text`.
  JsonView parse(std::string_view text);
  // As parse, but text that is not JSON reads as absent.
  JsonView try_parse(std::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gangway
