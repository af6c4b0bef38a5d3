#include "prefetching.h"

#include "flywheel/engine/command_table.h"

namespace flywheel {
namespace {

const Table* name_table_of(const Keyspace& keyspace, const Key& key) {
  const Entry* const entry = keyspace.find(key);
  const Collection* const collection = entry != nullptr ? object_of(*entry) : nullptr;
  return collection != nullptr ? collection->name_table() : nullptr;
}

void prefetch_members(const Keyspace& keyspace, std::span<Request> requests) {
  PrefetchBatch batch;
  // A pipeline often names one collection throughout.
  KeyHash last_key{};
  const Table* names = nullptr;
  for (Request& request : requests) {
    if (request.key_index == 0) continue;
    const std::int8_t member = request.command->spec.member;
    const std::size_t size = request.arguments.size();
    const std::size_t member_index = member < 0 ? size + member : member;
    if (member == 0 || member_index >= size) continue;
    if (std::exchange(last_key, request.key_hash) != request.key_hash) {
      names = name_table_of(keyspace, {request.arguments[request.key_index], request.key_hash});
    }
    if (names == nullptr) continue;
    request.member_index = static_cast<std::uint32_t>(member_index);
    request.member_hash = keyspace.store().hasher().member(request.arguments[member_index]).hash;
    batch.add(*names, request.member_hash);
  }
  batch.load_buckets_and_entries();
}

}  // namespace

KeyHash add_key(PrefetchBatch& batch, const Keyspace& keyspace, std::string_view key) {
  const KeyHash hash = keyspace.store().hasher().key(key).hash;
  batch.add(keyspace.index().table_of(hash), hash);
  return hash;
}

void prefetch_requests(const Keyspace& keyspace, std::span<Request> requests) {
  PrefetchBatch batch;
  bool any_member = false;
  for (Request& request : requests) {
    const Command* const command = request.command;
    if (command == nullptr || command->first_key == 0 || command->first_key >= request.arguments.size()) continue;
    request.key_index = command->first_key;
    request.key_hash = add_key(batch, keyspace, request.arguments[request.key_index]);
    any_member = any_member || command->spec.member != 0;
  }
  batch.load_buckets_and_entries();
  if (any_member && requests.size() > 1) prefetch_members(keyspace, requests);
}

}  // namespace flywheel
