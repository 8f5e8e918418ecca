// The daemon's log: one event a line on standard error, as key=value pairs or as JSON.
#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>

#include "agent/config/config.h"
#include "common/base/mutex.h"

namespace spdlog {
class logger;
}

namespace sepset {

// Thread-safe.
class Log {
 public:
  enum class Level { kDebug, kInfo, kWarning, kError };
  using Fields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  Log(const std::string& agent, const AgentConfig::Log& options);

  void Configure(const AgentConfig::Log& options);

  bool Wants(Level level) const;
  // A field whose value is empty is left out.
  void Write(Level level, std::string_view event, Fields fields = {}) const;

 private:
  std::shared_ptr<spdlog::logger> logger_;
  mutable Mutex mutex_;  // Also keeps the logger's pattern in step with `json_`.
  bool json_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace sepset
