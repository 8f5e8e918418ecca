#include "agent/daemon/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "common/base/text.h"
#include "common/cli/json.h"

namespace sepset {
namespace {

spdlog::level::level_enum SpdlogLevel(Log::Level level) {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info,
                                                   spdlog::level::warn, spdlog::level::err};
  return kLevels[static_cast<int>(level)];
}

}  // namespace

Log::Log(const std::string& agent, const AgentConfig::Log& options)
    : logger_(std::make_shared<spdlog::logger>(agent,
                                               std::make_shared<spdlog::sinks::stderr_sink_mt>())) {
  Configure(options);
}

void Log::Configure(const AgentConfig::Log& options) {
  const std::lock_guard lock(mutex_);
  json_ = options.format == "json";
  // An agent's name needs no quoting.
  logger_->set_pattern(json_ ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","agent":"%n","event":%v})"
                             : "%Y-%m-%dT%T.%eZ %l %n: %v",
                       spdlog::pattern_time_type::utc);
  logger_->set_level(spdlog::level::from_str(options.level));
}

bool Log::Wants(Level level) const { return logger_->should_log(SpdlogLevel(level)); }

void Log::Write(Level level, std::string_view event, Fields fields) const {
  if (!Wants(level)) return;
  const std::lock_guard lock(mutex_);
  std::string line = json_ ? JsonString(event) : std::string(event);
  for (const auto& [key, value] : fields) {
    if (value.empty()) continue;
    if (json_) {
      line += fmt::format(",\"{}\":{}", key, JsonString(value));
    } else {
      const bool plain = value.find_first_of(" \"=") == std::string_view::npos;
      line += fmt::format(" {}={}", key, Printable(plain ? std::string(value) : JsonString(value)));
    }
  }
  logger_->log(SpdlogLevel(level), spdlog::string_view_t(line));
}

}  // namespace sepset
