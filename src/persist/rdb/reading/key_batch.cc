#include "key_batch.h"

#include "flywheel/engine/databases.h"
#include "flywheel/engine/engine.h"
#include "flywheel/store/prefetch_batch.h"

namespace flywheel::rdb {

const KeyRecord* KeyBatch::insert_all() {
  const std::size_t count = std::exchange(size_, 0);
  if (count == 0) return nullptr;
  std::array<Key, kCapacity> keys;
  static_assert(kCapacity <= PrefetchBatch::kCapacity);
  PrefetchBatch batch;
  for (std::size_t index = 0; index < count; ++index) {
    keys[index] = engine_.store().hasher().key(records_[index].name);
    batch.add(records_[index].keyspace->index().table_of(keys[index].hash), keys[index].hash);
  }
  batch.load_buckets();
  Evictor& evictor = engine_.databases().context().evictor;
  for (std::size_t index = 0; index < count; ++index) {
    KeyRecord& record = records_[index];
    Keyspace& keyspace = *record.keyspace;
    const Key& key = keys[index];
    if (const Entry* const old = keyspace.find(key)) {
      if (!replaces_keys_) return &record;
      keyspace.erase(key, *old);
    }
    const Entry& entry = *record.value.move_to(keyspace, key, nullptr, record.deadline_ms);
    evictor.admit(keyspace, key.hash, entry);
    if (record.usage.idle_seconds || record.usage.frequency) restore_usage(engine_, entry, record.usage);
  }
  std::swap(records_[0], records_[count]);
  return nullptr;
}

}  // namespace flywheel::rdb
