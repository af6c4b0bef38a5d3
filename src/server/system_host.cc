#include "system_host.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <random>
#include <thread>

#include "flywheel/base/numbers.h"
#include "flywheel/base/text.h"

namespace flywheel {
namespace {

std::int64_t microseconds_of(timeval time) { return time.tv_sec * 1'000'000 + time.tv_usec; }

std::size_t page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

}  // namespace

std::int64_t SystemClock::unix_us() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

std::int64_t SystemClock::monotonic_ns() {
  timespec now;
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * kNsPerSecond + now.tv_nsec;
}

void SystemClock::sleep_us(std::int64_t duration_us) {
  std::this_thread::sleep_for(std::chrono::microseconds(duration_us));
}

SystemHost::SystemHost(Files& files, Log& log) : files_(files), log_(log) {
  utsname system = {};
  ::uname(&system);
  std::error_code error;
  facts_ = {.process_id = ::getpid(),
            .executable = std::filesystem::read_symlink("/proc/self/exe", error),
            .operating_system = fmt::format("{} {} {}", system.sysname, system.release, system.machine),
            .system_memory_bytes = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) * page_bytes()};
}

ProcessUsage SystemHost::usage() {
  rusage process = {};
  rusage thread = {};
  ::getrusage(RUSAGE_SELF, &process);
  ::getrusage(RUSAGE_THREAD, &thread);
  const Result<std::string> sizes = files_.read("/proc/self/statm", 1024);
  const auto size_at = [&](std::size_t column) {
    return sizes ? parse_uint64(split(*sizes, ' ').at(column)).value_or(0) * page_bytes() : 0;
  };
  return {.resident_bytes = size_at(1),
          .private_bytes = size_at(1) - size_at(2),
          .user_us = microseconds_of(process.ru_utime),
          .system_us = microseconds_of(process.ru_stime),
          .main_thread_user_us = microseconds_of(thread.ru_utime),
          .main_thread_system_us = microseconds_of(thread.ru_stime)};
}

std::uint64_t SystemHost::entropy() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace flywheel
