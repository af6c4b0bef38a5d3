#include "tracking_table.h"

#include <algorithm>
#include <bit>

#include "flywheel/base/bytes.h"
#include "flywheel/store/member_table.h"

namespace flywheel {
namespace {

constexpr std::size_t kIdBytes = sizeof(std::uint64_t);
constexpr std::size_t kFewestWorthPruning = 8;

}  // namespace

struct TrackingTable::Keys final : Garbage {
  explicit Keys(Store& store) : members(store) {}

  bool release_some(Budget& budget) override { return members.release_some(budget); }
  void dispose() override { delete this; }

  MemberTable members;
};

TrackingTable::TrackingTable(Store& store, std::pmr::memory_resource& memory) : store_(store), scratch_ids_(&memory) {}

TrackingTable::~TrackingTable() { clear(); }

std::size_t TrackingTable::key_count() const { return keys_ ? keys_->members.size() : 0; }

void TrackingTable::add(std::string_view key, std::uint64_t reader_id, FunctionRef<bool(std::uint64_t)> still_tracks) {
  if (!keys_) keys_ = std::make_unique<Keys>(store_);
  const Key member = keys_->members.key_of(key);
  const Entry* const old = keys_->members.find(member);
  const std::string_view old_bytes = old != nullptr ? old->value() : "";
  std::pmr::vector<std::uint64_t>& ids = scratch_ids_;
  ids.resize(old_bytes.size() / kIdBytes);
  copy_bytes(reinterpret_cast<char*>(ids.data()), old_bytes);

  const auto place = std::ranges::lower_bound(ids, reader_id);
  if (place != ids.end() && *place == reader_id) return;
  reader_count_ -= ids.size();
  ids.insert(place, reader_id);
  if (ids.size() >= kFewestWorthPruning && std::has_single_bit(ids.size())) {
    std::erase_if(ids, [&](std::uint64_t id) { return !still_tracks(id); });
  }
  reader_count_ += ids.size();
  keys_->members.put(member, old, {reinterpret_cast<const char*>(ids.data()), ids.size() * kIdBytes});
}

std::size_t TrackingTable::take(std::string_view key, FunctionRef<void(std::uint64_t)> visit) {
  if (key_count() == 0) return 0;
  const Key member = keys_->members.key_of(key);
  const Entry* const entry = keys_->members.find(member);
  if (entry == nullptr) return 0;
  const std::size_t count = entry->value().size() / kIdBytes;
  for (std::size_t index = 0; index < count; ++index) {
    visit(load<std::uint64_t>(entry->value().data() + index * kIdBytes));
  }
  keys_->members.erase(member, *entry);
  reader_count_ -= count;
  return count;
}

std::string_view TrackingTable::random_key() const { return keys_->members.table().random_entry()->name(); }

void TrackingTable::clear() {
  if (keys_) store_.discard(keys_.release());
  reader_count_ = 0;
}

bool TrackingTable::compact_some(std::uint64_t& cursor, Budget& budget) {
  return !keys_ || keys_->members.compact_some(cursor, budget, [](const Entry& /*from*/, const Entry& /*to*/) {});
}

}  // namespace flywheel
