#include "flywheel/store/keyspace.h"

#include <gtest/gtest.h>

#include "dataset_model.h"

namespace flywheel::model {
namespace {

class KeyspaceModel : public DatasetModel {
 protected:
  void jump_in_time() {
    const auto jump_ms = static_cast<std::int64_t>(any_magnitude(random_, 18));
    store_.set_now_ms(store_.now_ms() + (random_.one_in(5) ? -jump_ms : jump_ms));
  }

  void work_until_nothing_is_overdue() {
    in_slices(20, [&](Budget& budget) {
      do_due_work(budget);
      return dataset_->work_due_ms() > store_.now_ms();
    });
    const auto overdue = [&](std::int64_t time_ms) {
      return time_ms != kNoDeadline && time_ms <= store_.now_ms() - TimingWheel::kTickMs;
    };
    for (const auto& database : model_) {
      for (const auto& [name, value] : database) {
        ASSERT_FALSE(overdue(value.deadline_ms) || overdue(value.alarm_ms)) << name;
      }
    }
  }
};

TEST_F(KeyspaceModel, FollowsChangesAndKeepsDeadlinesAndAlarmsOnTime) {
  for (std::size_t round = 0; round < scaled(150); ++round) {
    change_many(150, round / 50 % 3 == 2 ? 7 : 1);
    if (random_.one_in(20)) flush_or_swap();
    jump_in_time();
    ASSERT_NO_FATAL_FAILURE(work_until_nothing_is_overdue()) << "in round " << round;
    if (round % 20 == 0) {
      ASSERT_NO_FATAL_FAILURE(expect_equal_to_model());
    }
  }
  EXPECT_GT(expired_, 1000U);
  EXPECT_GT(rung_, 50U);
}

// As on a replica, which is promoted at the end.
TEST_F(KeyspaceModel, KeepsWhatIsOverdueUntilItIsAskedToExpireIt) {
  for (std::size_t round = 0; round < scaled(100); ++round) {
    change_many(150, round / 25 % 2 == 1 ? 7 : 1);
    jump_in_time();
    if (round % 10 == 0) {
      ASSERT_NO_FATAL_FAILURE(expect_equal_to_model());
    }
  }
  ASSERT_EQ(expired_, 0U);
  ASSERT_NO_FATAL_FAILURE(work_until_nothing_is_overdue());
  EXPECT_GT(expired_, 0U);
}

class OneKeyspace : public testing::Test {
 protected:
  OneKeyspace() { store_.set_now_ms(kStartMs); }

  std::size_t expire_in_slices() {
    return in_slices(1000, [&](Budget& budget) {
      return keyspace_.expire_some(budget, [&](const Key& key, const Entry& entry) { keyspace_.erase(key, entry); });
    });
  }

  const Entry* put_with_alarm(std::string_view name, std::int64_t alarm_ms) {
    const Key key = keys_.key(name);
    const Entry* const entry = keyspace_.put_packed(key, keys_.find(name), Form::kPackedHash, "body", kNoDeadline);
    return keyspace_.set_alarm(key, *entry, alarm_ms);
  }

  Store store_{1};
  Dataset dataset_{store_, 1};
  Keyspace& keyspace_ = dataset_[0];
  Keys keys_{keyspace_};
};

TEST_F(OneKeyspace, ManyKeysUnderOneHashTagExpireInLinearWork) {
  const std::size_t count = scaled(20'000, 50);
  const std::size_t used_before = store_.heap().used_bytes();
  for (std::size_t number = 0; number < count; ++number) {
    keys_.set(numbered("{tag}", number), "v", kStartMs + 60'000);
  }
  store_.set_now_ms(kStartMs + 60'000);
  expire_in_slices();
  EXPECT_EQ(keyspace_.size(), count);

  store_.set_now_ms(kStartMs + 60'000 + TimingWheel::kTickMs);
  const std::size_t slices = expire_in_slices();
  EXPECT_EQ(keyspace_.size(), 0U);
  EXPECT_TRUE(slices > count / 1000 && slices < count / 250) << slices;
  EXPECT_LT(store_.heap().used_bytes(), used_before + kKiB);
}

TEST_F(OneKeyspace, StaleAlarmsAskToBeSweptHoweverTheyWereCancelled) {
  for (const bool overwrite : {true, false}) {
    for (int number = 0; number < 100; ++number) {
      put_with_alarm(numbered("k", number), kStartMs + 1'000'000);
    }
    dataset_.refresh_work_due();
    ASSERT_GT(dataset_.work_due_ms(), kStartMs);
    for (int number = 0; number < 100; ++number) {
      if (overwrite) {
        keys_.set(numbered("k", number), "text");
      } else {
        keys_.erase(numbered("k", number));
      }
    }
    EXPECT_LE(dataset_.work_due_ms(), kStartMs);
    in_slices(100, [&](Budget& budget) {
      return keyspace_.ring_alarms(budget, [](const Key& key, const Entry&) { ADD_FAILURE() << key.name; });
    });
    EXPECT_EQ(keyspace_.alarms().hint_count(), 0U);
  }
}

TEST_F(OneKeyspace, WheelsStaySmallWhereNothingExpires) {
  for (const std::int64_t ttl_ms : {-5, 20, 1'000'000}) {
    for (std::size_t cycle = 0; cycle < scaled(20'000); ++cycle) {
      store_.set_now_ms(store_.now_ms() + 1);
      keys_.set(numbered("string", cycle % 50), "v", store_.now_ms() + ttl_ms);
      put_with_alarm(numbered("hash", cycle % 50), store_.now_ms() + ttl_ms);
      if (cycle >= 25) keys_.erase(numbered("string", (cycle - 25) % 50));
      ASSERT_LT(keyspace_.deadlines().memory_bytes() + keyspace_.alarms().memory_bytes(), 48 * kKiB) << ttl_ms;
    }
    keyspace_.check_invariants();
  }
}

TEST_F(OneKeyspace, BucketsDoNotPileUpBesideManyLastingKeysWhereNothingExpires) {
  constexpr std::size_t kLasting = 20'000;
  for (std::size_t number = 0; number < kLasting; ++number) {
    keys_.set(numbered("lasting", number), "v", kStartMs + 1'000'000'000);
  }
  for (std::size_t cycle = 0; cycle < kLasting / 2; ++cycle) {
    store_.set_now_ms(store_.now_ms() + TimingWheel::kTickMs);
    keys_.set("brief", "v", store_.now_ms() + 1);
    keys_.erase("brief");
  }
  EXPECT_LT(keyspace_.deadlines().hint_count(), kLasting + 2100);

  for (std::size_t number = 0; number < kLasting; ++number) {
    keys_.erase(numbered("lasting", number));
  }
  EXPECT_LT(keyspace_.deadlines().hint_count(), 1000U);
}

TEST_F(OneKeyspace, AnAlarmLeftInThePastRingsAgainInTheNextSlice) {
  put_with_alarm("k", kStartMs - 1);
  int rings = 0;
  const std::size_t slices = in_slices(100, [&](Budget& budget) {
    return keyspace_.ring_alarms(budget, [&](const Key& key, const Entry& entry) {
      budget.spend(100);
      if (++rings == 5) keyspace_.set_alarm(key, entry, kNoDeadline);
    });
  });
  EXPECT_EQ(rings, 5);
  EXPECT_GE(slices, 5U);
}

TEST_F(OneKeyspace, TheMeanTtlSurvivesTheGreatestDeadlines) {
  constexpr std::int64_t kGreatest = std::numeric_limits<std::int64_t>::max();
  keys_.set("a", "", kGreatest);
  keys_.set("b", "", kGreatest);
  keys_.set("c", "");
  EXPECT_EQ(keyspace_.mean_ttl_ms(), kGreatest - kStartMs);
  keys_.set("a", "", kStartMs + 100);
  keys_.set("b", "", kStartMs + 300);
  EXPECT_EQ(keyspace_.mean_ttl_ms(), 200);
}

TEST_F(OneKeyspace, EditingALongStringSparesItsOtherHolders) {
  const std::string text(kBlobBytes, 'a');
  const Entry* entry = keys_.set("k", text);
  const SharedBytes in_a_reply = SharedBytes::share(blob_of(*entry));
  keyspace_.edit_string(keys_.key("k"), entry, 1)[0] = 'b';
  EXPECT_TRUE(in_a_reply->view() == text);
  EXPECT_TRUE(string_of(*entry) == 'b' + text.substr(1));
}

TEST_F(OneKeyspace, AppendingMovesALongStringRarely) {
  const Entry* entry = keys_.set("k", std::string(kBlobBytes, 'a'));
  int moves = 0;
  for (std::size_t size = kBlobBytes; size < 64 * kBlobBytes; size += 100) {
    const std::size_t capacity = blob_of(*entry)->capacity;
    keyspace_.edit_string(keys_.key("k"), entry, size);
    moves += blob_of(*entry)->capacity != capacity ? 1 : 0;
  }
  EXPECT_LT(moves, 25);
}

TEST_F(OneKeyspace, AHeavyCollectionAndAFlushedDatabaseAreFreedInSlices) {
  const std::size_t used_before = store_.heap().used_bytes();
  CollectionRef heavy = make_collection<PlainHash>(store_);
  for (int number = 0; number < 5000; ++number) {
    heavy.as<PlainHash>().set(numbered("f", number), "v");
    keys_.set(numbered("k", number), "v", kStartMs + number);
  }
  keyspace_.put_object(keys_.key("heavy"), nullptr, std::move(heavy), kNoDeadline);
  dataset_.flush(0);
  EXPECT_EQ(dataset_.key_count(), 0U);
  EXPECT_GT(in_slices(100, [&](Budget& budget) { return store_.reclaim(budget); }), 90U);
  EXPECT_EQ(store_.garbage_freed(), 2U);
  EXPECT_EQ(store_.heap().used_bytes(), used_before);
}

}  // namespace
}  // namespace flywheel::model
