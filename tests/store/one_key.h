#pragma once

// What the model tests of lists and sets share.

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "flywheel/store/compactor.h"
#include "flywheel/store/dataset.h"
#include "model_support.h"

namespace flywheel::model {

using Names = std::vector<std::string>;

// Gathers the elements of one collection, directly or from a snapshot.
struct NameGatherer final : ValueSink, SnapshotSink {
  void begin(Type /*type*/, std::size_t size, bool /*has_deadlines*/) override {
    EXPECT_FALSE(announced);
    announced = size;
  }
  void element(const Element& element) override { names.emplace_back(element.name); }
  void save_whole(unsigned /*database*/, const Entry& entry) override { write_value(entry, *this); }
  ValueSink& open_heavy(unsigned /*database*/, std::string_view /*key*/, std::int64_t /*deadline_ms*/) override {
    was_heavy = true;
    return *this;
  }
  void close_heavy() override {}

  Names take() {
    EXPECT_EQ(announced.value_or(0), names.size());
    announced.reset();
    return std::exchange(names, {});
  }

  Names names;
  std::optional<std::size_t> announced;
  bool was_heavy = false;
};

inline Names names_in(const Entry* entry) {
  NameGatherer gatherer;
  if (entry != nullptr) write_value(*entry, gatherer);
  return gatherer.take();
}

// A database with one key under test.
struct OneKey {
  explicit OneKey(std::uint64_t seed = 1) : store(seed) { store.set_now_ms(kStartMs); }

  Keyspace& keyspace() const { return dataset[0]; }
  const Entry* entry() const { return keyspace().find(key); }
  std::string_view encoding() const { return encoding_of(*entry()); }
  void erase() const { Keys{keyspace()}.erase(key.name); }

  // Returns how many slices of `units` that took.
  std::size_t reclaim(std::int64_t units = 1000) {
    return in_slices(units, [&](Budget& budget) { return store.reclaim(budget); });
  }
  void compact() {
    compactor.start();
    in_slices(100, [&](Budget& budget) { return compactor.advance(budget); });
  }
  // A little of whatever is under way, or a new round of compaction. Returns true if no snapshot is running.
  bool work(std::int64_t units) {
    Budget for_garbage(units);
    store.reclaim(for_garbage);
    Budget for_compaction(units);
    compactor.start();
    compactor.advance(for_compaction);
    Budget for_snapshot(units);
    return dataset.advance_snapshot(for_snapshot);
  }

  Store store;
  Dataset dataset{store, 1};
  Compactor compactor{dataset};
  Key key = store.hasher().key("key");
};

}  // namespace flywheel::model
