#pragma once

#include <functional>
#include <utility>

#include "flywheel/engine/host.h"

namespace flywheel {

class SystemClock final : public Clock {
 public:
  std::int64_t unix_us() override;
  std::int64_t monotonic_ns() override;
  void sleep_us(std::int64_t duration_us) override;
};

class SystemHost final : public Host {
 public:
  SystemHost(Files& files, Log& log);

  SystemClock& clock() override { return clock_; }
  Files& files() override { return files_; }
  Log& log() override { return log_; }
  const ProcessFacts& facts() const override { return facts_; }
  ProcessUsage usage() override;
  std::uint64_t entropy() override;
  void shut_down() override { stopping_ = true; }
  bool serve_others() override {
    nested_turn_();
    return !stopping_;
  }

  void set_nested_turn(std::function<void()> turn) { nested_turn_ = std::move(turn); }
  bool stopping() const { return stopping_; }

 private:
  SystemClock clock_;
  Files& files_;
  Log& log_;
  ProcessFacts facts_;
  std::function<void()> nested_turn_;
  bool stopping_ = false;
};

}  // namespace flywheel
