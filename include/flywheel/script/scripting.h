#pragma once

#include <cstdint>
#include <memory>

namespace flywheel {

class Config;
class Engine;

namespace script {
struct Parts;
}

// Lua scripts and functions: their settings, commands and fields of INFO.
class Scripting {
 public:
  struct Limits {
    std::int64_t busy_reply_threshold_ms = 0;
    std::int64_t max_memory_bytes = 0;
  };

  // Declares the settings, so it comes before Config::load().
  explicit Scripting(Config& config);
  Scripting(const Scripting&) = delete;
  Scripting& operator=(const Scripting&) = delete;
  ~Scripting();

  // Once, before Engine::finish_setup(). The engine must serve nothing after this object has ended.
  void install(Engine& engine);

 private:
  Limits limits_;
  std::unique_ptr<script::Parts> parts_;
};

}  // namespace flywheel
