#include "flywheel/store/key_index.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "flywheel/base/check.h"

namespace flywheel {
namespace {

constexpr std::size_t kMostSharedKeys = 128;
constexpr std::size_t kMergedKeys = 48;
constexpr std::size_t kGroupTables = 64;

// The keys of a shared table, or of two about to merge, with their hashes.
class HashedKeys {
 public:
  struct Item {
    KeyHash hash;
    Entry* entry;
  };

  void add(const Table& table) {
    FW_CHECK(size_ + table.size() <= items_.size());
    table.for_each([&](Entry& entry) { items_[size_++] = {table.store().hasher().key(entry.name()).hash, &entry}; });
  }

  std::span<Item> items() { return {items_.data(), size_}; }

 private:
  std::array<Item, kMostSharedKeys + 1> items_;
  std::size_t size_ = 0;
};

Table table_from(Store& store, std::span<const HashedKeys::Item> items) {
  Table table(store, items.size());
  for (const HashedKeys::Item& item : items) {
    table.insert(item.hash, item.entry);
  }
  return table;
}

}  // namespace

KeyIndex::KeyIndex(Store& store)
    : store_(store),
      numbers_(1, &store.structures()),
      tables_(&store.structures()),
      runs_(&store.structures()),
      group_sizes_(&store.structures()) {
  set_table(0, Table(store), {.first = 0, .count = kSlotCount});
}

void KeyIndex::insert(KeyHash hash, Entry* entry) {
  std::size_t number = number_of(hash.slot());
  tables_[number].insert(hash, entry);
  ++group_sizes_[number / kGroupTables];
  ++size_;
  while (tables_[number].size() > kMostSharedKeys && runs_[number].count > 1) {
    split(number);
    number = number_of(hash.slot());
  }
}

void KeyIndex::erase(KeyHash hash, const Entry* address) {
  const std::size_t number = number_of(hash.slot());
  tables_[number].erase(hash, address);
  --group_sizes_[number / kGroupTables];
  --size_;
  if (tables_[number].size() > kMergedKeys / 2) return;
  while (merge_with_buddy(number_of(hash.slot()))) {
  }
}

// `number` is that of a table to replace, or one past the last.
void KeyIndex::set_table(std::size_t number, Table table, SlotRun run) {
  if (number / kGroupTables == group_sizes_.size()) group_sizes_.push_back(0);
  group_sizes_[number / kGroupTables] += table.size();
  if (number == tables_.size()) {
    tables_.push_back(std::move(table));
    runs_.push_back(run);
  } else {
    group_sizes_[number / kGroupTables] -= tables_[number].size();
    tables_[number] = std::move(table);
    runs_[number] = run;
  }
  std::fill_n(&numbers_[run.first >> slot_shift_], run.count >> slot_shift_, static_cast<std::uint16_t>(number));
}

void KeyIndex::split(std::size_t number) {
  const auto half = static_cast<std::uint16_t>(runs_[number].count / 2);
  const SlotRun low = {.first = runs_[number].first, .count = half};
  const SlotRun high = {.first = static_cast<std::uint16_t>(low.first + half), .count = half};
  if (half >> slot_shift_ == 0) {
    --slot_shift_;
    numbers_.resize(numbers_.size() * 2);
    for (std::size_t index = numbers_.size() - 1; index > 0; --index) {
      numbers_[index] = numbers_[index / 2];
    }
  }
  HashedKeys keys;
  keys.add(tables_[number]);
  const auto is_low = [&](const HashedKeys::Item& item) { return item.hash.slot() < high.first; };
  const std::size_t high_count = std::ranges::partition(keys.items(), is_low).size();
  set_table(number, table_from(store_, keys.items().first(keys.items().size() - high_count)), low);
  set_table(tables_.size(), table_from(store_, keys.items().last(high_count)), high);
}

bool KeyIndex::merge_with_buddy(std::size_t number) {
  const SlotRun run = runs_[number];
  if (run.count == kSlotCount) return false;
  const std::size_t buddy = number_of(run.first ^ run.count);
  if (runs_[buddy].count != run.count || tables_[number].size() + tables_[buddy].size() > kMergedKeys) return false;

  HashedKeys keys;
  keys.add(tables_[number]);
  keys.add(tables_[buddy]);
  const SlotRun merged = {.first = static_cast<std::uint16_t>(run.first & ~run.count),
                          .count = static_cast<std::uint16_t>(run.count * 2)};
  set_table(std::min(number, buddy), table_from(store_, keys.items()), merged);

  // The last table fills the gap.
  const std::size_t gap = std::max(number, buddy);
  const std::size_t last = tables_.size() - 1;
  group_sizes_[last / kGroupTables] -= tables_[last].size();
  if (gap != last) set_table(gap, std::move(tables_[last]), runs_[last]);
  tables_.pop_back();
  runs_.pop_back();

  if (tables_.size() * 4 <= tables_.capacity()) {
    tables_.shrink_to_fit();
    runs_.shrink_to_fit();
  }
  const auto is_shortest = [this](SlotRun other) { return other.count >> slot_shift_ == 1; };
  if (is_shortest(run) && std::ranges::none_of(runs_, is_shortest)) {
    ++slot_shift_;
    for (std::size_t index = 0; index < numbers_.size() / 2; ++index) {
      numbers_[index] = numbers_[index * 2];
    }
    numbers_.resize(numbers_.size() / 2);
    numbers_.shrink_to_fit();
  }
  return true;
}

// A shared table is one segment, which any walk passes in one go or by its physical buckets. So there a cursor's order
// only says how far that has come, and the run's first slot stands for all.
std::uint64_t KeyIndex::position_after(std::size_t number, std::uint64_t next_order) const {
  const SlotRun run = runs_[number];
  if (next_order == Table::kEnd) return (std::uint64_t{run.first} + run.count) << 32;
  return std::uint64_t{run.first} << 32 | next_order;
}

std::uint64_t KeyIndex::scan(std::uint64_t from, std::size_t wanted, FunctionRef<void(Entry&)> visit) const {
  const std::size_t number = number_of(from >> 32);
  if (runs_[number].count > 1) return scan_shared(number, from, wanted, visit);
  return position_after(number, tables_[number].scan(from % Table::kEnd, visit));
}

std::uint64_t KeyIndex::scan_shared(std::size_t number, std::uint64_t from, std::size_t wanted,
                                    FunctionRef<void(Entry&)> visit) const {
  HashedKeys keys;
  keys.add(tables_[number]);
  const auto position = [](const HashedKeys::Item& item) { return item.hash.position(); };
  const auto ahead = std::ranges::partition(keys.items(), [&](const auto& item) { return position(item) < from; });
  std::uint64_t to = position_after(number, Table::kEnd);
  if (wanted < ahead.size()) {
    const auto last = ahead.begin() + static_cast<std::ptrdiff_t>(std::max<std::size_t>(wanted, 1)) - 1;
    std::ranges::nth_element(ahead, last, {}, position);
    to = position(*last) + 1;
  }
  for (const HashedKeys::Item& item : ahead) {
    if (position(item) < to) visit(*item.entry);
  }
  return to;
}

std::uint64_t KeyIndex::walk(std::uint64_t from, FunctionRef<bool(Entry&)> visit) const {
  const std::size_t number = number_of(from >> 32);
  const std::uint64_t order = from % Table::kEnd;
  const std::uint64_t next_order = tables_[number].walk(order, visit);
  return next_order == order ? from : position_after(number, next_order);
}

void KeyIndex::for_each(FunctionRef<void(Entry&)> visit) const {
  for (const Table& table : tables_) {
    table.for_each(visit);
  }
}

std::uint64_t KeyIndex::collect_bucket(std::uint64_t from, FunctionRef<void(Entry&)> collect) const {
  const std::size_t number = number_of(from >> 32);
  return position_after(number, tables_[number].collect_bucket(from % Table::kEnd, collect));
}

Entry* KeyIndex::random_entry() const {
  FW_CHECK(size_ > 0);
  std::size_t rank = store_.random().below(size_);
  std::size_t group = 0;
  for (; rank >= group_sizes_[group]; ++group) {
    rank -= group_sizes_[group];
  }
  std::size_t number = group * kGroupTables;
  for (; rank >= tables_[number].size(); ++number) {
    rank -= tables_[number].size();
  }
  return tables_[number].random_entry();
}

std::uint64_t KeyIndex::compact(std::uint64_t from, Budget& budget, FunctionRef<Entry*(Entry*)> relocate) {
  const std::size_t number = number_of(from >> 32);
  return position_after(number, tables_[number].compact(from % Table::kEnd, budget, relocate));
}

bool KeyIndex::release_some(Budget& budget, FunctionRef<void(Entry*)> release) {
  for (; !tables_.empty(); tables_.pop_back()) {
    if (!tables_.back().release_some(budget, release)) return false;
  }
  return true;
}

std::size_t KeyIndex::memory_bytes() const {
  std::size_t bytes = numbers_.capacity() * sizeof(std::uint16_t) + tables_.capacity() * sizeof(Table) +
                      runs_.capacity() * sizeof(SlotRun) + group_sizes_.capacity() * sizeof(std::size_t);
  for (const Table& table : tables_) {
    bytes += table.memory_bytes();
  }
  return bytes;
}

void KeyIndex::check_invariants() const {
  std::vector<std::size_t> group_sizes(group_sizes_.size());
  std::size_t slots = 0;
  for (std::size_t number = 0; number < tables_.size(); ++number) {
    const SlotRun run = runs_[number];
    FW_CHECK(run.first % run.count == 0 && number_of(run.first) == number);
    FW_CHECK(number_of(run.first + run.count - 1U) == number);
    FW_CHECK(run.count == 1 || tables_[number].size() <= kMostSharedKeys);
    tables_[number].check_invariants();
    tables_[number].for_each([&](Entry& entry) { FW_CHECK(number_of(slot_of(entry.name())) == number); });
    group_sizes[number / kGroupTables] += tables_[number].size();
    slots += run.count;
  }
  FW_CHECK(slots == kSlotCount && std::ranges::equal(group_sizes, group_sizes_));
  FW_CHECK(std::reduce(group_sizes.begin(), group_sizes.end()) == size_);
}

}  // namespace flywheel
