#include <benchmark/benchmark.h>

#include <cstdlib>
#include <vector>

#include "flywheel/base/random.h"
#include "flywheel/store/heap.h"

namespace flywheel {
namespace {

// For scale.
struct Malloc {
  static void* allocate(std::size_t size) { return std::malloc(size); }
  static void free(void* object, std::size_t /*size*/) { std::free(object); }
};

struct Object {
  void* address;
  std::size_t size;
};

// Replaces random objects among range(0) by others of up to range(1) bytes, writing to each as its owner would.
template <typename Allocator>
void heap_replace(benchmark::State& state) {
  Allocator allocator;
  Random random(1);
  const auto make = [&] {
    const std::size_t size = 1 + random.below(state.range(1));
    auto* const address = static_cast<char*>(allocator.allocate(size));
    *address = 0;
    return Object{address, size};
  };
  std::vector<Object> objects(state.range(0));
  for (Object& object : objects) {
    object = make();
  }
  for ([[maybe_unused]] auto round : state) {
    Object& object = objects[random.below(objects.size())];
    allocator.free(object.address, object.size);
    object = make();
  }
  for (const Object& object : objects) {
    allocator.free(object.address, object.size);
  }
  state.SetItemsProcessed(state.iterations());
}

void mixes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({1000, 128})->Args({1'000'000, 128})->Args({100'000, 4096})->Args({1000, 1'000'000});
}
BENCHMARK_TEMPLATE(heap_replace, Heap)->Apply(mixes);
BENCHMARK_TEMPLATE(heap_replace, Malloc)->Apply(mixes);

// A round of compaction after nine in ten of a million objects were freed.
void heap_compact(benchmark::State& state) {
  constexpr std::size_t kObjectBytes = 60;
  Heap heap;
  Random random(1);
  for ([[maybe_unused]] auto round : state) {
    state.PauseTiming();
    std::vector<void*> objects(1'000'000);
    for (void*& object : objects) {
      object = heap.allocate(kObjectBytes);
    }
    std::erase_if(objects, [&](void* object) {
      if (random.one_in(10)) return false;
      heap.free(object, kObjectBytes);
      return true;
    });
    state.ResumeTiming();

    Budget budget = Budget::unlimited();
    heap.choose_slabs_to_drain(budget);
    for (void*& object : objects) {
      object = heap.compact(object, kObjectBytes);
    }
    heap.stop_draining(budget);

    state.PauseTiming();
    for (void* object : objects) {
      heap.free(object, kObjectBytes);
    }
    state.ResumeTiming();
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(heap.objects_moved()));
}
BENCHMARK(heap_compact)->Unit(benchmark::kMillisecond)->Iterations(20);

}  // namespace
}  // namespace flywheel
