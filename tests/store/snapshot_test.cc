#include "flywheel/store/snapshot.h"

#include <gtest/gtest.h>

#include "dataset_model.h"

namespace flywheel::model {
namespace {

// An alarm is no part of a snapshot.
Contents without_alarms(Contents contents) {
  for (auto& database : contents) {
    for (auto& [name, value] : database) {
      value.alarm_ms = kNoDeadline;
    }
  }
  return contents;
}

class Recorder final : public SnapshotSink {
 public:
  void save_whole(unsigned database, const Entry& entry) override { add(database, entry.name(), value_of(entry)); }

  ValueSink& open_heavy(unsigned database, std::string_view key, std::int64_t deadline_ms) override {
    EXPECT_EQ(open_, nullptr);
    open_ = &add(database, key, {.shape = Value::Shape::kObject, .deadline_ms = deadline_ms});
    return collector_;
  }

  void close_heavy() override {
    std::exchange(open_, nullptr)->fields = std::exchange(collector_.fields, {});
    ++heavy_count;
  }

  bool is_open() const { return open_ != nullptr; }

  Contents contents;
  std::size_t heavy_count = 0;

 private:
  Value& add(unsigned database, std::string_view key, Value value) {
    const auto [at, is_new] = contents[database].emplace(key, std::move(value));
    EXPECT_TRUE(is_new) << key;
    return at->second;
  }

  Value* open_ = nullptr;
  FieldCollector collector_;
};

class SnapshotModel : public DatasetModel {
 protected:
  // A turn of the server: commands, and a slice of every kind of background work. Returns whether the snapshot is over.
  bool turn(unsigned erasures) {
    change_many(25, erasures);
    if (random_.one_in(30)) flush_or_swap();
    store_.set_now_ms(store_.now_ms() + 10);
    std::array budgets = {Budget(50), Budget(500), Budget(100), Budget(100)};
    do_due_work(budgets[0]);
    compactor_->start();
    compactor_->advance(budgets[1]);
    store_.reclaim(budgets[2]);
    return dataset_->advance_snapshot(budgets[3]);
  }

  void expect_exact_snapshot(unsigned erasures) {
    const Contents first_instant = without_alarms(model_);
    Recorder recorder;
    dataset_->start_snapshot(recorder);
    while (!turn(erasures)) {
    }
    EXPECT_TRUE(without_alarms(recorder.contents) == first_instant);
    heavy_count_ += recorder.heavy_count;
  }

  std::size_t heavy_count_ = 0;
};

TEST_F(SnapshotModel, EqualsTheDataAtItsFirstInstant) {
  for (std::size_t round = 0; round < scaled(3); ++round) {
    change_many(3000);
    expect_exact_snapshot(round % 2 == 0 ? 7 : 1);
    ASSERT_FALSE(HasFailure()) << "round " << round;
  }
  EXPECT_GT(heavy_count_, 10U);
  EXPECT_GT(store_.heap().objects_moved(), 0U);
}

TEST_F(SnapshotModel, IsExactAfterAnAbortedOne) {
  for (std::size_t round = 0; round < scaled(2); ++round) {
    change_many(2000);
    {
      Recorder recorder;
      dataset_->start_snapshot(recorder);
      // Every other one is aborted in the middle of a heavy collection.
      while (round % 2 == 0 && !recorder.is_open()) {
        ASSERT_FALSE(turn(1));
      }
      dataset_->abort_snapshot();
      const Contents heard = recorder.contents;
      while (!turn(1)) {
      }
      EXPECT_TRUE(recorder.contents == heard);
    }
    expect_exact_snapshot(1);
    ASSERT_FALSE(HasFailure()) << "round " << round;
  }
}

TEST_F(SnapshotModel, OutlivesTheFlushOfEveryDatabase) {
  change_many(2000);
  const Contents first_instant = without_alarms(std::exchange(model_, {}));
  Recorder recorder;
  dataset_->start_snapshot(recorder);
  for (unsigned database = 0; database < kDatabases; ++database) {
    dataset_->flush(database);
  }
  const std::size_t slices = in_slices(100, [&](Budget& budget) {
    store_.reclaim(budget);
    return dataset_->advance_snapshot(budget);
  });
  EXPECT_GT(slices, 10U);
  EXPECT_TRUE(without_alarms(recorder.contents) == first_instant);
}

TEST_F(SnapshotModel, MayBeRunningWhenTheDatasetEnds) {
  change_many(2000);
  Recorder recorder;
  dataset_->start_snapshot(recorder);
  ASSERT_FALSE(turn(1));
  compactor_.reset();
  dataset_.emplace(store_, kDatabases);
  model_ = {};
  EXPECT_EQ(store_.garbage_pending(), 0U);
}

}  // namespace
}  // namespace flywheel::model
