#include "flywheel/store/entry.h"

#include <gtest/gtest.h>

#include <limits>
#include <vector>

#include "flywheel/store/packed_item.h"
#include "model_support.h"

namespace flywheel::model {
namespace {

constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kGreatest = std::numeric_limits<std::int64_t>::max();

TEST(Entry, ATypicalStringTakes52BytesOr60WithADeadline) {
  Heap heap;
  const std::string name(16, 'k');
  const std::string value(32, 'v');
  Entry* const entry = Entry::create(heap, name, Entry::Kind::kString, value, kNoDeadline);
  EXPECT_EQ(heap.used_bytes(), 52U);
  const Entry* const timed = Entry::rewrite(heap, entry, Entry::Kind::kString, value, kStartMs);
  EXPECT_EQ(heap.used_bytes(), 60U);
  EXPECT_FALSE(timed->expired_at(kStartMs));
  EXPECT_TRUE(timed->expired_at(kStartMs + 1));
}

// Near each size at which the layout or the kind of allocation changes.
std::size_t edge_size(Random& random) {
  constexpr std::size_t kEdges[] = {8, 8, 127, 127, 255, 255, 255, 1000};
  const std::size_t edge = random.one_in(40) ? 32 * kKiB + 4 * kKiB * random.below(3) : kEdges[random.below(8)];
  return edge - 8 + random.below(17);
}

std::int64_t edge_deadline(Random& random) {
  constexpr std::int64_t kFar = (std::int64_t{1} << 48) - 1;
  constexpr std::int64_t kDeadlines[] = {kNoDeadline, kNoDeadline, 1, kStartMs, kFar - 1, kFar, kFar + 1, kGreatest};
  return kDeadlines[random.below(8)];
}

TEST(Entry, KeepsEveryFieldThroughReshaping) {
  Heap heap;
  Random random(1);
  for (std::size_t round = 0; round < scaled(500); ++round) {
    const std::string name = random_bytes(random, edge_size(random));
    std::string value = random_bytes(random, edge_size(random));
    std::int64_t deadline_ms = edge_deadline(random);
    auto kind = Entry::Kind::kString;
    WheelNote note = 0;
    const bool epoch = random.one_in(2);
    const auto access = static_cast<unsigned>(random.below(1U << Entry::kAccessBits));
    Entry* entry = Entry::create(heap, name, kind, value, deadline_ms);
    entry->set_epoch(epoch);
    entry->set_access(access);

    for (int step = 0; step < 30; ++step) {
      const std::size_t offset = random.below(value.size() + 1);
      if (random.one_in(2)) {
        const std::size_t removed = std::min<std::size_t>(any_magnitude(random, 5), value.size() - offset);
        const std::string inserted = random_bytes(random, any_magnitude(random, 5));
        entry = Entry::splice(heap, entry, offset, removed, inserted.size());
        copy_bytes(entry->mutable_value() + offset, inserted);
        value.replace(offset, removed, inserted);
      } else if (random.one_in(8)) {
        Entry::destroy(heap, std::exchange(entry, Entry::duplicate(heap, *entry, Heap::Pool::kMovable)));
      } else {
        const bool from_itself = random.one_in(2);
        const std::size_t dropped = std::min<std::size_t>(offset, random.below(10));
        value = from_itself ? value.substr(dropped) : random_bytes(random, edge_size(random));
        deadline_ms = edge_deadline(random);
        kind = static_cast<Entry::Kind>(random.below(4));
        entry = Entry::rewrite(heap, entry, kind, from_itself ? entry->value().substr(dropped) : value, deadline_ms);
      }
      ASSERT_TRUE(entry->name() == name && entry->value() == value && entry->kind() == kind);
      ASSERT_TRUE(entry->deadline_ms() == deadline_ms && entry->epoch() == epoch && entry->access() == access);
      ASSERT_EQ(heap.used_bytes(), Heap::charged_size(entry->size()));
      if (deadline_ms == kNoDeadline) {
        note = 0;
        continue;
      }
      ASSERT_EQ(entry->note(), note);
      note = static_cast<WheelNote>(random.next());
      entry->set_note(note);
    }
    Entry::destroy(heap, entry);
  }
}

std::string packed(const PackedItem& item) {
  std::string bytes(item.size(), '\0');
  EXPECT_EQ(item.write(bytes.data()), bytes.data() + bytes.size());
  return bytes;
}

TEST(PackedItem, TakesTheSizesThatItsLayoutStates) {
  const std::pair<std::string, std::size_t> cases[] = {
      {"", 1},
      {"0", 1},
      {"99", 1},
      {"100", 2},
      {"-128", 2},
      {"128", 3},
      {"-0", 3},
      {"007", 4},
      {std::to_string(kLeast), 9},
      {"9223372036854775808", 20},
      {std::string(143, 'x'), 144},
      {std::string(144, 'x'), 147},
      {std::string(65'535, 'x'), 65'538},
      {std::string(65'536, 'x'), 65'541},
  };
  for (const auto& [text, size] : cases) {
    const std::string bytes = packed(PackedItem(text));
    EXPECT_EQ(bytes.size(), size) << text.substr(0, 30);
    EXPECT_EQ(packed_size_at(bytes.data()), size);
    EXPECT_TRUE(UnpackedItem(bytes.data()).view() == text);
  }
}

TEST(PackedItem, ItemsAreEqualExactlyWhenTheirTextsAre) {
  Random random(2);
  std::vector<std::string> texts = {std::to_string(kLeast), std::to_string(kGreatest)};
  for (unsigned bit = 0; bit < 63; ++bit) {
    const std::int64_t power = std::int64_t{1} << bit;
    for (const std::int64_t integer : {power - 1, power, -power, -power - 1}) {
      texts.push_back(std::to_string(integer));
      ASSERT_EQ(packed(PackedItem(integer)), packed(PackedItem(texts.back())));
    }
    texts.push_back(random_bytes(random, any_magnitude(random, 10)));
    texts.push_back(texts.back() + 'a');
    texts.push_back(texts.back().substr(0, texts.back().size() - 1) + 'b');
  }
  for (const std::string& text : texts) {
    const std::string bytes = packed(PackedItem(text));
    ASSERT_EQ(UnpackedItem(bytes.data()).view(), text);
    ASSERT_EQ(packed_size_at(bytes.data()), bytes.size());
    ASSERT_EQ(packed_integer_at(bytes.data()), parse_int64(text));
    for (const std::string& other : texts) {
      ASSERT_EQ(PackedItem(other).equals_item_at(bytes.data()), other == text) << other << " and " << text;
    }
  }
}

}  // namespace
}  // namespace flywheel::model
