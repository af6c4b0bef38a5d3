#include "flywheel/store/list/list.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "one_key.h"

namespace flywheel::model {
namespace {

constexpr ListEnd kFront = ListEnd::kFront;
constexpr ListEnd kBack = ListEnd::kBack;

struct World : OneKey {
  explicit World(ListLimit list_limit = {}, std::uint64_t seed = 1) : OneKey(seed), limit(list_limit) {}

  List list() const { return {keyspace(), key, entry(), limit}; }
  void push(ListEnd end, std::string_view text) const { list().push(end, {&text, 1}); }
  // Items that start with their number.
  void fill(std::size_t count, std::size_t item_bytes) const {
    for (std::size_t number = 0; number < count; ++number) {
      std::string text = numbered("i", number);
      text.resize(item_bytes, ' ');
      push(kBack, text);
    }
  }

  ListLimit limit;
};

// Applies the same random changes to a World and to a deque, whose length it keeps around `length`.
class Model {
 public:
  Model(std::uint64_t seed, ListLimit limit, std::size_t length, std::size_t item_bytes)
      : world(limit, seed), random_(seed), length_(length), item_bytes_(item_bytes) {}

  void step() {
    const ListEnd end = random_.one_in(2) ? kFront : kBack;
    const std::uint64_t choice = random_.below(100);
    if (items.empty() || choice < (items.size() < length_ ? 50 : 20)) {
      push(end, random_.one_in(10) ? 1 + random_.below(length_ / 4 + 1) : 1);
    } else if (choice < 70) {
      drop(end, random_.one_in(10) ? any_magnitude(random_, 14) % (items.size() + 1) : 1);
    } else if (choice < 90) {
      edit(random_.one_in(3) ? 0 : random_.below(items.size()), end);
    } else if (choice < 93) {
      remove(end);
    } else {
      read(end);
    }
    if (items.empty()) world.erase();
  }

  void push(ListEnd end, std::size_t count) {
    Names texts(count);
    for (std::string& text : texts) {
      text = random_item();
      items.insert(end == kFront ? items.begin() : items.end(), text);
    }
    world.list().push(end, std::vector<std::string_view>(texts.begin(), texts.end()));
  }

  Names names() const { return {items.begin(), items.end()}; }
  void check() const {
    world.list().check_invariants();
    ASSERT_TRUE(names_in(world.entry()) == names());
  }

  World world;
  std::deque<std::string> items;

 private:
  std::string random_item() {
    if (random_.one_in(300)) return random_bytes(random_, any_magnitude(random_, 17));
    if (random_.one_in(5)) return std::to_string(random_.below(4));
    if (random_.one_in(5)) return (random_.one_in(2) ? "-" : "") + std::to_string(any_magnitude(random_, 63));
    return random_bytes(random_, random_.below(2 * item_bytes_));
  }

  void drop(ListEnd end, std::size_t count) {
    world.list().drop(end, count);
    const auto first = end == kFront ? items.begin() : items.end() - count;
    items.erase(first, first + count);
  }

  void edit(std::size_t distance, ListEnd from) {
    const std::size_t index = from == kFront ? distance : items.size() - 1 - distance;
    const std::string text = random_item();
    if (random_.one_in(3)) {
      world.list().replace(index, text);
      items[index] = text;
    } else if (random_.one_in(2)) {
      world.list().insert_before(index, text);
      items.insert(items.begin() + index, text);
    } else {
      world.list().insert_after(index, text);
      items.insert(items.begin() + index + 1, text);
    }
  }

  std::vector<std::size_t> indexes_of(const std::string& text, ListEnd from, std::size_t most_compared) const {
    std::vector<std::size_t> indexes;
    for (std::size_t passed = 0; passed < std::min(most_compared, items.size()); ++passed) {
      const std::size_t index = from == kFront ? passed : items.size() - 1 - passed;
      if (items[index] == text) indexes.push_back(index);
    }
    return indexes;
  }

  void remove(ListEnd from) {
    const std::string text = items[random_.below(items.size())];
    const std::size_t most = 1 + any_magnitude(random_, 8);
    std::vector<std::size_t> indexes = indexes_of(text, from, items.size());
    indexes.resize(std::min(indexes.size(), most));
    ASSERT_EQ(world.list().remove(text, from, most), indexes.size());
    std::sort(indexes.rbegin(), indexes.rend());
    for (const std::size_t index : indexes) {
      items.erase(items.begin() + index);
    }
  }

  void read(ListEnd from) {
    const ListView list(world.entry());
    ASSERT_EQ(list.size(), items.size());
    const std::size_t skipped = random_.below(items.size());
    const std::size_t count = std::min<std::size_t>(any_magnitude(random_, 8), items.size() - skipped);
    std::size_t passed = skipped;
    list.for_each(from, skipped, count, [&](std::string_view text) {
      EXPECT_EQ(text, items[from == kFront ? passed : items.size() - 1 - passed]);
      ++passed;
    });
    ASSERT_EQ(passed, skipped + count);

    const std::size_t most_compared = any_magnitude(random_, 14);
    std::vector<std::size_t> found;
    list.find(items[skipped], from, most_compared, [&](std::size_t index) {
      found.push_back(index);
      return true;
    });
    ASSERT_EQ(found, indexes_of(items[skipped], from, most_compared));
  }

  Random random_;
  std::size_t length_;
  std::size_t item_bytes_;
};

TEST(List, MatchesADeque) {
  struct Case {
    std::int64_t limit;
    std::size_t length, item_bytes;
  };
  constexpr Case kCases[] = {{-2, 10, 10}, {4, 6, 10}, {0, 3, 5000}, {-1, 60, 70}, {-5, 300, 200}, {128, 900, 3000}};
  for (std::uint64_t seed = 0; seed < scaled(std::size(kCases), 40); ++seed) {
    SCOPED_TRACE(seed);
    const Case& c = kCases[seed % std::size(kCases)];
    Model model(seed, {c.limit}, c.length, c.item_bytes);
    for (int step = 0; step < 1200 && !HasFailure(); ++step) {
      model.step();
      if (step % 100 == 0) model.check();
    }
    model.check();
  }
}

TEST(List, SnapshotsAndCopiesKeepTheirInstantWhileItChanges) {
  for (std::uint64_t seed = 0; seed < scaled(2, 50); ++seed) {
    SCOPED_TRACE(seed);
    Model model(seed, {}, 1500, seed % 2 == 0 ? 2000 : 100);
    World& world = model.world;
    const Key copy = world.store.hasher().key("copy");
    for (int round = 0; round < 3; ++round) {
      model.push(kBack, 1000);
      const Names instant = model.names();
      NameGatherer saved;
      world.dataset.start_snapshot(saved);
      world.keyspace().put_copy(copy, nullptr, *world.entry(), Keyspace::Copy::kClone);
      do {
        model.step();
      } while (!world.work(10));
      EXPECT_TRUE(saved.was_heavy);
      EXPECT_TRUE(saved.take() == instant);
      EXPECT_TRUE(names_in(world.keyspace().find(copy)) == instant);
      Keys{world.keyspace()}.erase("copy");
      model.check();
    }
  }
}

TEST(List, ASnapshotKeepsOnlyTheChunksThatChange) {
  World world;
  world.fill(4000, 1000);
  const std::size_t before = world.store.heap().used_bytes();
  NameGatherer saved;
  world.dataset.start_snapshot(saved);
  world.list().replace(2000, "changed");
  world.list().drop(kFront, 1);
  world.push(kBack, "new");
  EXPECT_LT(world.store.heap().used_bytes(), before + 48 * kKiB);
  world.erase();
  while (!world.work(1000)) {
  }
  EXPECT_EQ(saved.take().size(), 4000);
}

// The counts are those of Redis 8.8.
TEST(List, ChangesFormWhereRedisDoes) {
  struct Case {
    std::int64_t limit;
    std::string item;
    std::size_t big_at, packed_again_at;
  };
  const Case cases[] = {
      {-1, "", 2046, 1020},
      {-1, "7", 2046, 1020},
      {-1, "1000", 1363, 680},
      {-2, "abc", 1638, 817},
      {-2, std::string(63, 'x'), 126, 62},
      {-2, std::string(64, 'x'), 123, 61},
      {-5, std::string(125, 'x'), 512, 255},
      {-6, std::string(126, 'x'), 505, 252},
      {-2, std::string(2000, 'x'), 5, 2},
      {4, "a", 5, 2},
      {128, std::string(63, 'x'), 126, 64},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.big_at);
    const World world({c.limit});
    do {
      world.push(kBack, c.item);
    } while (world.encoding() == "listpack");
    EXPECT_EQ(world.list().size(), c.big_at);
    while (world.encoding() == "quicklist") {
      world.list().drop(kBack, 1);
    }
    EXPECT_EQ(world.list().size(), c.packed_again_at);
  }
}

TEST(List, KeepsItsDeadlineThroughChangesOfForm) {
  const World world({4});
  world.push(kBack, "a");
  world.keyspace().set_deadline(world.key, *world.entry(), kStartMs + 5);
  world.fill(10, 5);
  world.list().drop(kFront, 10);
  EXPECT_EQ(world.encoding(), "listpack");
  EXPECT_EQ(world.entry()->deadline_ms(), kStartMs + 5);
}

TEST(List, TakesLittleMoreThanItsItems) {
  World world;
  world.fill(10, 10);
  EXPECT_LE(memory_bytes_of(*world.entry()), 10 * 12 + 12);
  const std::size_t before = world.store.heap().used_bytes();
  world.fill(20'000, 100);
  const std::size_t used = world.store.heap().used_bytes() - before;
  EXPECT_LT(used, 20'000 * 104);
  EXPECT_NEAR(static_cast<double>(memory_bytes_of(*world.entry())) / static_cast<double>(used), 1, 0.02);
}

TEST(List, TrimmingAndDeletingFreeInSlicesAndLeakNothing) {
  World world;
  world.fill(4000, 4000);
  const std::size_t full = world.store.heap().used_bytes();
  world.list().drop(kFront, 1500);
  world.list().drop(kBack, 1500);
  EXPECT_GT(world.store.heap().used_bytes(), full - 40 * 8 * kKiB);
  EXPECT_EQ(names_in(world.entry()).front().substr(0, 6), "i1500 ");
  EXPECT_GT(world.reclaim(100), 40);
  world.erase();
  EXPECT_GT(world.reclaim(100), 10);
  EXPECT_EQ(world.store.heap().used_bytes(), World().store.heap().used_bytes());
}

TEST(List, CompactionMovesItsChunks) {
  World world;
  const Key other = world.store.hasher().key("other");
  const std::string text(4000, 'x');
  const std::string_view view = text;
  for (int count = 0; count < 1000; ++count) {
    world.push(kBack, text);
    List(world.keyspace(), other, world.keyspace().find(other), {}).push(kBack, {&view, 1});
  }
  Keys{world.keyspace()}.erase("other");
  world.reclaim();
  const std::size_t reclaimable = world.store.heap().reclaimable_bytes();
  world.compact();
  EXPECT_LT(world.store.heap().reclaimable_bytes(), reclaimable / 4);
  world.list().check_invariants();
  EXPECT_TRUE(names_in(world.entry()) == Names(1000, text));
}

}  // namespace
}  // namespace flywheel::model
