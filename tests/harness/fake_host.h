#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "flywheel/base/random.h"
#include "flywheel/engine/host.h"

namespace flywheel {

// Stands still until it is told to move. Sleeping moves it.
class FakeClock final : public Clock {
 public:
  static constexpr std::int64_t kStartUnixMs = 1'800'000'000'000;

  std::int64_t unix_us() override { return kStartUnixMs * 1000 + wall_shift_us + elapsed_us; }
  std::int64_t monotonic_ns() override { return (1'000'000 + (elapsed_us += step_us)) * kNsPerUs; }
  void sleep_us(std::int64_t duration_us) override { elapsed_us += duration_us; }

  std::int64_t elapsed_us = 0;
  std::int64_t wall_shift_us = 0;
  std::int64_t step_us = 0;  // How far each reading of the monotonic clock moves it.
};

// Files in memory, by absolute path. Every folder exists, unless its name contains "missing".
class FakeFiles final : public Files {
 public:
  bool exists(const std::string& path) override { return contents.contains(absolute(path)); }
  Result<std::string> read(const std::string& path, std::size_t max_bytes) override;
  Status replace(const std::string& path, std::string_view content) override;
  std::vector<std::string> expand(const std::string& pattern) override;
  std::string working_directory() override { return directory; }
  Status change_directory(const std::string& path) override;

  std::map<std::string, std::string> contents;
  std::string directory = "/data";

 private:
  std::string absolute(const std::string& path) const { return path.starts_with('/') ? path : directory + "/" + path; }
};

class FakeLog final : public Log {
 public:
  bool wants(LogLevel /*level*/) const override { return true; }
  void write(LogLevel /*level*/, std::string_view message) override { lines.emplace_back(message); }

  std::vector<std::string> lines;
};

class FakeHost final : public Host {
 public:
  FakeClock& clock() override { return clock_; }
  FakeFiles& files() override { return files_; }
  FakeLog& log() override { return log_; }
  const ProcessFacts& facts() const override { return facts_; }
  ProcessUsage usage() override { return {.resident_bytes = 8 << 20}; }
  std::uint64_t entropy() override { return random_.next(); }
  void shut_down() override { was_shut_down = true; }
  bool serve_others() override {
    if (on_serve_others) on_serve_others();
    return !was_shut_down;
  }

  bool was_shut_down = false;
  std::function<void()> on_serve_others;

 private:
  FakeClock clock_;
  FakeFiles files_;
  FakeLog log_;
  ProcessFacts facts_ = {.process_id = 42,
                         .executable = "/bin/flywheel-server",
                         .operating_system = "Linux 6.1.0 x86_64",
                         .system_memory_bytes = std::size_t{1} << 30};
  Random random_{1};
};

}  // namespace flywheel
