#include "flywheel/store/table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <vector>

#include "flywheel/store/key_index.h"
#include "model_support.h"

namespace flywheel::model {
namespace {

TEST(Bucket, BothWaysOfMatchingFindExactlyTheEqualTags) {
  // Neighbours that differ in the top or the bottom bit are what word tricks get wrong.
  constexpr Bucket::Tag kTags[] = {0, 1, 0x100, 0x7fff, 0x8000, 0x8001, 0xfffe, 0xffff};
  Random random(1);
  for (std::size_t round = 0; round < scaled(3000); ++round) {
    Bucket bucket{};
    for (unsigned place = 0; place < Bucket::kPlaces; ++place) {
      bucket.tags[place] = kTags[random.below(8)];
      const Heap::Ref ref = random.next() >> 24;
      bucket.set_ref(place, ref);
      ASSERT_EQ(bucket.ref(place), ref);
    }
    for (const Bucket::Tag tag : kTags) {
      unsigned expected = 0;
      for (unsigned place = 0; place < Bucket::kPlaces; ++place) {
        expected |= (bucket.tags[place] == tag ? 1U : 0U) << place;
      }
      ASSERT_EQ(bucket.match(tag), expected);
      ASSERT_EQ(bucket.match_in_words(tag), expected);
    }
  }
}

// A Table or a KeyIndex beside a list of what it should hold.
template <typename Index>
struct Indexed {
  static constexpr bool kIsTable = std::is_same_v<Index, Table>;

  explicit Indexed(std::vector<std::string> name_prefixes = {"k"}) : prefixes(std::move(name_prefixes)) {}

  Key key_of(std::string_view name) const { return kIsTable ? store.hasher().member(name) : store.hasher().key(name); }
  KeyHash hash_of(const Entry* entry) const { return key_of(entry->name()).hash; }

  Entry* find(std::string_view name) const {
    if constexpr (kIsTable) {
      return index.find(key_of(name));
    } else {
      return index.table_of(key_of(name).hash).find(key_of(name));
    }
  }

  std::uint64_t scan(std::uint64_t from, FunctionRef<void(Entry&)> visit) {
    if constexpr (kIsTable) {
      return index.scan(from, visit);
    } else {
      return index.scan(from, random.below(40), visit);
    }
  }

  void add() {
    const std::string name = numbered(prefixes[random.below(prefixes.size())], names_made++);
    entries.push_back(Entry::create(store.heap(), name, Entry::Kind::kString, "", kNoDeadline));
    index.insert(hash_of(entries.back()), entries.back());
  }

  void erase_at(std::size_t at) {
    index.erase(hash_of(entries[at]), entries[at]);
    Entry::destroy(store.heap(), entries[at]);
    entries[at] = entries.back();
    entries.pop_back();
  }

  // Spares the first `lasting` entries.
  void resize(std::size_t size, std::size_t lasting = 0) {
    while (entries.size() < size) {
      add();
    }
    while (entries.size() > size) {
      erase_at(lasting + random.below(entries.size() - lasting));
    }
  }

  // As a client does that deletes what it scans, which leaves the rest in one corner.
  void shrink_in_scan_order(std::size_t size) {
    std::vector<std::pair<std::uint64_t, Entry*>> sorted(entries.size());
    std::ranges::transform(entries, sorted.begin(),
                           [&](Entry* entry) { return std::pair(hash_of(entry).bits, entry); });
    std::ranges::sort(sorted);
    std::ranges::transform(sorted, entries.begin(), [](const auto& pair) { return pair.second; });
    while (entries.size() > size) {
      erase_at(entries.size() - 1);
    }
  }

  std::vector<std::string> prefixes;
  Store store{1};
  Random random{2};
  Index index{store};
  std::vector<Entry*> entries;
  std::uint64_t names_made = 0;
};

template <typename Index>
void expect_lookups_follow_changes(Indexed<Index>& subject) {
  for (const std::size_t size : {std::size_t{11}, std::size_t{0}, scaled(6000), std::size_t{700}, std::size_t{2000},
                                 std::size_t{90}, std::size_t{600}, std::size_t{0}}) {
    while (subject.entries.size() != size) {
      const std::size_t now = subject.entries.size();
      const std::size_t stride = 1 + now / 4;
      subject.resize(now < size ? std::min(size, now + stride) : std::max(size, now - std::min(now, stride)));
      subject.index.check_invariants();
    }
    ASSERT_EQ(subject.index.size(), size);
    for (Entry*& entry : subject.entries) {
      const std::string name(entry->name());
      ASSERT_EQ(subject.find(name), entry);
      ASSERT_EQ(subject.find(name + "?"), nullptr);
      Entry* const moved = Entry::duplicate(subject.store.heap(), *entry, Heap::Pool::kMovable);
      subject.index.replace(subject.hash_of(moved), entry, moved);
      Entry::destroy(subject.store.heap(), std::exchange(entry, moved));
    }
  }
}

// Runs `advance(from, visit)` to the end while the size swings between 100 and thousands, and returns how often each of
// the 100 lasting entries was visited.
template <typename Index, typename Advance>
std::vector<int> visits_while_resizing(Indexed<Index>& subject, std::size_t changes_per_step, const Advance& advance) {
  constexpr std::size_t kLasting = 100;
  std::unordered_map<const Entry*, int> visits;
  std::size_t goal = subject.entries.size();
  for (std::uint64_t cursor = 0; cursor < Index::kEnd;) {
    cursor = advance(cursor, [&](Entry& entry) { ++visits[&entry]; });
    const std::size_t size = subject.entries.size();
    if (size == goal) goal = kLasting + (size > kLasting ? 0 : subject.random.below(3000));
    subject.resize(std::clamp(goal, size - std::min(size, changes_per_step), size + changes_per_step), kLasting);
  }
  std::vector<int> counts(kLasting);
  for (std::size_t at = 0; at < kLasting; ++at) {
    counts[at] = visits[subject.entries[at]];
  }
  return counts;
}

template <typename Index>
void expect_cursors_survive_resizing(Indexed<Index>& subject) {
  static_assert(Index::kEnd < std::uint64_t{1} << 53, "clients keep cursors in doubles");
  for (std::size_t round = 0; round < scaled(2); ++round) {
    subject.resize(round % 2 == 0 ? 3000 : 100);
    const auto scan = [&](std::uint64_t from, FunctionRef<void(Entry&)> visit) {
      const std::uint64_t to = subject.scan(from, visit);
      EXPECT_TRUE(to > from && to <= Index::kEnd);
      return to;
    };
    EXPECT_EQ(visits_while_resizing(subject, 100, scan), std::vector<int>(100, 1));

    // As a snapshot walks: it breaks off at times, and marks what it has met.
    subject.resize(2000);
    const bool epoch = round % 2 == 0;
    const auto walk = [&](std::uint64_t from, FunctionRef<void(Entry&)> visit) {
      return subject.index.walk(from, [&](Entry& entry) {
        if (entry.epoch() == epoch) return true;
        entry.set_epoch(epoch);
        visit(entry);
        return !subject.random.one_in(300);
      });
    };
    for (Entry* entry : subject.entries) {
      entry->set_epoch(!epoch);
    }
    EXPECT_EQ(visits_while_resizing(subject, 700, walk), std::vector<int>(100, 1));
  }
}

// Pearson's statistic, which is within five standard deviations of its mean if every entry is equally likely.
template <typename Index>
void expect_fair_sampling(Indexed<Index>& subject) {
  constexpr double kDrawsEach = 20;
  const auto size = static_cast<double>(subject.entries.size());
  std::unordered_map<const Entry*, int> draws;
  for (std::size_t draw = 0; draw < subject.entries.size() * static_cast<std::size_t>(kDrawsEach); ++draw) {
    ++draws[subject.index.random_entry()];
  }
  double statistic = 0;
  for (const Entry* entry : subject.entries) {
    statistic += std::pow(draws[entry] - kDrawsEach, 2) / kDrawsEach;
  }
  EXPECT_EQ(draws.size(), subject.entries.size());
  EXPECT_NEAR(statistic, size, 5 * std::sqrt(2 * size)) << size << " entries";
}

template <typename Index>
void expect_hand_meets_each_entry_once(Indexed<Index>& subject) {
  subject.resize(3000);
  std::vector<Entry*> met;
  for (std::uint64_t hand = 0; hand < Index::kEnd;) {
    hand = subject.index.collect_bucket(hand, [&](Entry& entry) { met.push_back(&entry); });
  }
  std::ranges::sort(met);
  std::ranges::sort(subject.entries);
  EXPECT_TRUE(met == subject.entries);
}

TEST(Table, LookupsFollowChanges) {
  Indexed<Table> subject;
  expect_lookups_follow_changes(subject);
  EXPECT_EQ(subject.index.memory_bytes(), sizeof(Bucket));
}

TEST(Table, CursorsSurviveResizing) {
  Indexed<Table> subject;
  expect_cursors_survive_resizing(subject);
}

TEST(Table, SamplesFairly) {
  Indexed<Table> subject;
  // At 1,120 some segments have split and others have not.
  for (const std::size_t size : {1, 9, 200, 1120}) {
    subject.resize(size);
    expect_fair_sampling(subject);
  }
  subject.resize(scaled(10'000));
  subject.shrink_in_scan_order(400);
  subject.index.check_invariants();
  expect_fair_sampling(subject);
}

TEST(Table, AHandMeetsEachEntryOnce) {
  Indexed<Table> subject;
  expect_hand_meets_each_entry_once(subject);
}

TEST(Table, TakesUnderTenBytesAnEntryAndFreesThemInSlices) {
  Indexed<Table> subject;
  Heap& heap = subject.store.heap();
  const std::size_t used_before = heap.used_bytes() - subject.index.memory_bytes();
  for (std::size_t size = 500; size < scaled(20'000); size += size / 10) {
    subject.resize(size);
    ASSERT_LT(subject.index.memory_bytes(), size * 10) << size;
  }
  {
    Table moved = std::move(subject.index);
    const std::size_t slices = in_slices(100, [&](Budget& budget) {
      return moved.release_some(budget, [&](Entry* entry) { Entry::destroy(heap, entry); });
    });
    EXPECT_GE(slices, subject.entries.size() / 110);
  }
  EXPECT_EQ(heap.used_bytes(), used_before);
}

// Each runs over keys that are spread evenly, that share one slot, and that crowd a few slots among sparse ones.
class KeyIndexBySpread : public testing::TestWithParam<int> {
 protected:
  static std::vector<std::string> prefixes() {
    if (GetParam() == 0) return {"k"};
    if (GetParam() == 1) return {"{tag}"};
    return {"k", "{a}", "{a}", "{a}", "{b}"};
  }

  Indexed<KeyIndex> subject_{prefixes()};
};

INSTANTIATE_TEST_SUITE_P(Spreads, KeyIndexBySpread, testing::Range(0, 3));

TEST_P(KeyIndexBySpread, LookupsFollowChanges) {
  expect_lookups_follow_changes(subject_);
  EXPECT_EQ(subject_.index.table_count(), 1U);
}

TEST_P(KeyIndexBySpread, CursorsSurviveResizing) { expect_cursors_survive_resizing(subject_); }

TEST_P(KeyIndexBySpread, SamplesFairly) {
  for (const std::size_t size : {1, 100, 1500}) {
    subject_.resize(size);
    expect_fair_sampling(subject_);
  }
}

TEST_P(KeyIndexBySpread, AHandMeetsEachEntryOnce) { expect_hand_meets_each_entry_once(subject_); }

TEST_P(KeyIndexBySpread, AHundredKeysAreOneSmallTable) {
  subject_.resize(100);
  EXPECT_LT(subject_.index.memory_bytes(), 1200U);
  std::size_t visited = 0;
  EXPECT_EQ(subject_.index.scan(0, 100, [&](Entry&) { ++visited; }), KeyIndex::kEnd);
  EXPECT_EQ(visited, 100U);
}

TEST(KeyIndex, SamplesFairlyAcrossGroupsOfTables) {
  Indexed<KeyIndex> subject;
  subject.resize(20'000);
  ASSERT_GT(subject.index.table_count(), 64U);
  std::vector<double> surplus(16);
  for (const Entry* entry : subject.entries) {
    --surplus[subject.hash_of(entry).slot() / 1024];
    ++surplus[subject.hash_of(subject.index.random_entry()).slot() / 1024];
  }
  for (const double draws : surplus) {
    EXPECT_NEAR(draws, 0, 5 * std::sqrt(20'000 / 16));
  }
}

TEST(KeyIndex, IsSmallAgainOnceACrowdedSlotHasEmptied) {
  Indexed<KeyIndex> subject;
  subject.resize(100);
  subject.prefixes = {"{tag}"};
  subject.resize(1000);
  subject.resize(100, 100);
  subject.index.check_invariants();
  EXPECT_LT(subject.index.memory_bytes(), 3000U);
}

}  // namespace
}  // namespace flywheel::model
