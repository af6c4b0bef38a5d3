#include "delivery.h"

namespace flywheel::streams {

Delivery::Delivery(Call& call, const Key& key, const Entry& entry, std::string_view group, std::string_view consumer)
    : call_(call),
      key_(key),
      stream_(edit_stream(call, entry)),
      group_(stream_.edit_group(group)),
      old_position_(group_.position()),
      is_new_consumer_(group_.consumers().find(consumer) == nullptr),
      consumer_(group_.edit_consumer(consumer)) {
  consumer_.seen_ms = call.db().now_ms();
  if (!is_new_consumer_) return;
  call.db().changed_unwatched(key, kNewConsumerEvent);
  call.replicate({"XGROUP", "CREATECONSUMER", key.name, group, consumer});
}

void Delivery::give(StreamId id, std::int64_t delivery_ms, std::int64_t delivery_count) {
  consumer_.active_ms = call_.db().now_ms();
  record(id, delivery_ms, delivery_count);
}

void Delivery::record(StreamId id, std::int64_t delivery_ms, std::int64_t delivery_count) {
  group_.assign(id, consumer_, delivery_ms, delivery_count);
  changed_pending_ = true;
  if (!call_.db().replicating()) return;
  constexpr std::size_t kLargestBatch = 1000;
  if (batch_.size() == kLargestBatch || delivery_ms != batch_ms_ || delivery_count != batch_count_) replicate_batch();
  batch_.emplace_back(id);
  batch_ms_ = delivery_ms;
  batch_count_ = delivery_count;
}

void Delivery::forget(StreamId id) {
  if (!group_.acknowledge(id)) return;
  changed_pending_ = true;
  call_.replicate({"XACK", key_.name, group_.key(), IdText(id)});
}

void Delivery::replicate_batch() {
  if (batch_.empty()) return;
  const NumberText time(batch_ms_);
  const NumberText count(batch_count_);
  std::vector<std::string_view> command = {"XCLAIM", key_.name, group_.key(), consumer_.key(), "0"};
  command.insert(command.end(), batch_.begin(), batch_.end());
  command.insert(command.end(), {"TIME", time, "RETRYCOUNT", count, "FORCE", "JUSTID"});
  call_.replicate(command);
  batch_.clear();
}

void Delivery::finish() {
  replicate_batch();
  const ConsumerGroup::Position& position = group_.position();
  if (position != old_position_ && call_.db().replicating()) {
    call_.replicate({"XGROUP", "SETID", key_.name, group_.key(), IdText(position.last_delivered_id), "ENTRIESREAD",
                     NumberText(position.entries_read)});
  }
  if (changed_pending_ || position != old_position_) call_.db().changed_unwatched(key_, kSilentEvent);
}

}  // namespace flywheel::streams
