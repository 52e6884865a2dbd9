// Structured logging: one JSON object a line on standard error. Safe from any thread, and for any bytes in a value.
//
//   log::info("released gang", {{"run", run.name}, {"size", 5}});
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

namespace gangway::log {

enum class Level { kDebug, kInfo, kWarning, kError };

struct Field {
  Field(std::string_view name, std::string_view text) : key(name), value(text) {}
  template <std::integral Number>
  Field(std::string_view name, Number number) : key(name), value(std::to_string(number)), is_number(true) {}

  std::string_view key;
  std::string value;
  bool is_number = false;
};
using Fields = std::initializer_list<Field>;

// Lines below `level` are dropped. The default is kInfo.
void set_level(Level level);

void debug(std::string_view message, Fields fields = {});
void info(std::string_view message, Fields fields = {});
void warning(std::string_view message, Fields fields = {});
void error(std::string_view message, Fields fields = {});

// The message and the fields, as they stand inside a line's braces.
std::string format(std::string_view message, Fields fields);

}  // namespace gangway::log
