#include "flywheel/store/member_table.h"

#include "flywheel/base/check.h"

namespace flywheel {
namespace {

constexpr std::uint64_t kByteCountMask = ~std::uint64_t{0} >> 1;

std::size_t charged_size_of(const Entry& entry) { return Heap::charged_size(entry.size()); }

}  // namespace

Entry* MemberTable::claim(const Entry& entry) {
  auto* const owned = const_cast<Entry*>(&entry);
  if (entry.epoch() != (epoch_ != 0)) [[unlikely]] {
    frozen_->old_versions.push_back(Entry::duplicate(heap(), entry, Heap::Pool::kPinned));
    owned->set_epoch(epoch_ != 0);
  }
  return owned;
}

Entry* MemberTable::put(const Key& member, const Entry* old, std::string_view value, std::int64_t deadline_ms) {
  Entry* entry = nullptr;
  std::uint64_t bytes = entry_bytes_;
  if (old == nullptr) {
    entry = Entry::create(heap(), member.name, Entry::Kind::kString, value, deadline_ms);
    entry->set_epoch(epoch_ != 0);
    table_.insert(member.hash, entry);
  } else {
    bytes -= charged_size_of(*old);
    entry = Entry::rewrite(heap(), claim(*old), Entry::Kind::kString, value, deadline_ms);
    if (entry != old) table_.replace(member.hash, old, entry);
  }
  entry_bytes_ = (bytes + charged_size_of(*entry)) & kByteCountMask;
  return entry;
}

void MemberTable::erase(const Key& member, const Entry& entry) {
  Entry* const erased = claim(entry);
  entry_bytes_ = (entry_bytes_ - charged_size_of(entry)) & kByteCountMask;
  table_.erase(member.hash, erased);
  Entry::destroy(heap(), erased);
}

void MemberTable::freeze() {
  FW_CHECK(frozen_ == nullptr);
  frozen_ = std::make_unique<Frozen>(Frozen{.old_versions = std::pmr::deque<Entry*>(&table_.store().structures())});
  epoch_ = epoch_ == 0 ? 1 : 0;
}

bool MemberTable::save_some(Budget& budget, FunctionRef<void(const Entry&)> save) {
  for (auto& old_versions = frozen_->old_versions; !old_versions.empty(); old_versions.pop_back()) {
    if (budget.exhausted()) return false;
    budget.spend_bytes(old_versions.back()->size());
    save(*old_versions.back());
    Entry::destroy(heap(), old_versions.back());
  }
  while (frozen_->position < Table::kEnd) {
    if (budget.exhausted()) return false;
    std::size_t passed = 0;
    frozen_->position = table_.walk(frozen_->position, [&](Entry& entry) {
      ++passed;
      if (entry.epoch() == (epoch_ != 0)) return true;
      if (budget.exhausted()) return false;
      budget.spend_bytes(entry.size());
      save(entry);
      entry.set_epoch(epoch_ != 0);
      return true;
    });
    budget.spend(1 + passed / 4);
  }
  frozen_.reset();
  return true;
}

bool MemberTable::compact_some(std::uint64_t& cursor, Budget& budget,
                               FunctionRef<void(const Entry&, const Entry&)> moved) {
  while (cursor < Table::kEnd) {
    if (budget.exhausted()) return false;
    cursor = table_.compact(cursor, budget, [&](Entry* entry) {
      if (!heap().should_move(entry)) return entry;
      budget.spend_bytes(entry->size());
      Entry* const copy = Entry::duplicate(heap(), *entry, Heap::Pool::kMovable);
      moved(*entry, *copy);
      heap().count_move();
      Entry::destroy(heap(), entry);
      return copy;
    });
  }
  return true;
}

bool MemberTable::release_some(Budget& budget) {
  FW_CHECK(frozen_ == nullptr);  // A snapshot holds the collection until it is saved.
  return table_.release_some(budget, [&](Entry* entry) { Entry::destroy(heap(), entry); });
}

}  // namespace flywheel
