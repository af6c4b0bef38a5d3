#include <algorithm>
#include <unordered_set>
#include <utility>
#include <vector>

#include "big_hash.h"
#include "flywheel/store/hash/hash.h"
#include "packed_hash.h"

namespace flywheel {
namespace {

using Begin = FunctionRef<void(std::size_t)>;

// Picks from a list of all the living fields. Asked for all of them, it keeps their order.
template <typename Position, typename Visit>
void sample_list(std::vector<Position> list, std::size_t count, Hash::Repeats repeats, Random& random, Begin begin,
                 const Visit& visit) {
  if (repeats == Hash::Repeats::kNo || list.empty()) count = std::min(count, list.size());
  begin(count);
  for (std::size_t picked = 0; picked < count; ++picked) {
    std::size_t index = picked;
    if (repeats == Hash::Repeats::kYes) {
      index = random.below(list.size());
    } else if (count < list.size()) {
      std::swap(list[index], list[index + random.below(list.size() - index)]);
    }
    if (!visit(list[index])) return;
  }
}

// Draws distinct or repeated living fields at random, and gives up once the misses have cost as much as a walk would.
std::optional<std::vector<const Entry*>> draw(const Table& table, std::size_t count, Hash::Repeats repeats,
                                              std::int64_t now_ms) {
  std::vector<const Entry*> picks;
  std::unordered_set<const Entry*> seen;
  for (std::size_t misses_left = table.size() / 8 + 16; picks.size() < count;) {
    const Entry* const field = table.random_entry();
    if (!field->expired_at(now_ms) && (repeats == Hash::Repeats::kYes || seen.insert(field).second)) {
      picks.push_back(field);
    } else if (--misses_left == 0) {
      return std::nullopt;
    }
  }
  return picks;
}

}  // namespace

void Hash::sample(std::size_t count, Repeats repeats, std::int64_t now_ms, Begin begin,
                  FunctionRef<bool(const Element&)> visit) const {
  Random& random = keyspace_.store().random();
  if (big_ == nullptr) {
    const PackedHash packed(entry_);
    std::vector<const char*> alive;
    alive.reserve(packed.size());
    for (const char* position = packed.begin(); position != packed.end(); position = packed.next(position)) {
      if (!has_lapsed(packed.deadline_at(position), now_ms)) alive.push_back(position);
    }
    const auto visit_at = [&](const char* position) { return packed.visit_at(position, visit); };
    sample_list(std::move(alive), count, repeats, random, begin, visit_at);
    return;
  }

  const Table& table = big_->fields().table();
  const auto visit_entry = [&](const Entry* field) { return visit(BigHash::element_of(*field)); };
  if (count <= table.size() / 8) {
    if (auto picks = draw(table, count, repeats, now_ms)) {
      sample_list(std::move(*picks), count, Repeats::kNo, random, begin, visit_entry);
      return;
    }
  }
  std::vector<const Entry*> alive;
  table.for_each([&](const Entry& field) {
    if (!field.expired_at(now_ms)) alive.push_back(&field);
  });
  sample_list(std::move(alive), count, repeats, random, begin, visit_entry);
}

}  // namespace flywheel
