#include "open_hash.h"

#include <algorithm>
#include <array>
#include <string>

#include "../families.h"
#include "flywheel/store/prefetch_batch.h"

namespace flywheel {
namespace {

constexpr Event kHexpiredEvent = {kHashEvents, "hexpired"};

// What one hash may spend on expiry at a time, which also bounds its event and its HDEL to a few hundred fields.
constexpr std::int64_t kExpiryShare = 512;

std::vector<std::string_view> command_for(std::initializer_list<std::string_view> head, Db::Fields fields) {
  std::vector<std::string_view> command;
  command.reserve(head.size() + fields.size());
  command.insert(command.end(), head);
  command.insert(command.end(), fields.begin(), fields.end());
  return command;
}

// The HDEL is the server's own, and comes before whatever the running command replicates.
void account_for_expired(const Db& db, const Key& key, const FieldList& expired) {
  db.stats().expired_subkeys += expired.size();
  if (db.replicating() && !expired.empty()) db.replicate(command_for({"HDEL", key.name}, expired.names()));
}

// Runs a share of a hash's expiry, and lends the outcome to `report`. Returns about what it cost.
std::size_t expire_share(const Db& db, Hash& hash, FunctionRef<void(const FieldList&)> report) {
  Budget share(kExpiryShare);
  std::vector<std::string> names;
  hash.expire_some(share, [&](std::string_view name) { names.emplace_back(name); });
  FieldList expired(db);
  for (const std::string& name : names) {
    expired.add(name);
  }
  account_for_expired(db, hash.key(), expired);
  report(expired);
  return share.exhausted() ? kExpiryShare : 16 + 2 * names.size();
}

}  // namespace

void expire_hash_fields(const Db& db, const Key& key, const Entry& entry, Budget& budget) {
  Hash hash(db.keyspace(), key, &entry);
  budget.spend(expire_share(db, hash, [&](const FieldList& expired) {
    if (!expired.empty()) db.changed(key, kHexpiredEvent, expired.names());
  }));
  if (hash.size() == 0) db.erase(key, *hash.entry());
}

OpenHash::OpenHash(Call& call, const Entry* entry, For purpose, FieldArguments named)
    : Hash(call.db().keyspace(), call.key(1), entry),
      call_(call),
      named_(named),
      limits_{.fields = static_cast<std::size_t>(call.settings().hash_max_listpack_entries),
              .item_bytes = static_cast<std::size_t>(call.settings().hash_max_listpack_value)},
      exists_(entry != nullptr) {
  if (!may_have_lapsed(time_ms())) return;
  hides_ = purpose == For::kReading && db().lapsed() == Lapsed::kHide;
  if (!hides_) expire_named();
}

Hash::Field OpenHash::look_up(const Key& name) const {
  Field field = find(name);
  if (hides_ && field.lapsed_at(time_ms())) field = {};
  return field;
}

Hash::Field OpenHash::field_at(std::size_t index) const {
  return look_up(table() != nullptr ? call_.member(index) : Key{call_.arg(index), {}});
}

void OpenHash::for_each_named(FunctionRef<void(const Field&, std::size_t)> visit) const {
  constexpr std::size_t kBatch = PrefetchBatch::kCapacity;
  for (std::size_t index = named_.first; index < named_.end();) {
    const Table* const fields = table();
    if (fields == nullptr || named_.count == 1) {
      visit(field_at(index), index);
      index += named_.step;
      continue;
    }
    std::array<Key, kBatch> storage;
    const std::span names(storage.data(), std::min(kBatch, (named_.end() - index) / named_.step));
    PrefetchBatch batch;
    for (std::size_t ahead = 0; ahead < names.size(); ++ahead) {
      names[ahead] = call_.member(index + ahead * named_.step);
      batch.add(*fields, names[ahead].hash);
    }
    batch.load_buckets_and_entries();
    for (const Key& name : names) {
      visit(look_up(name), index);
      index += named_.step;
    }
  }
}

FieldList OpenHash::erase_named(FunctionRef<void(const Field&)> see) {
  FieldList fields(db());
  for_each_named([&](const Field& field, std::size_t /*index*/) {
    see(field);
    if (!field) return;
    erase(field);
    fields.add(field.name());
  });
  erased(kHdelEvent, fields);
  return fields;
}

void OpenHash::expire_named() {
  FieldList expired(db());
  for_each_named([&](const Field& field, std::size_t /*index*/) {
    if (!field.lapsed_at(time_ms())) return;
    erase(field);
    expired.add(field.name());
  });
  account_for_expired(db(), key(), expired);
  erased(kHexpiredEvent, expired);
}

void OpenHash::expire_unnamed() {
  if (db().lapsed() != Lapsed::kDelete || !may_have_lapsed(time_ms())) return;
  expire_share(db(), *this, [&](const FieldList& expired) { erased(kHexpiredEvent, expired); });
}

void OpenHash::changed(Event event, const FieldList& fields) {
  if (fields.empty()) return;
  if (!std::exchange(exists_, true)) db().created(key(), *entry());
  db().changed(key(), event, fields.names());
}

void OpenHash::erased(Event event, const FieldList& fields) {
  changed(event, fields);
  if (fields.empty() || size() > 0) return;
  db().erase(key(), *release());
  exists_ = false;
}

void OpenHash::replicate_erased(const FieldList& fields) const {
  if (db().replicating() && !fields.empty()) call_.replicate(command_for({"HDEL", key().name}, fields.names()));
}

void OpenHash::replicate_deadline(const FieldList& fields, std::int64_t deadline_ms) const {
  if (!db().replicating() || fields.empty()) return;
  const NumberText count(fields.size());
  const NumberText deadline(deadline_ms);
  call_.replicate(deadline_ms == kNoDeadline
                      ? command_for({"HPERSIST", key().name, "FIELDS", count}, fields.names())
                      : command_for({"HPEXPIREAT", key().name, deadline, "FIELDS", count}, fields.names()));
}

}  // namespace flywheel
