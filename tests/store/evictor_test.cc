#include "flywheel/store/evictor.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "flywheel/base/numbers.h"
#include "model_support.h"

namespace flywheel::model {
namespace {

class Access : public testing::Test {
 protected:
  Heap heap_;
  Random random_{1};
  AccessTracker tracker_{random_};
  const Entry& entry_ = *Entry::create(heap_, "k", Entry::Kind::kString, "v", kNoDeadline);
};

TEST_F(Access, IdleTimeIsExactForEightMinutesAndThenCloseForHalfAYear) {
  constexpr std::int64_t kHalfYearSeconds = std::int64_t{183} * 86'400;
  for (std::size_t round = 0; round < scaled(10); ++round) {
    const auto used_at = static_cast<std::int64_t>(any_magnitude(random_, 30));
    tracker_.set_now_seconds(used_at);
    tracker_.touch(entry_);
    for (std::int64_t idle = 0; idle < 3 * kHalfYearSeconds;) {
      tracker_.set_now_seconds(used_at + idle);
      tracker_.age(entry_, 0);
      const auto told = static_cast<std::int64_t>(tracker_.idle_seconds(entry_));
      const bool close = std::abs(told - idle) <= (idle <= 480 ? 0 : idle * 7 / 100);
      ASSERT_TRUE(idle <= kHalfYearSeconds ? close : told > kHalfYearSeconds * 93 / 100) << idle << " told as " << told;
      idle += AccessTracker::kAgingPeriodSeconds - static_cast<std::int64_t>(random_.below(100));
    }
  }
}

TEST_F(Access, OnlyUseMarksAKeyAsReferenced) {
  tracker_.set_now_seconds(1000);
  tracker_.reset(entry_);
  EXPECT_FALSE(AccessTracker::referenced(entry_));
  tracker_.touch(entry_);
  EXPECT_TRUE(AccessTracker::referenced(entry_));
  tracker_.set_now_seconds(1100);
  AccessTracker::clear_referenced(entry_);
  EXPECT_FALSE(AccessTracker::referenced(entry_));
  EXPECT_EQ(tracker_.idle_seconds(entry_), 100U);
}

TEST_F(Access, TheCounterGrowsSlowlySaturatesAndDecays) {
  const auto touch = [&](int times) {
    for (int done = 0; done < times; ++done) {
      tracker_.touch(entry_);
    }
  };
  tracker_.set_mode(AccessTracker::Mode::kFrequency);
  tracker_.reset(entry_);
  AccessTracker::set_probation(entry_, true);
  EXPECT_EQ(AccessTracker::counter(entry_), 5U);
  touch(1);
  EXPECT_EQ(AccessTracker::credit(entry_), 1U);
  touch(10'000);  // Reaching 5 + n takes about 10 n^2 / 2 uses.
  EXPECT_NEAR(AccessTracker::counter(entry_), 50, 12);
  tracker_.set_log_factor(0);
  touch(300);
  EXPECT_EQ(AccessTracker::counter(entry_), 255U);
  tracker_.age(entry_, 55);
  EXPECT_EQ(AccessTracker::counter(entry_), 200U);
  tracker_.age(entry_, 1000);
  EXPECT_EQ(AccessTracker::counter(entry_), 0U);
  EXPECT_EQ(AccessTracker::credit(entry_), 3U);
  EXPECT_TRUE(AccessTracker::on_probation(entry_));
}

using enum EvictionPolicy;

constexpr EvictionPolicy kVolatilePolicies[] = {kVolatileLru, kVolatileLfu, kVolatileRandom, kVolatileTtl};
constexpr EvictionPolicy kAllKeysPolicies[] = {kAllKeysLru, kAllKeysLfu, kAllKeysRandom};
constexpr std::int64_t kLaterMs = kStartMs + 1'000'000;

// Keys are numbers, spread over two of three databases.
struct Cache {
  explicit Cache(EvictionPolicy policy) {
    store.set_now_ms(kStartMs);
    evictor.configure(policy, true, 5);
  }

  Keys keys_of(std::uint64_t number) const { return {dataset[number % 3 == 0 ? 0 : 2]}; }
  const Entry* find(std::uint64_t number) const { return keys_of(number).find(std::to_string(number)); }

  void add(std::uint64_t number, std::int64_t deadline_ms) {
    const Keys keys = keys_of(number);
    const std::string name = std::to_string(number);
    const bool is_new = keys.find(name) == nullptr;
    const Entry* const entry = keys.set(name, "v", deadline_ms);
    if (is_new) evictor.admit(keys.keyspace, keys.key(name).hash, *entry);
  }

  std::optional<std::uint64_t> evict() {
    const std::optional<Evictor::Victim> victim = evictor.choose();
    if (!victim) return std::nullopt;
    const std::string name(victim->entry->name());
    const Keys keys = {dataset[victim->database]};
    EXPECT_EQ(keys.find(name), victim->entry);
    keys.erase(name);
    return parse_uint64(name);
  }

  // Reads `count` keys through a cache of `capacity`, a thousand a second, and returns the share that missed.
  double miss_ratio(std::size_t capacity, std::size_t count, FunctionRef<std::uint64_t()> next_key) {
    std::size_t misses = 0;
    for (std::size_t done = 0; done < count; ++done) {
      access.set_now_seconds(++requests / 1000);
      const std::uint64_t number = next_key();
      if (const Entry* const entry = find(number)) {
        access.touch(*entry);
        continue;
      }
      ++misses;
      if (dataset.key_count() == capacity) evict();
      add(number, kLaterMs);
    }
    return static_cast<double>(misses) / static_cast<double>(count);
  }

  Store store{1};
  Dataset dataset{store, 3};
  AccessTracker access{store.random()};
  Evictor evictor{dataset, access};
  std::int64_t requests = 0;
};

// Zipf's law with exponent 1: rank r is drawn in proportion to 1 / r.
std::uint64_t skewed(Random& random, double keys) {
  return static_cast<std::uint64_t>(std::pow(keys, static_cast<double>(random.next()) / 0x1p64));
}

TEST(Evictor, EachPolicyOffersExactlyTheKeysThatItMay) {
  const auto evict_all = [](EvictionPolicy policy) {
    Cache cache(policy);
    for (std::uint64_t number = 0; number < 1000; ++number) {
      cache.add(number, kLaterMs + static_cast<std::int64_t>(number));
      if (number % 5 == 0) cache.access.touch(*cache.find(number));
    }
    for (std::uint64_t number = 1; number < 1000; number += 2) {
      cache.add(number, kNoDeadline);  // Leaves a stale hint.
    }
    std::array<int, 2> by_parity{};
    while (const std::optional<std::uint64_t> number = cache.evict()) {
      ++by_parity[*number % 2];
    }
    return by_parity;
  };
  for (const EvictionPolicy policy : kVolatilePolicies) {
    EXPECT_EQ(evict_all(policy), (std::array{500, 0})) << static_cast<int>(policy);
  }
  for (const EvictionPolicy policy : kAllKeysPolicies) {
    EXPECT_EQ(evict_all(policy), (std::array{500, 500})) << static_cast<int>(policy);
  }
  EXPECT_EQ(evict_all(kNoEviction), (std::array{0, 0}));
}

TEST(Evictor, FindsAVictimThroughFlushesSwapsAndChangesOfPolicy) {
  Random random(2);
  EvictionPolicy policy = kAllKeysLfu;
  Cache cache(policy);
  for (std::size_t step = 0; step < scaled(20'000); ++step) {
    const std::uint64_t number = any_magnitude(random, 12);
    cache.add(number, random.one_in(2) ? kNoDeadline : kStartMs + static_cast<std::int64_t>(any_magnitude(random, 30)));
    cache.access.set_now_seconds(static_cast<std::int64_t>(step / 100));
    if (random.one_in(2)) cache.access.touch(*cache.find(number));
    if (random.one_in(10)) cache.keys_of(number).erase(std::to_string(number));
    if (random.one_in(3000)) cache.dataset.flush(2);
    if (random.one_in(1000)) cache.dataset.swap(0, static_cast<unsigned>(random.below(3)));
    if (random.one_in(300)) {
      policy = static_cast<EvictionPolicy>(random.below(7));
      cache.evictor.configure(policy, !random.one_in(4), 1 + any_magnitude(random, 6));
    }
    if (!random.one_in(4)) continue;
    const auto eligible = [&] {
      std::size_t count = 0;
      for (const Keyspace* keyspace : cache.dataset.all()) {
        count += policy <= kVolatileTtl ? keyspace->size_with_deadline() : keyspace->size();
      }
      return count;
    };
    const std::size_t before = eligible();
    ASSERT_EQ(cache.evict().has_value(), before > 0);
    ASSERT_EQ(eligible(), before - std::min<std::size_t>(before, 1));
  }
  for (const Keyspace* keyspace : cache.dataset.all()) {
    keyspace->check_invariants();
  }
}

// Evicts 500 of the keys 0 to 1999, and returns how many of those were in the lower half.
int victims_in_lower_half(Cache& cache) {
  int victims = 0;
  for (int evicted = 0; evicted < 500; ++evicted) {
    victims += cache.evict().value() < 1000 ? 1 : 0;
  }
  return victims;
}

TEST(Evictor, LruAndLfuSpareTheKeysInUseAndRandomDoesNot) {
  for (const EvictionPolicy policy :
       {kAllKeysLru, kVolatileLru, kAllKeysLfu, kVolatileLfu, kAllKeysRandom, kVolatileRandom}) {
    // The second case is that of a burst, in which everything happens within one tick of the access clock.
    for (const std::int64_t pause_seconds : {10, 0}) {
      Cache cache(policy);
      for (std::uint64_t number = 0; number < 2000; ++number) {
        cache.add(number, kLaterMs);
      }
      cache.access.set_now_seconds(pause_seconds);
      for (std::uint64_t use = 0; use < 3000; ++use) {
        cache.access.touch(*cache.find(use % 1000));
      }
      const bool is_random = policy == kAllKeysRandom || policy == kVolatileRandom;
      EXPECT_NEAR(victims_in_lower_half(cache), is_random ? 250 : 0, is_random ? 50 : 10) << static_cast<int>(policy);
    }
  }
}

TEST(Evictor, TtlTakesTheEarliestDeadlinesEvenIfOthersWereExtended) {
  Cache cache(kVolatileTtl);
  for (std::uint64_t number = 0; number < 2000; ++number) {
    cache.add(number, kStartMs + 100);
    cache.add(number, kStartMs + 1000 * static_cast<std::int64_t>(number + 1));
  }
  EXPECT_EQ(victims_in_lower_half(cache), 500);
}

TEST(Evictor, OnASkewedTraceLfuBeatsLruAndLruBeatsRandom) {
  const auto misses = [](EvictionPolicy policy) {
    Random random(3);
    const auto next_key = [&] { return skewed(random, 100'000); };
    Cache cache(policy);
    cache.miss_ratio(1000, 10'000, next_key);
    return cache.miss_ratio(1000, scaled(20'000), next_key);
  };
  const double by_recency = misses(kAllKeysLru);
  EXPECT_LT(misses(kAllKeysLfu), by_recency - 0.05);
  EXPECT_LT(misses(kVolatileLfu), by_recency - 0.05);
  EXPECT_LT(by_recency, misses(kAllKeysRandom) - 0.02);
}

TEST(Evictor, LfuAdaptsWhenPopularityShifts) {
  for (const EvictionPolicy policy : {kAllKeysLfu, kVolatileLfu}) {
    Random random(4);
    std::uint64_t first_key = 0;
    const auto next_key = [&] { return first_key + skewed(random, 50'000); };
    Cache cache(policy);
    cache.miss_ratio(500, scaled(15'000), next_key);
    const double before = cache.miss_ratio(500, 10'000, next_key);
    first_key = 1'000'000;
    cache.miss_ratio(500, 15'000, next_key);
    EXPECT_LT(cache.miss_ratio(500, 10'000, next_key), before + 0.025);
  }
}

TEST(Evictor, LfuKeepsItsHotKeysThroughAScan) {
  Cache cache(kAllKeysLfu);
  std::uint64_t next = 0;
  cache.miss_ratio(1000, 1500, [&] { return next++ % 500; });
  cache.miss_ratio(1000, 10'000, [&] { return next++; });
  EXPECT_LT(cache.miss_ratio(1000, 500, [&] { return next++ % 500; }), 0.02);
}

}  // namespace
}  // namespace flywheel::model
