#include <fmt/format.h>

#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

#include "flywheel/engine/engine.h"
#include "server.h"

namespace {

constexpr std::string_view kUsage = R"(Usage: flywheel-server [FILE] [--NAME VALUE ...]
       flywheel-server --version | --help

FILE is a configuration file in Redis's format. Each --NAME sets a setting, and overrides the file.

  flywheel-server --port 6380 --maxmemory 2gb --maxmemory-policy allkeys-lfu
  flywheel-server /etc/redis/redis.conf --loglevel warning
)";

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> command_line(argv + 1, argv + argc);
  const std::string first = command_line.empty() ? "" : command_line.front();
  if (first == "--help" || first == "-h") {
    fmt::print("{}", kUsage);
    return EXIT_SUCCESS;
  }
  if (first == "--version" || first == "-v") {
    fmt::print("Flywheel {}\n", flywheel::flywheel_version());
    return EXIT_SUCCESS;
  }
  try {
    const flywheel::Status status = flywheel::run_server(command_line);
    if (status) return EXIT_SUCCESS;
    fmt::print(stderr, "flywheel-server: {}\n", status.message());
  } catch (const std::bad_alloc&) {
    fmt::print(stderr, "flywheel-server: out of memory\n");
  } catch (const std::exception& error) {
    fmt::print(stderr, "flywheel-server: {}\n", error.what());
  }
  return EXIT_FAILURE;
}
