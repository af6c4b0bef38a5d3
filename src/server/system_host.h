#pragma once

#include <functional>
#include <utility>

#include "flywheel/base/cycle_clock.h"
#include "flywheel/engine/host.h"
#include "system_workers.h"

namespace flywheel {

class SystemClock final : public Clock {
 public:
  std::int64_t unix_us() override;
  std::int64_t monotonic_ns() override;
  void sleep_us(std::int64_t duration_us) override;
#ifdef __x86_64__
  std::int64_t rough_monotonic_ns() override { return cycle_clock_.ns_at(__builtin_ia32_rdtsc()); }

 private:
  CycleClock cycle_clock_{*this};
#endif
};

class SystemHost final : public Host {
 public:
  SystemHost(Files& files, Log& log);

  SystemClock& clock() override { return clock_; }
  Files& files() override { return files_; }
  Log& log() override { return log_; }
  Links& links() override { return *links_; }
  std::unique_ptr<Worker> make_worker() override { return workers_.make(); }
  const ProcessFacts& facts() const override { return facts_; }
  ProcessUsage usage() override;
  std::uint64_t entropy() override;
  void shut_down(Status outcome) override {
    if (outcome_) outcome_ = std::move(outcome);
    stopping_ = true;
  }
  bool serve_others() override {
    nested_turn_();
    return !stopping_;
  }

  void set_nested_turn(std::function<void()> turn) { nested_turn_ = std::move(turn); }
  void set_links(Links& links) { links_ = &links; }
  SystemWorkers& workers() { return workers_; }
  bool stopping() const { return stopping_; }
  Status take_outcome() { return std::move(outcome_); }

 private:
  SystemClock clock_;
  Files& files_;
  Log& log_;
  Links* links_ = nullptr;
  SystemWorkers workers_;
  ProcessFacts facts_;
  Status outcome_;
  std::function<void()> nested_turn_;
  bool stopping_ = false;
};

}  // namespace flywheel
