#include "flywheel/store/keyspace.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "flywheel/base/check.h"
#include "flywheel/store/snapshot.h"

namespace flywheel {
namespace {

// Takes over the reference that an entry's value holds, if any, and drops it when it ends.
struct HeldValue {
  explicit HeldValue(const Entry& entry)
      : blob(SharedBytes::adopt(blob_of(entry))), object(CollectionRef::adopt(object_of(entry))) {}

  SharedBytes blob;
  CollectionRef object;
};

bool holds_reference(const Entry& entry) { return entry.kind() >= Entry::Kind::kBlob; }

}  // namespace

Keyspace::Keyspace(Store& store, std::int64_t& work_due_ms)
    : store_(store),
      work_due_ms_(work_due_ms),
      index_(store),
      deadlines_(store, KeyHash::kKeyBytes),
      alarms_(store, KeyHash::kKeyBytes),
      eviction_{.probation = std::pmr::deque<KeyHash>(&store.structures())} {}

const Entry* Keyspace::find_by_hint(KeyHash hint, FunctionRef<bool(const Entry&)> accept) const {
  return index_.table_of(hint).find_if(
      hint, [&](const Entry& entry) { return accept(entry) && store_.hasher().key(entry.name()).hash == hint; });
}

Entry* Keyspace::claim(const Entry& entry) {
  auto* const owned = const_cast<Entry*>(&entry);
  if (entry.epoch() != epoch_) [[unlikely]] {
    snapshot_->save(*this, *owned);
  }
  return owned;
}

Entry* Keyspace::put(const Key& key, const Entry* old, Entry::Kind kind, std::string_view value,
                     std::int64_t deadline_ms) {
  if (old == nullptr) {
    Entry* const entry = Entry::create(store_.heap(), key.name, kind, value, deadline_ms);
    entry->set_epoch(epoch_);
    index_.insert(key.hash, entry);
    note_deadline(key, *entry, kNoDeadline);
    return entry;
  }
  Entry* const entry = claim(*old);
  if (!holds_reference(*entry)) return rewrite(key, entry, kind, value, deadline_ms);
  if (has_alarm(*entry)) {
    alarms_.disarm();
    note_work(alarms_);
  }
  const HeldValue replaced(*entry);
  return rewrite(key, entry, kind, value, deadline_ms);
}

Entry* Keyspace::rewrite(const Key& key, Entry* entry, Entry::Kind kind, std::string_view value,
                         std::int64_t deadline_ms) {
  const std::int64_t old_ms = entry->deadline_ms();
  Entry* const rewritten = Entry::rewrite(store_.heap(), entry, kind, value, deadline_ms);
  if (rewritten != entry) index_.replace(key.hash, entry, rewritten);
  if (deadline_ms != old_ms) note_deadline(key, *rewritten, old_ms);
  return rewritten;
}

Entry* Keyspace::splice(const Key& key, Entry* entry, std::size_t offset, std::size_t removed, std::size_t inserted) {
  Entry* const spliced = Entry::splice(store_.heap(), entry, offset, removed, inserted);
  if (spliced != entry) index_.replace(key.hash, entry, spliced);
  return spliced;
}

const Entry* Keyspace::put_string(const Key& key, const Entry* old, std::string_view text, std::int64_t deadline_ms) {
  if (text.size() < kBlobBytes) return put(key, old, Entry::Kind::kString, text, deadline_ms);
  return put_blob(key, old, SharedBytes::copy_of(store_.blobs(), text), deadline_ms);
}

const Entry* Keyspace::put_blob(const Key& key, const Entry* old, SharedBytes text, std::int64_t deadline_ms) {
  const SharedBytes::Block* const block = text.release();
  return put(key, old, Entry::Kind::kBlob, bytes_of(block), deadline_ms);
}

const Entry* Keyspace::put_packed(const Key& key, const Entry* old, Form form, std::string_view body,
                                  std::int64_t deadline_ms) {
  std::string value(1, static_cast<char>(form));
  value += body;
  return put(key, old, Entry::Kind::kCollection, value, deadline_ms);
}

const Entry* Keyspace::put_object(const Key& key, const Entry* old, CollectionRef object, std::int64_t deadline_ms) {
  const Collection* const pointer = object.release();
  return put_packed(key, old, Form::kObject, bytes_of(pointer), deadline_ms);
}

const Entry* Keyspace::put_copy(const Key& key, const Entry* old, const Entry& source, Copy how) {
  const std::int64_t deadline_ms = source.deadline_ms();
  if (SharedBytes::Block* const blob = blob_of(source))
    return put_blob(key, old, SharedBytes::share(blob), deadline_ms);
  if (is_string(source)) {
    const Entry::Kind kind = encoding_of(source) == "raw" ? Entry::Kind::kEditedString : Entry::Kind::kString;
    return put(key, old, kind, source.value(), deadline_ms);
  }

  const Entry* entry = nullptr;
  if (Collection* const object = object_of(source)) {
    entry = put_object(key, old, how == Copy::kClone ? object->clone() : CollectionRef::share(object), deadline_ms);
  } else {
    entry = put_packed(key, old, form_of(source), body_of(source), deadline_ms);
  }
  return set_alarm(key, *entry, alarm_ms_of(source));
}

std::span<char> Keyspace::edit_string(const Key& key, const Entry*& entry, std::size_t size) {
  Entry* edited = claim(*entry);
  const std::string_view text = string_of(*edited);
  size = std::max(size, text.size());
  char* data = nullptr;
  if (size < kBlobBytes && edited->kind() != Entry::Kind::kBlob) {
    if (size > text.size()) edited = splice(key, edited, text.size(), 0, size - text.size());
    edited->set_kind(Entry::Kind::kEditedString);
    entry = edited;
    data = edited->mutable_value();
  } else {
    SharedBytes::Block* blob = blob_of(*edited);
    if (blob == nullptr || blob->references > 1 || blob->capacity < size) {
      // The spare room follows what the string held, not what a client asked for.
      SharedBytes grown = SharedBytes::allocate(store_.blobs(), size + (size > text.size() ? text.size() / 4 : 0));
      copy_bytes(grown->data(), text);
      entry = put_blob(key, edited, std::move(grown), edited->deadline_ms());
      blob = blob_of(*entry);
    }
    blob->size = size;
    data = blob->data();
  }
  std::memset(data + text.size(), 0, size - text.size());
  return {data, size};
}

char* Keyspace::splice_body(const Key& key, const Entry*& entry, std::size_t offset, std::size_t removed,
                            std::size_t inserted) {
  offset += body_offset_of(*entry);
  Entry* const spliced = splice(key, claim(*entry), offset, removed, inserted);
  entry = spliced;
  return spliced->mutable_value() + offset;
}

Collection& Keyspace::edit_object(const Entry& entry) { return *object_of(*claim(entry)); }

const Entry* Keyspace::set_deadline(const Key& key, const Entry& entry, std::int64_t deadline_ms) {
  return rewrite(key, claim(entry), entry.kind(), entry.value(), deadline_ms);
}

void Keyspace::erase(const Key& key, const Entry& entry) {
  Entry* const erased = claim(entry);
  const std::int64_t deadline_ms = erased->deadline_ms();
  const bool had_alarm = has_alarm(*erased);
  const HeldValue dropped(*erased);
  index_.erase(key.hash, erased);
  Entry::destroy(store_.heap(), erased);
  if (deadline_ms != kNoDeadline) {
    deadline_sum_ms_ -= deadline_ms;
    deadlines_.disarm();
    tend_deadlines();
  }
  if (had_alarm) {
    alarms_.disarm();
    tend_alarms();
  }
}

std::uint64_t Keyspace::compact_keys(std::uint64_t from, Budget& budget, FunctionRef<void(CollectionRef)> defer) {
  Heap& heap = store_.heap();
  return index_.compact(from, budget, [&](Entry* entry) {
    if (SharedBytes::Block* const blob = blob_of(*entry)) {
      if (blob->references == 1 && blob->memory == &store_.blobs() && heap.should_move(blob)) {
        const std::size_t bytes = round_up(blob->allocated_bytes(), alignof(SharedBytes::Block));  // As Account does.
        budget.spend_bytes(bytes);
        flywheel::store(entry->mutable_value(), heap.compact(blob, bytes));
      }
    } else if (Collection* const object = object_of(*entry)) {
      std::uint64_t cursor = 0;
      const bool is_light = object->weight() <= Collection::kLightWeight;
      if (!is_light || !object->compact_some(cursor, budget)) defer(CollectionRef::share(object));
    }
    if (!heap.should_move(entry)) return entry;
    budget.spend_bytes(entry->size());
    return heap.compact(entry, entry->size());
  });
}

bool Keyspace::release_some(Budget& budget) {
  const auto release = [&](Entry* entry) {
    if (const Collection* const object = object_of(*entry)) {
      budget.spend(std::min(object->weight(), Collection::kLightWeight));
    }
    const HeldValue dropped(*entry);
    Entry::destroy(store_.heap(), entry);
  };
  if (!index_.release_some(budget, release) || !deadlines_.release_some(budget) || !alarms_.release_some(budget)) {
    return false;
  }
  for (auto& probation = eviction_.probation; !probation.empty(); budget.spend(4)) {
    if (budget.exhausted()) return false;
    probation.resize(probation.size() - std::min<std::size_t>(probation.size(), 256));
  }
  return true;
}

void Keyspace::check_invariants() const {
  index_.check_invariants();
  index_.for_each([&](const Entry& entry) { FW_CHECK(entry.epoch() == epoch_ || snapshot_ != nullptr); });
  check_timers();
}

}  // namespace flywheel
