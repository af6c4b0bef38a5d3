#pragma once

#include <cstdint>
#include <string_view>

namespace flywheel {

enum class LogLevel : std::uint8_t { kDebug, kVerbose, kNotice, kWarning, kNothing };

// The server's log. Each message is one line: the implementation escapes control characters.
class Log {
 public:
  virtual ~Log() = default;

  virtual bool wants(LogLevel level) const = 0;
  virtual void write(LogLevel level, std::string_view message) = 0;

  void notice(std::string_view message) { write(LogLevel::kNotice, message); }
  void warning(std::string_view message) { write(LogLevel::kWarning, message); }
};

}  // namespace flywheel
