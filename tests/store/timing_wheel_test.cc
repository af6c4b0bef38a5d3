#include "flywheel/store/timing_wheel.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "model_support.h"

namespace flywheel::model {
namespace {

TEST(HintList, BehavesAsAVectorAtBothWidths) {
  for (const std::size_t width : {KeyHash::kMemberBytes, KeyHash::kKeyBytes}) {
    Store store(1);
    Random random(2);
    const std::size_t used_before = store.heap().used_bytes();
    {
      HintList list(store, width);
      std::vector<KeyHash> model;
      for (std::size_t step = 0; step < scaled(15'000); ++step) {
        if (model.empty() || random.below(10) < (step / 1000 % 2 == 0 ? 7U : 3U)) {
          model.push_back({random.next() >> (64 - 8 * width)});
          list.push(model.back());
        } else {
          const std::size_t index = random.below(model.size());
          ASSERT_EQ(list.at(index).bits, model[index].bits);
          list.remove(index);
          model[index] = model.back();
          model.pop_back();
        }
        ASSERT_EQ(list.size(), model.size());
        ASSERT_LE(list.memory_bytes(), (model.size() + 140) * width);
      }
      const HintList moved(std::move(list));
      for (std::size_t index = 0; index < model.size(); ++index) {
        ASSERT_EQ(moved.at(index).bits, model[index].bits);
      }
    }
    EXPECT_EQ(store.heap().used_bytes(), used_before);
  }
}

// Owners are numbers. Each two share a hint, as names whose hashes collide do.
class Wheel : public testing::Test {
 protected:
  struct Owner {
    std::int64_t deadline_ms = kNoDeadline;
    WheelNote note = 0;
  };

  Wheel() { store_.set_now_ms(kStartMs); }

  static KeyHash hint_of(std::size_t number) { return {number / 2}; }

  void set(std::size_t number, std::int64_t deadline_ms) {
    if (number >= owners_.size()) owners_.resize(number / 2 * 2 + 2);
    Owner& owner = owners_[number];
    if (owner.deadline_ms == kNoDeadline) {
      if (deadline_ms != kNoDeadline) owner.note = wheel_.arm(hint_of(number), deadline_ms);
    } else if (deadline_ms == kNoDeadline) {
      wheel_.disarm();
    } else {
      owner.note = wheel_.rearm(owner.note, hint_of(number), deadline_ms);
    }
    owner.deadline_ms = deadline_ms;
  }

  bool advance() {
    return wheel_.advance([&](WheelNote note, std::span<const KeyHash> hints) {
      hints_fired_ += hints.size();
      for (const KeyHash hint : hints) {
        const auto holds = [&](const Owner& owner) { return owner.deadline_ms != kNoDeadline && owner.note == note; };
        const std::size_t number = hint.bits * 2 + (holds(owners_[hint.bits * 2]) ? 0 : 1);
        Owner& owner = owners_[number];
        if (!holds(owner)) continue;
        if (store_.now_ms() > owner.deadline_ms) {
          set(number, kNoDeadline);
        } else {
          owner.note = wheel_.file(hint, owner.deadline_ms);
        }
      }
    });
  }

  // As the server does, it works only when the wheel says that something is due.
  void run_at(std::int64_t now_ms) {
    store_.set_now_ms(now_ms);
    for (std::size_t batches = 0; wheel_.next_due_ms() <= now_ms; ++batches) {
      ASSERT_TRUE(advance());
      ASSERT_LT(batches, 4 * owners_.size() + 1000) << "it spins";
    }
    ASSERT_FALSE(advance());
  }

  void expect_none_overdue() const {
    std::size_t armed = 0;
    for (const Owner& owner : owners_) {
      if (owner.deadline_ms == kNoDeadline) continue;
      ASSERT_GT(owner.deadline_ms, store_.now_ms() - TimingWheel::kTickMs);
      ++armed;
    }
    ASSERT_EQ(wheel_.armed_count(), armed);
  }

  Store store_{1};
  Random random_{2};
  TimingWheel wheel_{store_, KeyHash::kMemberBytes};
  std::vector<Owner> owners_;
  std::size_t hints_fired_ = 0;
};

TEST_F(Wheel, FiresOnTimeThroughChangesAndJumpsOfTheClock) {
  constexpr std::size_t kOwners = 200;
  for (std::size_t step = 0; step < scaled(2500); ++step) {
    for (int change = 0; change < 5; ++change) {
      const auto ttl_ms = static_cast<std::int64_t>(any_magnitude(random_, 28)) - 20;
      set(random_.below(kOwners), random_.one_in(4) ? kNoDeadline : store_.now_ms() + ttl_ms);
    }
    const auto jump_ms = static_cast<std::int64_t>(any_magnitude(random_, random_.one_in(20) ? 28 : 10));
    const std::int64_t now_ms = store_.now_ms() + (random_.one_in(5) ? -jump_ms : jump_ms);
    if (random_.one_in(3)) {
      store_.set_now_ms(now_ms);
      advance();  // Work is left half done.
      continue;
    }
    ASSERT_NO_FATAL_FAILURE(run_at(now_ms));
    ASSERT_NO_FATAL_FAILURE(expect_none_overdue()) << "step " << step;
    const std::size_t number = random_.below(owners_.size());
    const Owner& owner = owners_[number];
    ASSERT_TRUE(owner.deadline_ms == kNoDeadline || wheel_.answers_for(owner.note, hint_of(number), owner.deadline_ms));
  }
}

TEST_F(Wheel, FiresWithinATickAtEveryScaleAndHandlesAHintOncePerLevel) {
  constexpr std::size_t kOwners = 1000;
  for (std::size_t number = 0; number < kOwners; ++number) {
    set(number, kStartMs + static_cast<std::int64_t>(any_magnitude(random_, 47)));
  }
  set(kOwners, std::numeric_limits<std::int64_t>::max());
  set(kOwners + 1, std::int64_t{1} << 48);
  set(kOwners + 2, 1);
  std::vector<std::int64_t> deadlines(kOwners);
  std::ranges::transform(std::span(owners_).first(kOwners), deadlines.begin(), &Owner::deadline_ms);
  std::ranges::sort(deadlines);

  while (wheel_.armed_count() > 2) {
    const std::int64_t now_ms = std::max(wheel_.next_due_ms(), store_.now_ms());
    const auto alive = static_cast<std::ptrdiff_t>(std::min(wheel_.armed_count() - 2, kOwners));
    ASSERT_LE(now_ms, *(deadlines.end() - alive) + TimingWheel::kTickMs);
    ASSERT_NO_FATAL_FAILURE(run_at(now_ms));
  }
  EXPECT_NE(owners_[kOwners].deadline_ms, kNoDeadline);
  EXPECT_NE(owners_[kOwners + 1].deadline_ms, kNoDeadline);
  EXPECT_LT(hints_fired_, kOwners * 5) << "these deadlines start at level 3 or so, on average";
}

TEST_F(Wheel, ADeadlineThatWasAlreadyPastStillFiresAfterTheClockGoesBack) {
  set(0, kStartMs - 5000);
  run_at(kStartMs - 6000);
  EXPECT_EQ(wheel_.armed_count(), 1U);
  run_at(kStartMs - 5000 + TimingWheel::kTickMs);
  EXPECT_EQ(wheel_.armed_count(), 0U);
}

TEST_F(Wheel, ExtendingADeadlineAddsNoHint) {
  for (std::int64_t ttl_ms = 1000; ttl_ms < 1'000'000; ttl_ms += 1000) {
    set(0, kStartMs + ttl_ms);
  }
  EXPECT_EQ(wheel_.hint_count(), 1U);
}

TEST_F(Wheel, StaysSmallThroughSetAndDeleteCycles) {
  constexpr std::size_t kLasting = 1000;
  constexpr std::int64_t kDayMs = 86'400'000;
  for (std::size_t number = 0; number < kLasting; ++number) {
    set(number, kStartMs + kDayMs);
  }
  const std::size_t cycles = scaled(50'000, 200);
  std::size_t most_bytes = 0;
  for (std::size_t cycle = 0; cycle < cycles; ++cycle) {
    // One lock is held across turns, so that its stale hints lie in the bucket of its live one.
    const std::size_t lock = kLasting + (cycle % 2 == 0 ? 0 : 2 + random_.below(500));
    set(lock, kNoDeadline);
    set(lock, store_.now_ms() + kDayMs);
    if (lock != kLasting) set(lock, kNoDeadline);
    if (cycle % 32 != 0) continue;
    most_bytes = std::max(most_bytes, wheel_.memory_bytes());
    run_at(store_.now_ms() + 1);
  }
  EXPECT_LT(most_bytes, 12 * kLasting);
  EXPECT_LT(hints_fired_, 4 * cycles);
  EXPECT_EQ(wheel_.armed_count(), kLasting + 1);
}

// Each step back strands the buckets made so far, until there are more than notes could name.
TEST_F(Wheel, SurvivesAClockThatKeepsJumpingBack) {
  constexpr std::size_t kOwners = 70'000;
  for (std::size_t number = 0; number < kOwners; ++number) {
    store_.set_now_ms(store_.now_ms() - 1'000'000);
    set(number, store_.now_ms() + 100);
  }
  set(kOwners, store_.now_ms() + 60'000);
  for (int second = 0; second < 62; ++second) {
    ASSERT_NO_FATAL_FAILURE(run_at(store_.now_ms() + 1000));
    ASSERT_NO_FATAL_FAILURE(expect_none_overdue());
  }
  ASSERT_NO_FATAL_FAILURE(run_at(kStartMs));
  EXPECT_EQ(wheel_.hint_count(), 0U);
}

TEST_F(Wheel, SamplesEveryHintOrOnlyTheEarliestBucket) {
  for (std::size_t hint = 0; hint < 100; ++hint) {
    set(hint * 2, kStartMs + (hint < 10 ? 100 : 10'000 * static_cast<std::int64_t>(hint)));
  }
  std::vector<int> draws(100);
  for (int draw = 0; draw < 10'000; ++draw) {
    ++draws[wheel_.sample_any().hint.bits];
    ASSERT_LT(wheel_.sample_earliest().hint.bits, 10U);
  }
  EXPECT_GT(std::ranges::min(draws), 50);
  EXPECT_LT(std::ranges::max(draws), 150);
}

}  // namespace
}  // namespace flywheel::model
