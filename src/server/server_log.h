#pragma once

#include <memory>
#include <string>

#include "flywheel/base/log.h"
#include "flywheel/base/result.h"
#include "flywheel/engine/settings.h"

namespace spdlog {
class logger;
}

namespace flywheel {

// The log, in the layout of Redis's, on standard output or in `logfile`. It follows `loglevel` as that changes.
class ServerLog final : public Log {
 public:
  explicit ServerLog(const Settings& settings);
  ~ServerLog() override;

  // Fails if `logfile` cannot be written.
  Status open();

  bool wants(LogLevel level) const override { return level >= settings_.loglevel; }
  void write(LogLevel level, std::string_view message) override;

 private:
  const Settings& settings_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace flywheel
