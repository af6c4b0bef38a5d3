#include <algorithm>
#include <unordered_set>
#include <vector>

#include "big_set.h"
#include "flywheel/store/set/set.h"
#include "packed_set.h"

namespace flywheel {

SetView::SetView(const Entry* entry) {
  if (entry == nullptr) return;
  form_ = form_of(*entry);
  body_ = body_of(*entry);
  big_ = static_cast<const BigSet*>(object_of(*entry));
}

std::size_t SetView::size() const {
  if (big_ != nullptr) return big_->size();
  return form_ == Form::kIntegerSet ? IntegerSet(body_).size() : PackedSet(body_).size();
}

bool SetView::contains(std::string_view member) const {
  if (big_ != nullptr) return big_->contains(member);
  if (form_ == Form::kPackedSet) return PackedSet(body_).find(PackedItem(member)) != nullptr;
  const std::optional<std::int64_t> integer = parse_int64(member);
  return integer && IntegerSet(body_).find(*integer).found;
}

void SetView::for_each(Visit visit) const {
  for_each_while([&](std::string_view member) {
    visit(member);
    return true;
  });
}

void SetView::for_each_while(FunctionRef<bool(std::string_view)> visit) const {
  bool wanted = true;
  if (big_ != nullptr) {
    for (std::uint64_t order = 0; wanted && order < Table::kEnd;) {
      order = big_->table().walk(order, [&](const Entry& member) { return wanted = visit(member.name()); });
    }
  } else if (form_ == Form::kIntegerSet) {
    const IntegerSet set(body_);
    for (std::size_t index = 0; wanted && index < set.size(); ++index) {
      wanted = visit(NumberText(set[index]));
    }
  } else {
    const PackedSet set(body_);
    for (const char* item = set.begin(); wanted && item != set.end(); item += packed_size_at(item)) {
      wanted = visit(UnpackedItem(item).view());
    }
  }
}

const Table* SetView::table() const { return big_ != nullptr ? &big_->table() : nullptr; }

void SetView::sample(Random& random, std::size_t count, Visit visit) const {
  // Drawing costs a few cache misses and sometimes repeats, so for a large share one pass over all is quicker.
  if (big_ != nullptr && count < size() / 8) {
    std::unordered_set<const Entry*> drawn(count);
    while (drawn.size() < count) {
      const Entry* const member = big_->table().random_entry();
      if (drawn.insert(member).second) visit(member->name());
    }
    return;
  }
  // Selection sampling: Knuth's Algorithm S.
  std::size_t unseen = size();
  for_each_while([&](std::string_view member) {
    if (random.below(unseen--) < count) {
      visit(member);
      --count;
    }
    return count > 0;
  });
}

void SetView::draw_while(Random& random, FunctionRef<bool(std::string_view)> visit) const {
  if (big_ != nullptr) {
    while (visit(big_->table().random_entry()->name())) {
    }
  } else if (form_ == Form::kIntegerSet) {
    const IntegerSet set(body_);
    while (visit(NumberText(set[random.below(set.size())]))) {
    }
  } else {
    const PackedSet set(body_);
    if (!visit(UnpackedItem(set.item_at(random.below(set.size()))).view())) return;
    std::vector<const char*> items;
    for (const char* item = set.begin(); item != set.end(); item += packed_size_at(item)) {
      items.push_back(item);
    }
    while (visit(UnpackedItem(items[random.below(items.size())]).view())) {
    }
  }
}

}  // namespace flywheel
