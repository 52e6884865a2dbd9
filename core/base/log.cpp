#include "core/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <nlohmann/json.hpp>

#include <array>

#include "core/base/text.h"

namespace gangway::log {
namespace {

constexpr std::size_t kMaxValueBytes = 4096;

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("gangway", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})", spdlog::pattern_time_type::utc);
    return made;
  }();
  return instance;
}

std::string quoted(std::string_view text) { return nlohmann::json(printable(text, kMaxValueBytes)).dump(); }

void write(spdlog::level::level_enum level, std::string_view message, Fields fields) {
  if (logger().should_log(level)) logger().log(level, spdlog::string_view_t(format(message, fields)));
}

}  // namespace

std::string format(std::string_view message, Fields fields) {
  std::string line = "\"message\":" + quoted(message);
  for (const Field& field : fields) {
    const std::string_view value = field.value;
    line.append(",").append(quoted(field.key)).append(":").append(field.is_number ? field.value : quoted(value));
  }
  return line;
}

void set_level(Level level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  logger().set_level(kLevels.at(static_cast<std::size_t>(level)));
}

void debug(std::string_view message, Fields fields) { write(spdlog::level::debug, message, fields); }
void info(std::string_view message, Fields fields) { write(spdlog::level::info, message, fields); }
void warning(std::string_view message, Fields fields) { write(spdlog::level::warn, message, fields); }
void error(std::string_view message, Fields fields) { write(spdlog::level::err, message, fields); }

}  // namespace gangway::log
