#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "flywheel/base/files.h"
#include "flywheel/base/result.h"
#include "flywheel/engine/settings.h"

namespace flywheel {

// The settings of one server: their declarations, their values, and the file that they came from.
class Config {
 public:
  // Every setting starts at its default.
  explicit Config(Files& files);

  const Settings& settings() const { return settings_; }
  // Absolute; empty if the server was started without a file.
  const std::string& file_path() const { return file_path_; }

  // Reads the command line after the program's name: [file] [--name value ...]. Returns what the log should say of it.
  Result<std::vector<std::string>> load(std::span<const std::string> command_line);

  // Has `apply` run when CONFIG SET has changed any of these. If it fails, the old values return and it runs again.
  void on_change(std::initializer_list<std::string_view> names, std::function<Status()> apply);

 private:
  Files& files_;
  Settings settings_;
  std::string file_path_;
};

}  // namespace flywheel
