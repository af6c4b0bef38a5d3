#include "flywheel/store/sorted_set/sorted_set.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "flywheel/store/compactor.h"
#include "flywheel/store/dataset.h"
#include "harness/long_form.h"

namespace flywheel {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr SortedSetLimits kAlwaysPacked = {.members = 1'000'000, .name_bytes = 1'000'000};
constexpr SortedSetLimits kNeverPacked = {.members = 0};

using Scores = std::map<std::string, double>;
using Ordered = std::vector<std::pair<double, std::string>>;

Ordered in_order(const Scores& scores) {
  Ordered ordered;
  for (const auto& [name, score] : scores) {
    ordered.emplace_back(score, name);
  }
  std::sort(ordered.begin(), ordered.end());
  return ordered;
}

// One key of one database, and the map that it should equal.
struct Subject {
  explicit Subject(SortedSetLimits chosen_limits, std::uint64_t seed = 1) : store(seed), limits(chosen_limits) {}

  SortedSet set() { return {dataset[0], key, dataset[0].find(key), limits}; }

  void put(const std::string& name, double score) {
    set().put({name, score});
    model[name] = score;
  }

  void erase(const std::string& name) { EXPECT_EQ(set().erase(name), model.erase(name) == 1); }

  void erase(RankRange ranks) {
    for (const auto& [score, name] : read(ranks, ScoreOrder::kAscending)) {
      model.erase(name);
    }
    set().erase(ranks);
  }

  Ordered read(RankRange ranks, ScoreOrder order) {
    Ordered members;
    set().for_each(ranks, order, [&](ScoredMember member) { members.emplace_back(member.score, member.name); });
    return members;
  }

  void expect_model() {
    set().check_invariants();
    ASSERT_EQ(set().size(), model.size());
    ASSERT_TRUE(read({0, model.size()}, ScoreOrder::kAscending) == in_order(model));
  }

  Store store;
  Dataset dataset{store, 1};
  Key key = store.hasher().key("board");
  SortedSetLimits limits;
  Scores model;
};

struct Workload {
  const char* why;
  SortedSetLimits limits;
  std::uint64_t names;
  std::uint64_t scores;
};

std::string random_name(Random& random, std::uint64_t names) {
  const std::uint64_t number = random.below(names);
  if (number == 0) return "";
  if (number % 3 == 0) return std::to_string(number);
  return (number % 50 == 1 ? std::string(150, '\xff') : "m") + std::to_string(number);
}

double random_score(Random& random, std::uint64_t scores) {
  const std::uint64_t number = random.below(scores);
  if (number == 1 || number == 2) return number == 1 ? kInfinity : -kInfinity;
  return static_cast<double>(number) / (number % 4 == 0 ? -7 : 2);
}

RankRange random_ranks(Random& random, std::size_t size, std::size_t longest) {
  const std::size_t begin = random.below(size + 1);
  return {begin, begin + random.below(std::min(size - begin, longest) + 1)};
}

void change_at_random(Subject& subject, Random& random, const Workload& workload, bool growing) {
  if (random.one_in(growing ? 500 : 50)) {
    subject.erase(random_ranks(random, subject.model.size(), workload.names / 20));
  } else if (random.one_in(10) == growing) {
    subject.erase(random_name(random, workload.names));
  } else {
    subject.put(random_name(random, workload.names), random_score(random, workload.scores));
  }
}

void expect_answers(Subject& subject, Random& random, const Workload& workload) {
  const Ordered ordered = in_order(subject.model);
  const SortedSetView set = subject.set();
  const auto count_while = [&](const auto& is_below) {
    return static_cast<std::size_t>(std::partition_point(ordered.begin(), ordered.end(), is_below) - ordered.begin());
  };
  for (int query = 0; query < 20; ++query) {
    const std::string name = random_name(random, workload.names);
    const std::optional<double> score = set.score_of(name);
    ASSERT_EQ(score, subject.model.contains(name) ? std::optional(subject.model[name]) : std::nullopt);
    if (score) {
      ASSERT_EQ(ordered.at(set.rank_of({name, *score})).second, name);
    }

    const double bound = random_score(random, workload.scores);
    ASSERT_EQ(set.count_below(bound, Ties::kAbove), count_while([&](const auto& m) { return m.first < bound; }));
    ASSERT_EQ(set.count_below(bound, Ties::kBelow), count_while([&](const auto& m) { return m.first <= bound; }));
    if (workload.scores == 1) {
      ASSERT_EQ(set.count_below(name, Ties::kAbove), count_while([&](const auto& m) { return m.second < name; }));
      ASSERT_EQ(set.count_below(name, Ties::kBelow), count_while([&](const auto& m) { return m.second <= name; }));
    }

    const RankRange ranks = random_ranks(random, ordered.size(), 100);
    Ordered expected(ordered.begin() + ranks.begin, ordered.begin() + ranks.end);
    ASSERT_TRUE(subject.read(ranks, ScoreOrder::kAscending) == expected);
    std::reverse(expected.begin(), expected.end());
    ASSERT_TRUE(subject.read(ranks, ScoreOrder::kDescending) == expected);
  }
}

class SortedSetModel : public testing::TestWithParam<Workload> {};

TEST_P(SortedSetModel, GrowsAndShrinksAsAMapDoes) {
  Workload workload = GetParam();
  if (long_form() && workload.names > 1000) workload.names *= 30;
  for (std::uint64_t seed = 1; seed <= (long_form() ? 3 : 1); ++seed) {
    SCOPED_TRACE(seed);
    Subject subject(workload.limits, seed);
    Random random(seed);
    for (int round = 0; round < 10; ++round) {
      for (std::uint64_t step = 0; step < workload.names / 2; ++step) {
        change_at_random(subject, random, workload, round < 4 || round == 9);
      }
      ASSERT_NO_FATAL_FAILURE(subject.expect_model());
      ASSERT_NO_FATAL_FAILURE(expect_answers(subject, random, workload));
    }
    subject.erase(RankRange{0, subject.model.size()});
    subject.expect_model();
  }
}

INSTANTIATE_TEST_SUITE_P(, SortedSetModel,
                         testing::Values(Workload{"packed", kAlwaysPacked, 300, 1000},
                                         Workload{"packed_with_one_score", kAlwaysPacked, 300, 1},
                                         Workload{"outgrowing", {.members = 128, .name_bytes = 200}, 400, 50},
                                         Workload{"big", kNeverPacked, 4000, 1'000'000},
                                         Workload{"big_with_ties", kNeverPacked, 4000, 40},
                                         Workload{"big_with_one_score", kNeverPacked, 4000, 1}),
                         [](const auto& case_info) { return case_info.param.why; });

TEST(SortedSet, PacksEveryScoreExactly) {
  std::vector<double> scores = {0,    191,    192,     -1,        127,       128,       -128,
                                -129, 0x1p53, -0x1p53, 0x1p54,    0x1p63,    19.99,     -0.000001,
                                1e-7, 5e-324, 1e308,   0.1 + 0.2, kInfinity, -kInfinity};
  Random random(1);
  for (int count = 0; count < 2000; ++count) {
    const auto digits = static_cast<double>(static_cast<std::int64_t>(random.next()) >> random.below(64));
    scores.insert(scores.end(), {digits, digits / 100, digits / 1e6, std::bit_cast<double>(random.next() >> 2)});
  }
  Subject subject(kAlwaysPacked);
  for (const double score : scores) {
    subject.put("m", score);
    ASSERT_EQ(subject.set().score_of("m"), score);
  }
}

TEST(SortedSet, LeavesThePackedFormAtEitherLimitAndKeepsItsDeadline) {
  for (const char* const last : {"c", "long"}) {
    Subject subject({.members = last[1] == '\0' ? 2U : 3U, .name_bytes = 3});
    subject.put("a", 1);
    subject.put("bbb", 2);
    subject.put("a", 3);
    subject.dataset[0].set_deadline(subject.key, *subject.set().entry(), 5000);
    EXPECT_EQ(encoding_of(*subject.set().entry()), "listpack");
    subject.put(last, 0);
    EXPECT_EQ(encoding_of(*subject.set().entry()), "skiplist");
    EXPECT_EQ(subject.set().entry()->deadline_ms(), 5000);
    subject.expect_model();
  }
}

TEST(SortedSet, TakesUnder60BytesAMemberInAnyOrderOfScores) {
  constexpr std::size_t kMembers = 10'000;
  for (const int direction : {1, -1, 0}) {
    Subject subject(kNeverPacked);
    Random random(1);
    const std::size_t before = subject.store.heap().used_bytes();
    for (std::size_t number = 0; number < kMembers; ++number) {
      const double score =
          direction != 0 ? static_cast<double>(number) * direction : static_cast<double>(random.next());
      subject.set().put({"key:" + std::to_string(100'000'000'000 + number), score});
    }
    const std::size_t used = subject.store.heap().used_bytes() - before;
    EXPECT_LT(used, 60 * kMembers) << direction;
    EXPECT_NEAR(static_cast<double>(memory_bytes_of(*subject.set().entry())), static_cast<double>(used), 512);
  }
}

void fill(Subject& subject, Random& random, const Workload& workload) {
  for (std::uint64_t step = 0; step < workload.names; ++step) {
    subject.put(random_name(random, workload.names), random_score(random, workload.scores));
  }
}

constexpr Workload kHeavy = {"heavy", kNeverPacked, 5000, 200};

class Recorder final : public SnapshotSink, public ValueSink {
 public:
  void save_whole(unsigned /*database*/, const Entry& entry) override { write_value(entry, *this); }
  ValueSink& open_heavy(unsigned /*database*/, std::string_view /*key*/, std::int64_t /*deadline_ms*/) override {
    return *this;
  }
  void close_heavy() override {}
  void begin(Type /*type*/, std::size_t size, bool /*has_deadlines*/) override { announced.push_back(size); }
  void element(const Element& element) override { EXPECT_TRUE(scores.emplace(element.name, element.score).second); }

  std::vector<std::size_t> announced;
  Scores scores;
};

TEST(SortedSet, ASnapshotHoldsItsFirstInstantWhileTheSetChangesAndIsCompacted) {
  for (const Workload& workload : {kHeavy, Workload{"packed", kAlwaysPacked, 50, 20}}) {
    Subject subject(workload.limits);
    Random random(1);
    Compactor compactor(subject.dataset);
    fill(subject, random, workload);
    for (const bool growing : {false, true}) {
      const Scores expected = subject.model;
      Recorder recorder;
      subject.dataset.start_snapshot(recorder);
      for (bool done = false; !done;) {
        for (int step = 0; step < 20; ++step) {
          change_at_random(subject, random, workload, growing);
        }
        Budget compacting(200);
        compactor.start();
        compactor.advance(compacting);
        Budget saving(30);
        done = subject.dataset.advance_snapshot(saving);
      }
      EXPECT_EQ(recorder.announced, std::vector{expected.size()});
      EXPECT_TRUE(recorder.scores == expected);
      subject.expect_model();
    }
  }
}

TEST(SortedSet, CompactionMovesEntriesAndNodes) {
  Subject subject(kNeverPacked);
  for (int number = 0; number < 20'000; ++number) {
    subject.put("member:" + std::to_string(100'000 + number), number / 100);  // NOLINT(bugprone-integer-division)
  }
  for (std::size_t rank = 50; rank + 450 <= subject.model.size(); rank += 50) {
    subject.erase(RankRange{rank, rank + 450});
  }
  Heap& heap = subject.store.heap();
  const std::size_t before = heap.reclaimable_bytes();
  Compactor compactor(subject.dataset);
  compactor.start();
  for (Budget budget(50); !compactor.advance(budget);) {
    budget = Budget(50);
  }
  EXPECT_GT(before, 400 * kKiB);
  EXPECT_LT(heap.reclaimable_bytes(), before / 8);
  subject.expect_model();
}

TEST(SortedSet, ACopyIsIndependentAndBothAreFreedInSlices) {
  Subject subject(kNeverPacked);
  Keyspace& keyspace = subject.dataset[0];
  const Key other = subject.store.hasher().key("copy");
  keyspace.put_string(subject.store.hasher().key("stays"), nullptr, "", kNoDeadline);
  const std::size_t before = subject.store.heap().used_bytes();
  Random random(1);
  fill(subject, random, kHeavy);
  const Entry* const copy = keyspace.put_copy(other, nullptr, *subject.set().entry(), Keyspace::Copy::kClone);
  const Scores expected = subject.model;
  subject.erase(RankRange{0, 1000});
  Recorder recorder;
  write_value(*copy, recorder);
  EXPECT_TRUE(recorder.scores == expected);

  keyspace.erase(other, *copy);
  keyspace.erase(subject.key, *subject.set().entry());
  int slices = 1;
  for (Budget budget(100); !subject.store.reclaim(budget); ++slices) {
    budget = Budget(100);
  }
  EXPECT_GT(slices, 40);
  EXPECT_EQ(subject.store.heap().used_bytes(), before);
}

}  // namespace
}  // namespace flywheel
