#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "flywheel/base/result.h"

namespace flywheel {

// The file system. A failure's message is the system's reason alone: "No such file or directory".
class Files {
 public:
  virtual ~Files() = default;

  virtual bool exists(const std::string& path) = 0;
  // Refuses a file of more than `max_bytes`.
  virtual Result<std::string> read(const std::string& path, std::size_t max_bytes) = 0;
  // Replaces the file atomically and durably, keeping its permissions and following a symbolic link.
  virtual Status replace(const std::string& path, std::string_view content) = 0;
  // The paths that match a shell pattern, sorted.
  virtual std::vector<std::string> expand(const std::string& pattern) = 0;

  virtual std::string working_directory() = 0;
  virtual Status change_directory(const std::string& path) = 0;
};

}  // namespace flywheel
