#include "flywheel/store/stream/consumer_group.h"

#include <algorithm>

#include "shared_tree_impl.h"

namespace flywheel {
namespace {

// Passes on and drops at most `most` leading items, as far as the budget goes. Returns how many.
template <typename Item, typename Key, typename Write>
std::size_t drain(SharedTree<Item, Key>& tree, std::size_t most, Heap& heap, Budget& budget, const Write& write) {
  if (most == 0 || budget.exhausted()) return 0;
  std::size_t count = 0;
  tree.visit(tree.front().key(), [&](const Item& item) {
    write(item);
    budget.spend();
    return ++count < most && !budget.exhausted();
  });
  tree.drop_front(heap, count);
  return count;
}

}  // namespace

template class SharedTree<PendingEntry, StreamId>;
template class SharedTree<Consumer, std::string_view>;

bool Consumer::release_some(Heap& /*heap*/, Budget& /*budget*/) const {
  name.release();
  return true;
}

GroupSummary ConsumerGroup::summary() const {
  return {.name = key(),
          .last_delivered_id = position_.last_delivered_id,
          .entries_read = position_.entries_read,
          .pending_count = pending_.size(),
          .consumer_count = consumers_.size()};
}

Consumer& ConsumerGroup::edit_consumer(std::string_view name) {
  if (consumers_.find(name) == nullptr) {
    consumers_.insert(heap(), {.name = SharedName(*store_, name), .seen_ms = store_->now_ms()});
  }
  return consumers_.claim(heap(), name);
}

void ConsumerGroup::erase_consumer(std::string_view name) {
  const Consumer consumer = consumers_.erase(heap(), name);
  for (std::size_t left = consumer.pending_count; left > 0; --left) {
    const OwnedId last = *owned_.floor({consumer.name, StreamId::max()});
    owned_.erase(heap(), last);
    pending_.erase(heap(), last.id);
  }
  consumer.name.release();
}

void ConsumerGroup::visit_pending_of(const Consumer& consumer, StreamId from, PendingVisitor visitor) const {
  owned_.visit({consumer.name, from}, [&](const OwnedId& owned) {
    return owned.consumer.is(consumer.name) && visitor(*pending_.find(owned.id));
  });
}

void ConsumerGroup::disown(const PendingEntry& entry) {
  owned_.erase(heap(), {entry.consumer, entry.id});
  --consumers_.claim(heap(), entry.consumer.view()).pending_count;
}

void ConsumerGroup::assign(StreamId id, Consumer& consumer, std::int64_t delivery_ms, std::int64_t delivery_count) {
  const PendingEntry entry = {id, consumer.name, delivery_ms, delivery_count};
  if (pending_.find(id) == nullptr) {
    pending_.insert(heap(), entry);
  } else {
    const PendingEntry old = std::exchange(pending_.claim(heap(), id), entry);
    if (old.consumer.is(consumer.name)) return;
    disown(old);
  }
  owned_.insert(heap(), {consumer.name, id});
  ++consumer.pending_count;
}

bool ConsumerGroup::acknowledge(StreamId id) {
  if (pending_.find(id) == nullptr) return false;
  disown(pending_.erase(heap(), id));
  return true;
}

std::size_t ConsumerGroup::memory_bytes() const {
  return name_.memory_bytes() + pending_.memory_bytes() + owned_.memory_bytes() + consumers_.memory_bytes();
}

// The cursor is a rank in the three trees laid end to end.
bool ConsumerGroup::compact_some(std::uint64_t& cursor, Budget& budget) {
  std::uint64_t start = 0;
  const auto compact = [&](auto& tree) {
    std::uint64_t rank = cursor - start;
    const bool done = tree.compact_some(heap(), rank, budget, [](const auto& /*item*/) { return true; });
    cursor = start + rank;
    start += tree.size();
    return done;
  };
  return compact(pending_) && compact(owned_) && compact(consumers_);
}

// A consumer goes only after all that borrows its name.
bool ConsumerGroup::drain_some(ValueSink& sink, std::size_t& owned_ids_due, Budget& budget) {
  drain(pending_, pending_.size(), heap(), budget,
        [&](const PendingEntry& entry) { sink.stream_pending(entry.summary()); });
  while (!consumers_.empty()) {
    if (budget.exhausted()) return false;
    if (owned_ids_due == 0) {
      sink.stream_consumer(consumers_.front().summary());
      budget.spend_bytes(consumers_.front().key().size());
      owned_ids_due = consumers_.front().pending_count;
    }
    owned_ids_due -=
        drain(owned_, owned_ids_due, heap(), budget, [&](const OwnedId& owned) { sink.stream_owned_id(owned.id); });
    if (owned_ids_due == 0) consumers_.drop_front(heap(), 1);
  }
  return true;
}

void ConsumerGroup::retain() const {
  name_.retain();
  pending_.retain();
  owned_.retain();
  consumers_.retain();
}

bool ConsumerGroup::release_some(Heap& heap, Budget& budget) {
  const bool done =
      pending_.release_some(heap, budget) && owned_.release_some(heap, budget) && consumers_.release_some(heap, budget);
  if (done) name_.release();
  return done;
}

void ConsumerGroup::check_invariants() const {
  pending_.check_invariants();
  owned_.check_invariants();
  consumers_.check_invariants();
  std::size_t total = 0;
  consumers_.visit({}, [&](const Consumer& consumer) {
    std::size_t count = 0;
    visit_pending_of(consumer, {}, [&](const PendingEntry& entry) {
      FW_CHECK(entry.consumer.is(consumer.name));
      ++count;
      return true;
    });
    FW_CHECK(count == consumer.pending_count);
    total += count;
    return true;
  });
  FW_CHECK(total == pending_.size() && total == owned_.size());
}

}  // namespace flywheel
