#include <benchmark/benchmark.h>

#include <array>
#include <string>

#include "flywheel/store/key_index.h"
#include "flywheel/store/prefetch_batch.h"

namespace flywheel {
namespace {

// Names of 16 bytes, made without formatting so that little but the table is measured.
struct Name {
  std::array<std::uint64_t, 2> words;

  explicit Name(std::uint64_t number = 0) : words{0x3030'3030'3a79'656b, 0} {
    for (unsigned digit = 0; digit < 8; ++digit) {
      words[1] |= ('a' + (number >> (4 * digit)) % 16) << (8 * digit);
    }
  }
  std::string_view view() const { return bytes_of(words); }
};

// The keys numbered from 0, with 32-byte values.
struct Filled {
  explicit Filled(std::int64_t size) {
    for (std::int64_t number = 0; number < size; ++number) {
      insert(number);
    }
  }

  void insert(std::uint64_t number) {
    const Name name(number);
    index.insert(store.hasher().key(name.view()).hash,
                 Entry::create(store.heap(), name.view(), Entry::Kind::kString, value, kNoDeadline));
  }

  Entry* find(const Key& key) const { return index.table_of(key.hash).find(key); }

  Store store{1};
  KeyIndex index{store};
  std::string value = std::string(32, 'v');
};

void sizes(benchmark::internal::Benchmark* benchmark) { benchmark->Arg(1000)->Arg(100'000)->Arg(4'000'000); }

void table_find(benchmark::State& state, bool present) {
  Filled filled(state.range(0));
  const std::size_t size = filled.index.size();
  for ([[maybe_unused]] auto round : state) {
    const Name name(filled.store.random().below(size) + (present ? 0 : size));
    benchmark::DoNotOptimize(filled.find(filled.store.hasher().key(name.view())));
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK_CAPTURE(table_find, present, true)->Apply(sizes);
BENCHMARK_CAPTURE(table_find, absent, false)->Apply(sizes);

// As a pipeline is served.
void table_find_prefetched(benchmark::State& state) {
  constexpr std::size_t kBatch = PrefetchBatch::kCapacity;
  Filled filled(state.range(0));
  std::array<Name, kBatch> names;
  std::array<Key, kBatch> keys;
  while (state.KeepRunningBatch(kBatch)) {
    PrefetchBatch batch;
    for (std::size_t at = 0; at < kBatch; ++at) {
      names[at] = Name(filled.store.random().below(filled.index.size()));
      keys[at] = filled.store.hasher().key(names[at].view());
      batch.add(filled.index.table_of(keys[at].hash), keys[at].hash);
    }
    batch.load_buckets_and_entries();
    for (const Key& key : keys) {
      benchmark::DoNotOptimize(filled.find(key));
    }
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(table_find_prefetched)->Apply(sizes);

// From empty, so it pays for every growth and split.
void table_fill(benchmark::State& state) {
  for ([[maybe_unused]] auto round : state) {
    const Filled filled(state.range(0));
    state.counters["bytes_per_key"] =
        static_cast<double>(filled.store.heap().used_bytes()) / static_cast<double>(filled.index.size());
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(table_fill)->Arg(100'000)->Arg(4'000'000)->Unit(benchmark::kMillisecond);

void table_erase_and_insert(benchmark::State& state) {
  Filled filled(state.range(0));
  std::uint64_t oldest = 0;
  for ([[maybe_unused]] auto round : state) {
    const Name name(oldest++);
    const Key key = filled.store.hasher().key(name.view());
    Entry* const entry = filled.find(key);
    filled.index.erase(key.hash, entry);
    Entry::destroy(filled.store.heap(), entry);
    filled.insert(oldest + filled.index.size());
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(table_erase_and_insert)->Apply(sizes);

void table_scan(benchmark::State& state) {
  const Filled filled(state.range(0));
  std::uint64_t cursor = 0;
  std::int64_t visited = 0;
  for ([[maybe_unused]] auto round : state) {
    cursor = filled.index.scan(cursor, 10, [&](Entry&) { ++visited; }) % KeyIndex::kEnd;
  }
  state.SetItemsProcessed(visited);
}
BENCHMARK(table_scan)->Apply(sizes);

void table_sample(benchmark::State& state) {
  const Filled filled(state.range(0));
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(filled.index.random_entry());
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(table_sample)->Apply(sizes);

}  // namespace
}  // namespace flywheel
