#include "flywheel/store/stream/stream.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#include "harness/long_form.h"

namespace flywheel {
namespace {

using Lines = std::vector<std::string>;

std::string text_of(StreamId id) { return std::to_string(id.ms) + "-" + std::to_string(id.sequence); }

template <typename... Numbers>
std::string line(std::string_view head, Numbers... numbers) {
  return (std::string(head) + ... + (" " + std::to_string(numbers)));
}

// Writes down all that it hears but the cutting into chunks, which it only checks.
struct Transcript final : ValueSink {
  void begin_stream(const StreamSummary& stream) override {
    chunks_due = stream.chunk_count;
    const std::string ids = text_of(stream.first_id) + text_of(stream.last_id) + text_of(stream.max_deleted_id);
    lines.push_back(line("stream " + ids, stream.length, stream.group_count, stream.entries_added));
  }
  void stream_chunk(std::size_t entry_count) override {
    EXPECT_EQ(std::exchange(entries_due, entry_count), 0U);
    --chunks_due;
  }
  void stream_entry(StreamId id, std::span<const std::string_view> fields) override {
    --entries_due;
    std::string& text = lines.emplace_back(text_of(id));
    for (const std::string_view field : fields) {
      text.append("|").append(field);
    }
  }
  void stream_group(const GroupSummary& group) override {
    lines.push_back(line(std::string(group.name) + text_of(group.last_delivered_id), group.entries_read,
                         group.pending_count, group.consumer_count));
  }
  void stream_pending(const PendingSummary& entry) override {
    lines.push_back(line(text_of(entry.id).append(entry.consumer), entry.delivery_ms, entry.delivery_count));
  }
  void stream_consumer(const ConsumerSummary& consumer) override {
    lines.push_back(line(consumer.name, consumer.seen_ms, consumer.active_ms, consumer.pending_count));
  }
  void stream_owned_id(StreamId id) override { lines.push_back("owns " + text_of(id)); }

  Lines finish() {
    EXPECT_EQ(chunks_due, 0U);
    EXPECT_EQ(entries_due, 0U);
    return std::move(lines);
  }

  Lines lines;
  std::size_t chunks_due = 0;
  std::size_t entries_due = 0;
};

Lines transcript_of(const Stream& stream) {
  Transcript transcript;
  stream.write_to(transcript);
  return transcript.finish();
}

struct Model {
  struct Pending {
    std::string consumer;
    std::int64_t delivery_ms;
  };
  struct Group {
    StreamId last_delivered_id;
    std::map<StreamId, Pending> pending;
    std::map<std::string, std::int64_t> active_ms;
  };

  bool is_referenced(StreamId id) const {
    return std::any_of(groups.begin(), groups.end(), [&](const auto& named) {
      return named.second.last_delivered_id < id || named.second.pending.contains(id);
    });
  }

  std::size_t trim(const TrimRule& rule) {
    const std::size_t old_size = entries.size();
    auto entry = entries.begin();
    while (entry != entries.end() && (entries.size() > rule.max_length || entry->first < rule.min_id)) {
      if (rule.policy == ReferencePolicy::kAcknowledged && is_referenced(entry->first)) {
        ++entry;
        continue;
      }
      for (auto& [name, group] : groups) {
        if (rule.policy == ReferencePolicy::kDelete) group.pending.erase(entry->first);
      }
      entry = entries.erase(entry);
    }
    return old_size - entries.size();
  }

  Lines transcript() const {
    Transcript sink;
    sink.begin_stream({.length = entries.size(),
                       .group_count = groups.size(),
                       .first_id = entries.empty() ? StreamId{} : entries.begin()->first,
                       .last_id = last_id,
                       .max_deleted_id = max_deleted_id,
                       .entries_added = entries_added});
    for (const auto& [id, fields] : entries) {
      sink.stream_entry(id, std::vector<std::string_view>(fields.begin(), fields.end()));
    }
    for (const auto& [name, group] : groups) {
      sink.stream_group({name, group.last_delivered_id, -1, group.pending.size(), group.active_ms.size()});
      std::map<std::string, std::vector<StreamId>> owned;
      for (const auto& [id, pending] : group.pending) {
        sink.stream_pending({id, pending.consumer, pending.delivery_ms, 1});
        owned[pending.consumer].push_back(id);
      }
      for (const auto& [consumer, active_ms] : group.active_ms) {
        sink.stream_consumer({consumer, 0, active_ms, owned[consumer].size()});
        for (const StreamId id : owned[consumer]) {
          sink.stream_owned_id(id);
        }
      }
    }
    return sink.lines;
  }

  std::map<StreamId, std::vector<std::string>> entries;
  std::map<std::string, Group> groups;
  StreamId last_id;
  StreamId max_deleted_id;
  std::uint64_t entries_added = 0;
};

// Applies the same random changes to a stream and to its model.
class Pair {
 public:
  struct Shape {
    ChunkLimits limits;
    std::size_t groups;
    std::size_t consumers;
  };

  Pair(Store& store, Shape shape) : random_(store.random()), shape_(shape), owner_(make_collection<Stream>(store)) {}

  Stream& stream() const { return owner_.as<Stream>(); }
  const Model& model() const { return model_; }

  void append() {
    StreamId id = *model_.last_id.next();
    if (random_.one_in(2)) id = {id.ms + 1 + random_.below(random_.one_in(50) ? 1000 : 3), random_.below(3)};
    if (random_.one_in(100)) id = {id.ms + 1, StreamId::kLargestPart - random_.below(2)};
    std::vector<std::string> fields = {"f", any_text()};
    while (random_.one_in(4)) {
      fields.insert(fields.begin(), {any_text(), any_text()});
    }
    stream().append(id, std::vector<std::string_view>(fields.begin(), fields.end()), shape_.limits);
    model_.entries[id] = fields;
    model_.last_id = id;
    ++model_.entries_added;
  }

  void deliver(std::size_t count) {
    const std::string name = any_name(shape_.groups);
    if (model_.groups.try_emplace(name).second) stream().add_group(name, {});
    ConsumerGroup& group = stream().edit_group(name);
    Model::Group& expected = model_.groups[name];
    auto next = model_.entries.upper_bound(expected.last_delivered_id);
    for (; count > 0 && next != model_.entries.end(); --count, ++next) {
      expected.last_delivered_id = next->first;
      group.set_position({.last_delivered_id = next->first});
      assign(name, next->first);
    }
  }

  void step() {
    const std::uint64_t roll = random_.below(1000);
    if (roll < 400) return append();
    if (roll < 500) return erase();
    if (roll < 560) return read();
    if (roll < 570) return trim();
    if (roll < 700) return deliver(random_.below(20));
    change_group(roll);
  }

 private:
  std::string any_name(std::size_t choices) { return "n" + std::to_string(random_.below(choices)); }

  std::string any_text() {
    if (random_.one_in(2)) return std::to_string(static_cast<std::int64_t>(random_.next()) >> random_.below(64));
    return std::string(random_.below(random_.one_in(200) ? 5000 : 12), static_cast<char>('a' + random_.below(2)));
  }

  StreamId any_id() {
    const std::uint64_t first_ms = model_.entries.empty() ? 0 : model_.entries.begin()->first.ms;
    const StreamId id = {first_ms + random_.below(model_.last_id.ms + 2 - first_ms), random_.below(3)};
    const auto entry = model_.entries.lower_bound(id);
    return entry == model_.entries.end() || random_.one_in(5) ? id : entry->first;
  }

  void assign(const std::string& group_name, StreamId id) {
    const std::string name = any_name(shape_.consumers);
    ConsumerGroup& group = stream().edit_group(group_name);
    Consumer& consumer = group.edit_consumer(name);
    consumer.active_ms = ++time_ms_;
    group.assign(id, consumer, time_ms_, 1);
    model_.groups[group_name].active_ms[name] = time_ms_;
    model_.groups[group_name].pending[id] = {name, time_ms_};
  }

  void erase() {
    const StreamId id = any_id();
    const bool was_present = model_.entries.erase(id) == 1;
    if (was_present) model_.max_deleted_id = std::max(model_.max_deleted_id, id);
    EXPECT_EQ(stream().find(id).has_value(), was_present);
    EXPECT_EQ(stream().is_referenced(id), model_.is_referenced(id));
    EXPECT_EQ(stream().erase(id), was_present);
  }

  void read() {
    const StreamId first = any_id();
    const StreamId last = {first.ms + random_.below(60), random_.below(3)};
    std::vector<StreamId> expected;
    for (auto entry = model_.entries.lower_bound(first); entry != model_.entries.end() && entry->first <= last;) {
      expected.push_back(entry++->first);
    }
    std::vector<StreamId> ids;
    const auto collect = [&](const StreamEntry& entry) {
      ids.push_back(entry.id());
      return true;
    };
    stream().visit(first, last, collect);
    EXPECT_TRUE(ids == expected);
    ids.clear();
    stream().visit_backwards(first, last, collect);
    EXPECT_TRUE(std::equal(ids.rbegin(), ids.rend(), expected.begin(), expected.end()));
  }

  void trim() {
    TrimRule rule = {.approximate = random_.one_in(3), .policy = static_cast<ReferencePolicy>(random_.below(3))};
    const std::size_t length = model_.entries.size();
    const std::size_t surplus = random_.below(1 + (random_.one_in(20) ? length : length / 20));
    if (surplus == length || random_.one_in(2)) {
      rule.max_length = length - surplus;
    } else {
      rule.min_id = std::next(model_.entries.begin(), static_cast<std::ptrdiff_t>(surplus))->first;
    }
    if (rule.approximate) rule.limit = random_.below(200);
    const std::size_t removed = stream().trim(rule);
    EXPECT_LE(removed, std::min(surplus, rule.limit));
    // What an approximate trim removes is what some exact one would.
    if (rule.approximate) rule = {.max_length = length - removed, .policy = rule.policy};
    EXPECT_EQ(removed, model_.trim(rule));
  }

  void change_group(std::uint64_t roll) {
    const std::string name = any_name(shape_.groups);
    ASSERT_EQ(stream().groups().find(name) != nullptr, model_.groups.contains(name));
    if (!model_.groups.contains(name)) return;
    Model::Group& expected = model_.groups[name];
    if (roll < 760) {
      assign(name, any_id());
    } else if (roll < 994) {
      auto next = expected.pending.lower_bound(random_.one_in(2) ? any_id() : StreamId{});
      for (std::size_t left = random_.below(8); left > 0 && next != expected.pending.end(); --left) {
        EXPECT_TRUE(stream().edit_group(name).acknowledge(next->first));
        EXPECT_FALSE(stream().edit_group(name).acknowledge(next->first));
        next = expected.pending.erase(next);
      }
    } else if (roll < 999) {
      const std::string consumer = any_name(shape_.consumers);
      if (expected.active_ms.erase(consumer) == 1) stream().edit_group(name).erase_consumer(consumer);
      std::erase_if(expected.pending, [&](const auto& entry) { return entry.second.consumer == consumer; });
    } else {
      stream().erase_group(name);
      model_.groups.erase(name);
    }
  }

  Random& random_;
  Shape shape_;
  CollectionRef owner_;
  Model model_;
  std::int64_t time_ms_ = 0;
};

void reclaim_all(Store& store) {
  Budget budget = Budget::unlimited();
  store.reclaim(budget);
}

// Not counting the store's own queue of garbage, which keeps some room once it has grown.
std::size_t movable_bytes(Store& store) { return store.heap().used_bytes() - store.structures().bytes(); }

CollectionRef stream_of_pending(Store& store, std::uint64_t count, const ChunkLimits& limits) {
  CollectionRef owner = make_collection<Stream>(store);
  auto& stream = owner.as<Stream>();
  ConsumerGroup& group = stream.add_group("g", {});
  Consumer& consumer = group.edit_consumer("c");
  const std::string_view fields[] = {"field", "value"};
  for (std::uint64_t ms = 1; ms <= count; ++ms) {
    stream.append({ms, 0}, fields, limits);
    group.assign({ms, 0}, consumer, 0, 1);
  }
  return owner;
}

constexpr Pair::Shape kShapes[] = {
    {{100, 4096}, 2, 3}, {{1, 0}, 1, 100}, {{3, 200}, 80, 2}, {{0, 0}, 3, 1}, {{0, 300}, 1, 2},
};

TEST(Stream, AgreesWithItsModelAndLeaksNothing) {
  for (std::uint64_t seed = 0; seed < std::size(kShapes) * (long_form() ? 4 : 1); ++seed) {
    SCOPED_TRACE(seed);
    Store store(seed);
    const std::size_t pinned_bytes = store.structures().bytes();
    {
      Pair pair(store, kShapes[seed % std::size(kShapes)]);
      for (int step = 1; step <= (long_form() ? 20000 : 2000); ++step) {
        pair.step();
        if (step % 500 != 0) continue;
        pair.stream().check_invariants();
        ASSERT_EQ(transcript_of(pair.stream()), pair.model().transcript());
      }
    }
    reclaim_all(store);
    EXPECT_EQ(movable_bytes(store), 0U);
    EXPECT_EQ(store.structures().bytes(), pinned_bytes);
  }
}

TEST(Stream, SnapshotAndCloneKeepTheirInstantThroughChangesAndCompaction) {
  for (std::uint64_t seed = 0; seed < (long_form() ? 5 : 2); ++seed) {
    SCOPED_TRACE(seed);
    Store store(seed);
    {
      const Pair::Shape shape = kShapes[(seed + 1) % std::size(kShapes)];
      Pair pair(store, shape);
      for (int i = 0; i < (long_form() ? 40000 : 2000); ++i) {
        pair.append();
        if (i % 10 == 9) pair.deliver(10);
      }
      const Lines expected = pair.model().transcript();
      const CollectionRef clone = seed % 2 == 0 ? CollectionRef() : pair.stream().clone();
      pair.stream().freeze();
      Transcript saved;
      std::uint64_t cursor = 0;
      for (bool done = false; !done;) {
        pair.step();
        const std::size_t lines_before = saved.lines.size();
        Budget budget(1 + static_cast<std::int64_t>(store.random().below(10)));
        done = pair.stream().save_some(saved, budget);
        if (shape.limits.max_entries != 0) {
          ASSERT_LE(saved.lines.size() - lines_before, 10 + shape.limits.max_entries);
        }

        budget = Budget(5);
        store.reclaim(budget);
        budget = Budget(20);
        if (!pair.stream().compact_some(cursor, budget)) continue;
        cursor = 0;
        budget = Budget::unlimited();
        store.heap().stop_draining(budget);
        store.heap().choose_slabs_to_drain(budget);
      }
      EXPECT_EQ(saved.finish(), expected);
      if (clone) {
        EXPECT_EQ(transcript_of(clone.as<Stream>()), expected);
      }
      pair.stream().check_invariants();
      EXPECT_EQ(transcript_of(pair.stream()), pair.model().transcript());
    }
    reclaim_all(store);
    EXPECT_EQ(movable_bytes(store), 0U);
  }
}

TEST(Stream, FreezingHoldsOnlyWhatChangesBeforeItIsSaved) {
  Store store(1);
  const CollectionRef owner = stream_of_pending(store, 10000, {});
  auto& stream = owner.as<Stream>();
  const std::size_t bytes = movable_bytes(store);
  EXPECT_NEAR(static_cast<double>(stream.memory_bytes()), static_cast<double>(bytes), static_cast<double>(bytes) / 10);
  stream.freeze();
  stream.erase({5000, 0});
  stream.edit_group("g").acknowledge({5000, 0});
  EXPECT_LT(movable_bytes(store), bytes + 16 * kKiB);

  ValueSink sink;
  Budget budget(9950);
  ASSERT_FALSE(stream.save_some(sink, budget));
  stream.trim({.max_length = 0});
  reclaim_all(store);
  EXPECT_LT(movable_bytes(store), bytes - 60 * kKiB);
  budget = Budget::unlimited();
  EXPECT_TRUE(stream.save_some(sink, budget));
}

TEST(Stream, FreesLongTrimsGroupsAndItselfInSlices) {
  struct Case {
    std::string_view why;
    void (*drop)(CollectionRef& owner);
  };
  constexpr Case kCases[] = {
      {"by length", [](CollectionRef& owner) { EXPECT_EQ(owner.as<Stream>().trim({.max_length = 1}), 9999U); }},
      {"by id", [](CollectionRef& owner) { EXPECT_EQ(owner.as<Stream>().trim({.min_id = StreamId::max()}), 10000U); }},
      {"a group", [](CollectionRef& owner) { owner.as<Stream>().erase_group("g"); }},
      {"the stream", [](CollectionRef& owner) { owner = CollectionRef(); }},
  };
  for (const Case& c : kCases) {
    SCOPED_TRACE(c.why);
    Store store(1);
    CollectionRef owner = stream_of_pending(store, 10000, {.max_entries = 2});
    c.drop(owner);
    int slices = 1;
    for (Budget budget(10); !store.reclaim(budget); budget = Budget(10)) {
      ++slices;
    }
    EXPECT_GT(slices, 50);
  }
}

TEST(Stream, CompactionEmptiesSparseSlabs) {
  Store store(1);
  std::vector<CollectionRef> streams(8);
  const std::string_view fields[] = {"field", "value"};
  for (std::uint64_t ms = 1; ms <= 2000; ++ms) {
    for (CollectionRef& owner : streams) {
      if (!owner) owner = stream_of_pending(store, 0, {});
      owner.as<Stream>().append({ms, 0}, fields, {.max_entries = 4});
      ConsumerGroup& group = owner.as<Stream>().edit_group("g");
      group.assign({ms, 0}, group.edit_consumer("c"), 0, 1);
    }
  }
  streams.resize(1);
  reclaim_all(store);
  const Lines expected = transcript_of(streams[0].as<Stream>());

  Budget budget = Budget::unlimited();
  store.heap().choose_slabs_to_drain(budget);
  ASSERT_GT(store.heap().draining_slabs(), 20U);
  std::uint64_t cursor = 0;
  for (budget = Budget(1); !streams[0]->compact_some(cursor, budget);) {
    budget = Budget(1);
  }
  EXPECT_EQ(store.heap().draining_slabs(), 0U);
  EXPECT_EQ(transcript_of(streams[0].as<Stream>()), expected);
}

}  // namespace
}  // namespace flywheel
