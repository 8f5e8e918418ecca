#include "agent/daemon/log.h"

#include <absl/time/clock.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <nlohmann/json.hpp>

#include "common/base/text.h"

namespace sepset {
namespace {

spdlog::level::level_enum SpdlogLevel(Log::Level level) {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info,
                                                   spdlog::level::warn, spdlog::level::err};
  return kLevels[static_cast<int>(level)];
}

// Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const nlohmann::ordered_json& json) {
  return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

std::string JsonLine(const std::string& agent, Log::Level level, std::string_view event,
                     Log::Fields fields) {
  nlohmann::ordered_json line = {
      {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())},
      {"level", fmt::to_string(spdlog::level::to_string_view(SpdlogLevel(level)))},
      {"agent", agent},
      {"event", event}};
  for (const auto& [key, value] : fields) {
    if (!value.empty()) line[std::string(key)] = value;
  }
  return Dump(line);
}

// The logger's pattern puts the time, the level and the agent before this.
std::string TextLine(std::string_view event, Log::Fields fields) {
  std::string line(event);
  for (const auto& [key, value] : fields) {
    if (value.empty()) continue;
    const bool needs_quotes = value.find_first_of(" \"=") != std::string_view::npos;
    line += fmt::format(" {}={}", key, Printable(needs_quotes ? Dump(value) : std::string(value)));
  }
  return line;
}

}  // namespace

Log::Log(const std::string& agent, const AgentConfig::Log& options)
    : logger_(std::make_shared<spdlog::logger>(agent,
                                               std::make_shared<spdlog::sinks::stderr_sink_mt>())) {
  Configure(options);
}

void Log::Configure(const AgentConfig::Log& options) {
  const MutexLock lock(mutex_);
  json_ = options.format == "json";
  logger_->set_pattern(json_ ? "%v" : "%Y-%m-%dT%T.%eZ %l %n: %v", spdlog::pattern_time_type::utc);
  logger_->set_level(spdlog::level::from_str(options.level));
}

bool Log::Wants(Level level) const { return logger_->should_log(SpdlogLevel(level)); }

void Log::Write(Level level, std::string_view event, Fields fields) const {
  if (!Wants(level)) return;
  const MutexLock lock(mutex_);
  const std::string line =
      json_ ? JsonLine(logger_->name(), level, event, fields) : TextLine(event, fields);
  logger_->log(SpdlogLevel(level), spdlog::string_view_t(line));
}

}  // namespace sepset
