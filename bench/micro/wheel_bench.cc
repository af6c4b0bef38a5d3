#include <benchmark/benchmark.h>

#include <vector>

#include "flywheel/store/timing_wheel.h"

namespace flywheel {
namespace {

// A wheel whose owners are places in a vector, so that no table is measured.
struct Timers {
  struct Owner {
    std::int64_t deadline_ms = kNoDeadline;
    WheelNote note = 0;
  };

  explicit Timers(std::int64_t count) : owners(count) { store.set_now_ms(1'700'000'000'000); }

  void arm(std::size_t number, std::int64_t ttl_ms) {
    owners[number].deadline_ms = store.now_ms() + ttl_ms;
    owners[number].note = wheel.arm({number}, owners[number].deadline_ms);
  }

  void disarm(std::size_t number) {
    owners[number].deadline_ms = kNoDeadline;
    wheel.disarm();
  }

  void run_at(std::int64_t now_ms) {
    store.set_now_ms(now_ms);
    const auto fire = [&](WheelNote note, std::span<const KeyHash> hints) {
      for (const KeyHash hint : hints) {
        Owner& owner = owners[hint.bits];
        if (owner.deadline_ms == kNoDeadline || owner.note != note) continue;
        if (now_ms > owner.deadline_ms) {
          disarm(hint.bits);
        } else {
          owner.note = wheel.file(hint, owner.deadline_ms);
        }
      }
    };
    while (wheel.advance(fire)) {
    }
  }

  Store store{1};
  TimingWheel wheel{store, KeyHash::kKeyBytes};
  std::vector<Owner> owners;
};

// The whole life of a million deadlines spread over range(0) milliseconds: armed, handed down the levels, and fired.
void wheel_arm_and_fire(benchmark::State& state) {
  constexpr std::int64_t kCount = 1'000'000;
  Timers timers(kCount);
  for ([[maybe_unused]] auto round : state) {
    for (std::size_t number = 0; number < timers.owners.size(); ++number) {
      timers.arm(number, static_cast<std::int64_t>(timers.store.random().below(state.range(0))));
    }
    state.counters["bytes_per_deadline"] = static_cast<double>(timers.wheel.memory_bytes()) / kCount;
    while (timers.wheel.armed_count() > 0) {
      timers.run_at(timers.wheel.next_due_ms());
    }
  }
  state.SetItemsProcessed(state.iterations() * kCount);
}
BENCHMARK(wheel_arm_and_fire)->Arg(1000)->Arg(60'000)->Arg(86'400'000)->Unit(benchmark::kMillisecond);

// Locks are taken and given back among range(0) lasting deadlines, with the sweeps that this causes.
void wheel_arm_and_disarm(benchmark::State& state) {
  constexpr std::size_t kLocks = 1024;
  Timers timers(static_cast<std::int64_t>(kLocks) + state.range(0));
  for (std::size_t number = kLocks; number < timers.owners.size(); ++number) {
    timers.arm(number, std::int64_t{1} << 40);
  }
  while (state.KeepRunningBatch(kLocks)) {
    for (std::size_t lock = 0; lock < kLocks; ++lock) {
      timers.arm(lock, 30'000);
      timers.disarm(lock);
    }
    timers.run_at(timers.store.now_ms() + 1);
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(wheel_arm_and_disarm)->Arg(0)->Arg(1'000'000);

}  // namespace
}  // namespace flywheel
