#include "flywheel/store/hash/hash.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "flywheel/store/compactor.h"
#include "flywheel/store/dataset.h"
#include "harness/long_form.h"

namespace flywheel {
namespace {

constexpr std::int64_t kStartMs = 1'700'000'000'000;
constexpr std::int64_t kDayMs = 86'400'000;

// By name: the value and the deadline.
using Contents = std::map<std::string, std::pair<std::string, std::int64_t>>;

// Gathers one hash, directly or from a snapshot.
struct Gatherer final : ValueSink, SnapshotSink {
  void begin(Type type, std::size_t size, bool with_deadlines) override {
    EXPECT_EQ(type, Type::kHash);
    announced = size;
    has_deadlines = with_deadlines;
  }
  void element(const Element& field) override {
    EXPECT_TRUE(contents.try_emplace(std::string(field.name), field.value, field.deadline_ms).second);
  }
  void save_whole(unsigned /*database*/, const Entry& entry) override { write_value(entry, *this); }
  ValueSink& open_heavy(unsigned /*database*/, std::string_view /*key*/, std::int64_t /*deadline_ms*/) override {
    return *this;
  }
  void close_heavy() override {}

  void expect(const Contents& expected) const {
    EXPECT_TRUE(contents == expected);
    EXPECT_EQ(announced, expected.size());
    const auto has_deadline = [](const auto& field) { return field.second.second != kNoDeadline; };
    EXPECT_EQ(has_deadlines, std::ranges::any_of(expected, has_deadline));
  }

  Contents contents;
  std::size_t announced = 0;
  bool has_deadlines = false;
};

// A database that holds one hash.
struct World {
  explicit World(std::uint64_t seed = 1, HashLimits hash_limits = {}) : store(seed), limits(hash_limits) {
    store.set_now_ms(kStartMs);
  }

  Keyspace& keyspace() const { return dataset[0]; }
  const Entry* entry() const { return keyspace().find(key); }
  Hash hash() const { return {keyspace(), key, entry()}; }
  std::int64_t now_ms() const { return store.now_ms(); }

  void put(std::string_view name, std::string_view value, std::int64_t deadline_ms = kNoDeadline) const {
    Hash opened = hash();
    opened.put(opened.find(name), value, deadline_ms, limits);
  }

  void erase(std::string_view name) const {
    Hash opened = hash();
    opened.erase(opened.find(name));
    if (opened.size() == 0) keyspace().erase(key, *opened.entry());
  }

  // One slice of background work. Returns true when nothing more is due.
  bool expire(Budget budget, std::vector<std::string>& expired) const {
    return keyspace().ring_alarms(budget, [&](const Key& rung, const Entry& rung_entry) {
      Hash opened(keyspace(), rung, &rung_entry);
      opened.expire_some(budget, [&](std::string_view name) { expired.emplace_back(name); });
      if (opened.size() == 0) keyspace().erase(rung, *opened.entry());
    });
  }

  std::vector<std::string> expire_all() const {
    std::vector<std::string> expired;
    expire(Budget::unlimited(), expired);
    return expired;
  }

  Store store;
  HashLimits limits;
  Dataset dataset{store, 1};
  Key key = store.hasher().key("h");
};

std::string numbered(std::size_t number) { return std::to_string(1'000'000'000'000'000 + number).replace(0, 1, "f"); }

// Applies the same random changes to a World and to a map.
class Model {
 public:
  Model(std::uint64_t seed, HashLimits limits, std::size_t names) : world(seed, limits), random_(seed), names_(names) {}

  void step() {
    const std::string name = random_name();
    const auto known = contents.find(name);
    Hash hash = world.hash();
    const Hash::Field field = hash.find(name);
    ASSERT_EQ(static_cast<bool>(field), known != contents.end());
    if (field) {
      ASSERT_EQ(field.value(), known->second.first);
      ASSERT_EQ(field.deadline_ms(), known->second.second);
    }
    const std::uint64_t choice = random_.below(100);
    if (choice < 3) {
      pass_time();
    } else if (choice < 25 && field) {
      world.erase(name);
      contents.erase(known);
    } else if (choice < 50 && field) {
      known->second.second = random_deadline();
      hash.set_deadline(field, known->second.second);
    } else {
      const auto& [value, deadline_ms] = contents[name] = {random_value(), random_deadline()};
      hash.put(field, value, deadline_ms, world.limits);
    }
  }

  void check() const {
    const Hash hash = world.hash();
    hash.check_invariants();
    world.keyspace().check_invariants();
    Gatherer all;
    if (hash.entry() != nullptr) write_value(*hash.entry(), all);
    all.expect(contents);

    Contents alive = contents;
    std::erase_if(alive, [&](const auto& field) { return lapsed(field.second.second, 0); });
    EXPECT_EQ(hash.size_at(world.now_ms()), alive.size());
    Gatherer listed;
    hash.for_each(world.now_ms(), [&](const Element& field) { listed.element(field); });
    EXPECT_TRUE(listed.contents == alive);
  }

  World world;
  Contents contents;

 private:
  bool lapsed(std::int64_t deadline_ms, std::int64_t for_ms) const {
    return deadline_ms != kNoDeadline && world.now_ms() - for_ms > deadline_ms;
  }

  void pass_time() {
    const std::uint64_t longest_ms = random_.one_in(50) ? 1'000'000 : 40;
    world.store.set_now_ms(world.now_ms() + static_cast<std::int64_t>(random_.below(longest_ms)));
    std::vector<std::string> expired;
    const bool done = world.expire(Budget(static_cast<std::int64_t>(random_.below(2000))), expired);
    for (const std::string& name : expired) {
      ASSERT_TRUE(lapsed(contents.at(name).second, 0));
      contents.erase(name);
    }
    const auto overdue = [&](const auto& field) { return lapsed(field.second.second, TimingWheel::kTickMs); };
    ASSERT_FALSE(done && std::ranges::any_of(contents, overdue));
  }

  std::string random_name() {
    const std::size_t number = random_.below(names_);
    return number % 3 == 0 ? std::to_string(number * number) : std::string(number % 5, 'n') + numbered(number);
  }

  std::string random_value() {
    if (random_.one_in(3)) return std::to_string(static_cast<std::int64_t>(random_.next()) >> random_.below(64));
    return std::string(random_.below(random_.one_in(100) ? 400 : 40), static_cast<char>(random_.next()));
  }

  std::int64_t random_deadline() {
    if (random_.one_in(3)) return kNoDeadline;
    if (random_.one_in(100)) return std::numeric_limits<std::int64_t>::max();
    return world.now_ms() + static_cast<std::int64_t>(random_.below(std::uint64_t{1} << random_.below(30)));
  }

  Random random_;
  std::size_t names_;
};

TEST(Hash, MatchesItsModelInEveryForm) {
  struct Case {
    HashLimits limits;
    std::size_t names;
  };
  constexpr Case kCases[] = {{{512, 1000}, 3}, {{512, 1000}, 60}, {{8, 64}, 10}, {{0, 0}, 3}, {{128, 64}, 1500}};
  for (std::uint64_t seed = 1; seed <= (long_form() ? 500 : 5); ++seed) {
    SCOPED_TRACE(seed);
    const Case& c = kCases[seed % std::size(kCases)];
    Model model(seed, c.limits, c.names);
    for (std::size_t step = 0; step < 6000 && !HasFailure(); ++step) {
      model.step();
      if (step % c.names == 0) model.check();
    }
  }
}

TEST(Hash, SnapshotHoldsItsFirstInstantWhileTheHashChanges) {
  for (std::uint64_t seed = 1; seed <= (long_form() ? 100 : 2); ++seed) {
    SCOPED_TRACE(seed);
    Model model(seed, {}, 2000);
    for (int round = 0; round < 3; ++round) {
      for (int step = 0; step < 2000; ++step) {
        model.step();
      }
      const Contents at_start = model.contents;
      ASSERT_GT(at_start.size(), Collection::kLightWeight);
      Gatherer saved;
      model.world.dataset.start_snapshot(saved);
      int slices = 0;
      for (Budget budget(0); !model.world.dataset.advance_snapshot(budget); budget = Budget(30)) {
        for (int step = 0; step < 10; ++step) {
          model.step();
        }
        if (++slices == 5 && round == 1) model.world.dataset.abort_snapshot();
        if (slices == 5 && round == 2) {
          model.world.keyspace().erase(model.world.key, *model.world.entry());
          model.contents.clear();
        }
      }
      EXPECT_GT(slices, 5);
      if (round != 1) saved.expect(at_start);
      model.check();
    }
  }
}

TEST(Hash, ChangesFormAtItsLimitsAndKeepsDeadlines) {
  const World world(1, {.fields = 2, .item_bytes = 4});
  world.put("b", "1234");
  world.put("a", "");
  EXPECT_EQ(encoding_of(*world.entry()), "listpack");
  world.keyspace().set_deadline(world.key, *world.entry(), kStartMs + 7);
  world.put("b", "x", kStartMs + 5);
  EXPECT_EQ(encoding_of(*world.entry()), "listpackex");
  EXPECT_EQ(alarm_ms_of(*world.entry()), kStartMs + 5);
  std::string order;
  world.hash().for_each(kStartMs, [&](const Element& field) { order += field.name; });
  EXPECT_EQ(order, "ba");

  world.put("a", "12345");
  EXPECT_EQ(encoding_of(*world.entry()), "hashtable");
  EXPECT_EQ(world.entry()->deadline_ms(), kStartMs + 7);
  EXPECT_EQ(world.hash().find("b").deadline_ms(), kStartMs + 5);
  EXPECT_TRUE(has_alarm(*world.entry()));
  world.erase("b");
  EXPECT_FALSE(has_alarm(*world.entry()));
}

TEST(Hash, CopyExpiresApartFromItsSource) {
  for (const std::size_t fields : {3, 1000}) {
    World world;
    for (std::size_t number = 0; number < fields; ++number) {
      world.put(numbered(number), "v", number == 0 ? kNoDeadline : kStartMs + 100);
    }
    const Key copy = world.store.hasher().key("copy");
    world.keyspace().put_copy(copy, nullptr, *world.entry(), Keyspace::Copy::kClone);
    world.put(numbered(1), "v");
    world.store.set_now_ms(kStartMs + 108);
    EXPECT_EQ(world.expire_all().size(), 2 * fields - 3);
    EXPECT_EQ(world.hash().size(), 2U);
    EXPECT_EQ(Hash(world.keyspace(), copy, world.keyspace().find(copy)).size(), 1U);
  }
}

TEST(Hash, SamplesOnlyLivingFieldsAndFairly) {
  struct Case {
    std::size_t fields, alive, count;
    Hash::Repeats repeats;
    std::size_t picks;
  };
  constexpr auto kNo = Hash::Repeats::kNo;
  constexpr auto kYes = Hash::Repeats::kYes;
  constexpr Case kCases[] = {{10, 5, 2, kNo, 2},     {10, 5, 9, kNo, 5},   {10, 5, 9, kYes, 9}, {10, 0, 3, kYes, 0},
                             {40, 30, 4, kNo, 4},    {40, 30, 4, kYes, 4}, {40, 2, 4, kNo, 2},  {40, 30, 20, kNo, 20},
                             {40, 30, 90, kYes, 90}, {40, 0, 1, kYes, 0}};
  constexpr std::size_t kRounds = 1000;
  for (const Case& c : kCases) {
    SCOPED_TRACE(&c - kCases);
    const World world(1, {.fields = 16});
    for (std::size_t number = 0; number < c.fields; ++number) {
      world.put(numbered(number), "v", number < c.alive ? kNoDeadline : kStartMs - 1);
    }
    std::map<std::string, std::size_t> tally;
    for (std::size_t round = 0; round < kRounds; ++round) {
      std::multiset<std::string> picks;
      const auto begin = [&](std::size_t count) { ASSERT_EQ(count, c.picks); };
      world.hash().sample(c.count, c.repeats, kStartMs, begin, [&](const Element& field) {
        EXPECT_TRUE(c.repeats == kYes || !picks.contains(std::string(field.name)));
        ++tally[*picks.emplace(field.name)];
        return true;
      });
      ASSERT_EQ(picks.size(), c.picks);
    }
    EXPECT_EQ(tally.size(), c.alive);
    for (std::size_t number = 0; number < c.alive; ++number) {
      const double share = static_cast<double>(tally[numbered(number)] * c.alive) / (kRounds * 1.0);
      EXPECT_NEAR(share / static_cast<double>(c.picks), 1, 0.35);
    }
  }
}

TEST(Hash, FieldsFallingDueTogetherExpireInSlices) {
  World world;
  const std::size_t fields = long_form() ? 1'000'000 : 20'000;
  for (std::size_t number = 0; number < fields; ++number) {
    world.put(numbered(number), "v", kStartMs + kDayMs);
  }
  world.store.set_now_ms(kStartMs + kDayMs);
  EXPECT_TRUE(world.expire_all().empty());
  world.store.set_now_ms(kStartMs + kDayMs + TimingWheel::kTickMs);
  std::size_t total = 0;
  for (bool done = false; !done;) {
    std::vector<std::string> expired;
    done = world.expire(Budget(400), expired);
    ASSERT_LE(expired.size(), 200 + TimingWheel::kBatchHints);
    total += expired.size();
  }
  EXPECT_EQ(total, fields);
  EXPECT_EQ(world.entry(), nullptr);
}

TEST(Hash, WheelStaysSmallThroughSetAndDeleteCycles) {
  World world(1, {.fields = 0});
  world.put("lasting", "v", kStartMs + 100 * kDayMs);
  std::size_t most_bytes = 0;
  for (std::size_t cycle = 0; cycle < (long_form() ? 10'000'000 : 50'000); ++cycle) {
    world.put(numbered(cycle % 1000), "v", world.now_ms() + kDayMs);
    world.erase(numbered(cycle % 1000));
    if (cycle % 100 != 0) continue;
    most_bytes = std::max(most_bytes, memory_bytes_of(*world.entry()) + world.keyspace().alarms().memory_bytes());
    world.store.set_now_ms(world.now_ms() + 1);
    EXPECT_TRUE(world.expire_all().empty());
  }
  EXPECT_LT(most_bytes, 4 * kKiB);
}

TEST(Hash, WheelStaysSmallWhereNothingExpires) {
  World world(1, {.fields = 0});
  world.put("overdue", "v", kStartMs + 1);
  world.put("lasting", "v", kStartMs + 100 * kDayMs);
  for (std::size_t cycle = 0; cycle < (long_form() ? 1'000'000 : 20'000); ++cycle) {
    world.store.set_now_ms(world.now_ms() + 1);
    world.put("brief", "v", world.now_ms() + (cycle % 2 == 0 ? 5 : kDayMs));
    world.erase("brief");
    ASSERT_LT(memory_bytes_of(*world.entry()) + world.keyspace().alarms().memory_bytes(), 8 * kKiB);
  }
  world.hash().check_invariants();
  EXPECT_EQ(world.expire_all(), std::vector<std::string>{"overdue"});
}

TEST(Hash, TakesFewBytesAFieldAndGivesThemBackInSlices) {
  const std::size_t fields = long_form() ? 1'500'000 : 30'000;
  for (const bool with_deadline : {false, true}) {
    World world;
    const std::size_t before = world.store.heap().used_bytes();
    for (std::size_t number = 0; number < fields; ++number) {
      const std::int64_t deadline_ms = kStartMs + kDayMs + static_cast<std::int64_t>(number % 3600 * 1000);
      world.put(numbered(number), std::string(32, 'v'), with_deadline ? deadline_ms : kNoDeadline);
    }
    const std::size_t used = world.store.heap().used_bytes() - before;
    EXPECT_LE(used, fields * (with_deadline ? 75 : 62));
    EXPECT_NEAR(static_cast<double>(memory_bytes_of(*world.entry())) / static_cast<double>(used), 1, 0.01);

    world.keyspace().erase(world.key, *world.entry());
    std::size_t slices = 0;
    for (Budget budget(0); !world.store.reclaim(budget); budget = Budget(1000)) {
      ++slices;
    }
    EXPECT_GE(slices, fields / 1100);
    EXPECT_LT(world.store.heap().used_bytes(), before + kKiB);
  }
}

TEST(Hash, SurvivesCompaction) {
  World world;
  constexpr std::size_t kFields = 30'000;
  for (std::size_t number = 0; number < kFields; ++number) {
    world.put(numbered(number), numbered(number), kStartMs + kDayMs);
  }
  for (std::size_t number = 0; number < kFields; ++number) {
    if (number % 20 != 0) world.erase(numbered(number));
  }
  EXPECT_TRUE(world.expire_all().empty());
  const std::size_t reclaimable = world.store.heap().reclaimable_bytes();
  Compactor compactor(world.dataset);
  compactor.start();
  for (Budget budget(0); !compactor.advance(budget); budget = Budget(100)) {
  }
  EXPECT_LT(world.store.heap().reclaimable_bytes(), reclaimable / 4);
  world.hash().check_invariants();
  world.hash().for_each(kStartMs, [](const Element& field) { EXPECT_EQ(field.name, field.value); });
  world.store.set_now_ms(kStartMs + 2 * kDayMs);
  EXPECT_EQ(world.expire_all().size(), kFields / 20);
}

}  // namespace
}  // namespace flywheel
