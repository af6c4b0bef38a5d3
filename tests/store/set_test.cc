#include "flywheel/store/set/set.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "one_key.h"

namespace flywheel::model {
namespace {

struct World : OneKey {
  explicit World(SetLimits set_limits = {}, std::uint64_t seed = 1) : OneKey(seed), limits(set_limits) {}

  Set set() const { return {keyspace(), key, entry(), limits}; }
  void fill(std::string_view prefix, std::size_t count) const {
    for (std::size_t number = 0; number < count; ++number) {
      set().add(numbered(prefix, number));
    }
  }

  SetLimits limits;
};

Names sorted(Names names) {
  std::ranges::sort(names);
  return names;
}

// Applies the same random changes to a World and to a std::set.
class Model {
 public:
  Model(std::uint64_t seed, SetLimits limits, std::size_t names, std::uint64_t text_one_in)
      : world(limits, seed), random_(seed), names_(names), text_one_in_(text_one_in) {}

  void step() {
    const std::string member = random_member();
    ASSERT_EQ(SetView(world.entry()).contains(member), members.contains(member));
    const std::uint64_t choice = random_.below(100);
    if (choice < 60 || members.empty()) {
      add(member);
    } else if (choice < 90) {
      ASSERT_EQ(world.set().remove(member), members.erase(member) == 1);
    } else {
      const std::size_t left = members.size() - (random_.one_in(30) ? random_.below(members.size() + 1) : 1);
      world.set().pop(members.size() - left,
                      [&](std::string_view popped) { EXPECT_EQ(members.erase(std::string(popped)), 1); });
      ASSERT_EQ(members.size(), left);
    }
    ASSERT_EQ(world.set().size(), members.size());
    if (members.empty()) world.erase();
  }

  void add(const std::string& member) { ASSERT_EQ(world.set().add(member), members.insert(member).second); }

  std::string random_member() {
    const std::uint64_t number = random_.below(names_);
    if (random_.one_in(text_one_in_)) return numbered(std::string(number % 7 * number % 80, '0'), number);
    return (number % 2 == 0 ? "" : "-") + std::to_string(random_.one_in(50) ? number << (number % 50) : number);
  }

  Names names() const { return {members.begin(), members.end()}; }
  void check() const {
    ASSERT_TRUE(sorted(names_in(world.entry())) == names());
    Names visited;
    SetView(world.entry()).for_each([&](std::string_view member) { visited.emplace_back(member); });
    ASSERT_TRUE(sorted(visited) == names());
  }

  World world;
  std::set<std::string> members;

 private:
  Random random_;
  std::size_t names_;
  std::uint64_t text_one_in_;
};

TEST(Set, MatchesAnOrderedSet) {
  struct Case {
    SetLimits limits;
    std::size_t names;
    std::uint64_t text_one_in;
  };
  constexpr Case kCases[] = {{{}, 300, 1'000'000}, {{}, 6, 3}, {{}, 60, 500}, {{8, 4, 8}, 5, 20}, {{0, 0, 0}, 2000, 2}};
  for (std::uint64_t seed = 0; seed < scaled(std::size(kCases), 40); ++seed) {
    SCOPED_TRACE(seed);
    const Case& c = kCases[seed % std::size(kCases)];
    Model model(seed, c.limits, c.names, c.text_one_in);
    for (int step = 0; step < 3000 && !HasFailure(); ++step) {
      model.step();
      if (step % 200 == 0) model.check();
    }
    model.check();
  }
}

TEST(Set, SnapshotsAndCopiesKeepTheirInstantWhileItChanges) {
  for (std::uint64_t seed = 0; seed < scaled(2, 50); ++seed) {
    SCOPED_TRACE(seed);
    Model model(seed, {}, 3000, 2);
    World& world = model.world;
    const Key copy = world.store.hasher().key("copy");
    for (int round = 0; round < 2; ++round) {
      while (model.members.size() < 2000) {
        model.add(model.random_member());
      }
      const Names instant = model.names();
      NameGatherer saved;
      world.dataset.start_snapshot(saved);
      world.keyspace().put_copy(copy, nullptr, *world.entry(), Keyspace::Copy::kClone);
      do {
        model.step();
      } while (!world.work(10));
      EXPECT_TRUE(saved.was_heavy);
      EXPECT_TRUE(sorted(saved.take()) == instant);
      EXPECT_TRUE(sorted(names_in(world.keyspace().find(copy))) == instant);
      Keys{world.keyspace()}.erase("copy");
      model.check();
    }
  }
}

TEST(Set, ChangesFormWhereRedisDoes) {
  struct Case {
    std::string_view prefix;
    std::size_t count;
    std::string last;
    std::string_view encoding;
  };
  const Case cases[] = {
      {"", 511, "-9223372036854775808", "intset"},
      {"", 512, "0", "intset"},
      {"", 512, "512", "hashtable"},
      {"", 1, "01", "listpack"},
      {"", 127, "a", "listpack"},
      {"", 128, "a", "hashtable"},
      {"m", 127, "a", "listpack"},
      {"m", 128, "a", "hashtable"},
      {"m", 1, std::string(64, 'x'), "listpack"},
      {"", 1, std::string(65, 'x'), "hashtable"},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.last);
    const World world;
    world.fill(c.prefix, c.count);
    world.keyspace().set_deadline(world.key, *world.entry(), kStartMs + 5);
    world.set().add(c.last);
    EXPECT_EQ(world.encoding(), c.encoding);
    EXPECT_EQ(world.entry()->deadline_ms(), kStartMs + 5);
  }
}

TEST(Set, IntegersStayInOrderAsTheyWiden) {
  const World world;
  for (const char* member : {"127", "-128", "128", "-32769", "0", "2147483648", "-9223372036854775808"}) {
    world.set().add(member);
  }
  EXPECT_EQ(names_in(world.entry()),
            (Names{"-9223372036854775808", "-32769", "-128", "0", "127", "128", "2147483648"}));
}

TEST(Set, RandomChoicesAreFairInEveryForm) {
  constexpr int kMembers = 40;
  constexpr int kRounds = 2000;
  for (const SetLimits limits : {SetLimits{}, SetLimits{0, 128, 64}, SetLimits{0, 0, 0}}) {
    World world(limits);
    world.fill("", kMembers);
    const SetView set(world.entry());
    // Nine picks a round, by all three methods.
    std::map<std::string, int, std::less<>> picks;
    for (int round = 0; round < kRounds; ++round) {
      for (const std::size_t count : {2, 5}) {
        std::set<std::string> distinct;
        set.sample(world.store.random(), count, [&](std::string_view member) {
          distinct.emplace(member);
          ++picks[std::string(member)];
        });
        ASSERT_EQ(distinct.size(), count);
      }
      int draws = 2;
      set.draw_while(world.store.random(), [&](std::string_view member) {
        ++picks[std::string(member)];
        return --draws > 0;
      });
    }
    EXPECT_EQ(picks.size(), kMembers);
    for (const auto& [member, count] : picks) {
      EXPECT_NEAR(count, 9.0 * kRounds / kMembers, 90) << member << " of " << world.encoding();
    }
  }
}

TEST(Set, IsCompactedAndFreedInSlices) {
  World world;
  world.fill("member:", 20'000);
  world.set().pop(15'000, [](std::string_view) {});
  const Names members = sorted(names_in(world.entry()));
  const std::size_t reclaimable = world.store.heap().reclaimable_bytes();
  world.compact();
  EXPECT_LT(world.store.heap().reclaimable_bytes(), reclaimable / 4);
  EXPECT_TRUE(sorted(names_in(world.entry())) == members);
  world.erase();
  EXPECT_GT(world.reclaim(100), 40);
  EXPECT_EQ(world.store.heap().used_bytes(), World().store.heap().used_bytes());
}

}  // namespace
}  // namespace flywheel::model
