#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "stream.h"

namespace flywheel::streams {

// What one command does to a group on behalf of one consumer: XREADGROUP, XCLAIM or XAUTOCLAIM. Those depend on the
// time, so this replicates each outcome instead, as XCLAIM with every detail forced, XACK and XGROUP.
class Delivery {
 public:
  // Adds the consumer if need be, and notes that it was seen. Requires that the group exists.
  Delivery(Call& call, const Key& key, const Entry& entry, std::string_view group, std::string_view consumer);

  const Stream& stream() const { return stream_; }
  const ConsumerGroup& group() const { return group_; }
  const Consumer& consumer() const { return consumer_; }

  // Gives the consumer an entry that the stream holds, which counts as activity. record() alone does not.
  void give(StreamId id, std::int64_t delivery_ms, std::int64_t delivery_count);
  void record(StreamId id, std::int64_t delivery_ms, std::int64_t delivery_count);
  // For an id whose entry is gone. It need not be pending.
  void forget(StreamId id);
  void move_to(const ConsumerGroup::Position& position) { group_.set_position(position); }

  // Must come last.
  void finish();

 private:
  void replicate_batch();

  Call& call_;
  Key key_;
  Stream& stream_;
  ConsumerGroup& group_;
  ConsumerGroup::Position old_position_;
  bool is_new_consumer_;
  Consumer& consumer_;
  bool changed_pending_ = false;

  // Ids in a row with the same time and count are replicated together.
  std::vector<IdText> batch_;
  std::int64_t batch_ms_ = 0;
  std::int64_t batch_count_ = 0;
};

inline constexpr Event kNewConsumerEvent = {kStreamEvents, "xgroup-createconsumer"};

// A client may have set the count to anything.
inline std::int64_t one_more(std::int64_t delivery_count) {
  return delivery_count + (delivery_count < kInt64Max ? 1 : 0);
}

}  // namespace flywheel::streams
