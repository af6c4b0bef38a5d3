#include "flywheel/engine/call.h"

#include <array>

#include "flywheel/engine/blocking.h"
#include "flywheel/engine/command_table.h"
#include "flywheel/engine/engine.h"
#include "flywheel/engine/sessions.h"
#include "flywheel/store/prefetch_batch.h"

namespace flywheel {

std::string_view Call::name() const { return command().spec.name; }

void Call::for_each_key(std::size_t first, std::size_t end, std::size_t step,
                        FunctionRef<void(const Key&, std::size_t)> visit) const {
  if (first < end && end - first <= step) {
    visit(key(first), first);
    return;
  }
  const KeyIndex& index = db_.keyspace().index();
  std::array<Key, PrefetchBatch::kCapacity> keys;
  while (first < end) {
    PrefetchBatch batch;
    std::size_t count = 0;
    for (; count < keys.size() && first + count * step < end; ++count) {
      keys[count] = key(first + count * step);
      batch.add(index.table_of(keys[count].hash), keys[count].hash);
    }
    batch.load_buckets_and_entries();
    for (const Key& next : std::span(keys.data(), count)) {
      visit(next, first);
      first += step;
    }
  }
}

SharedBytes Call::take_as_blob(std::string_view argument) const {
  SharedBytes blob = session_.input.give_away(argument);
  if (blob) {
    Account& blobs = db_.store().blobs();
    blobs.take_over(engine_.sessions().memory(), blob->allocated_bytes());
    blob->memory = &blobs;
  }
  return blob;
}

Status Call::block(const Wait& wait) {
  FW_CHECK(may_block());
  blocked_ = true;
  if (origin_ != Origin::kRetry) engine_.blocking().add(*this, wait);
  return Status::ok();
}

}  // namespace flywheel
