#include "server_log.h"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <array>
#include <filesystem>

#include "descriptor.h"

namespace flywheel {
namespace {

// Opens its file for each line, so that rotation needs no signal: Redis's packages send none.
class ReopeningSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit ReopeningSink(std::string path) : path_(std::move(path)) {}

  Descriptor open() const { return Descriptor(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644)); }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    const Descriptor file = path_.empty() ? Descriptor() : open();
    std::ignore = ::write(path_.empty() ? STDOUT_FILENO : file.get(), line.data(), line.size());
  }
  void flush_() override {}

  std::string path_;
};

}  // namespace

ServerLog::ServerLog(const Settings& settings) : settings_(settings) {}

ServerLog::~ServerLog() = default;

Status ServerLog::open() {
  const std::string& path = settings_.logfile;
  const auto sink = std::make_shared<ReopeningSink>(path.empty() ? path : std::filesystem::absolute(path).string());
  if (!path.empty() && !sink->open()) {
    return Status::failure(fmt::format("Cannot open the log file {}: {}", path, system_failure().message()));
  }
  logger_ = std::make_shared<spdlog::logger>("", sink);
  logger_->set_pattern("%P:M %d %b %Y %H:%M:%S.%e %v");
  return Status::ok();
}

void ServerLog::write(LogLevel level, std::string_view message) {
  if (!wants(level)) return;
  constexpr std::array<char, 4> kMarks = {'.', '-', '*', '#'};
  std::string line = {kMarks.at(static_cast<std::size_t>(level)), ' '};
  for (const char c : message) {
    const auto byte = static_cast<unsigned char>(c);
    line += byte < ' ' || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  logger_->info(spdlog::string_view_t(line));
}

}  // namespace flywheel
