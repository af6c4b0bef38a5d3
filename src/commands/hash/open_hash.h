#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "flywheel/base/function_ref.h"
#include "flywheel/engine/call.h"
#include "flywheel/store/hash/hash.h"

namespace flywheel {

inline constexpr Event kHsetEvent = {kHashEvents, "hset"};
inline constexpr Event kHdelEvent = {kHashEvents, "hdel"};

// Which arguments name fields: `count` of them, `step` apart.
struct FieldArguments {
  std::size_t first = 0;
  std::size_t count = 0;
  std::size_t step = 1;

  std::size_t end() const { return first + count * step; }
};

// The fields that a command changed in one way. It borrows their names, and keeps them only if somebody listens.
class FieldList {
 public:
  explicit FieldList(const Db& db) : keeps_names_(db.heard() || db.replicating()) {}

  void add(std::string_view name) {
    ++size_;
    if (keeps_names_) names_.push_back(name);
  }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Db::Fields names() const { return names_; }

 private:
  std::vector<std::string_view> names_;
  std::size_t size_ = 0;
  bool keeps_names_;
};

// The hash at a command's first argument. Opening it expires the lapsed fields among those that the command names, so
// the command answers as it would have after active expiry.
class OpenHash : public Hash {
 public:
  enum class For : std::uint8_t { kReading, kWriting };

  // `entry` is what Db::find() or find_for_write() gave for Type::kHash.
  OpenHash(Call& call, const Entry* entry, For purpose, FieldArguments named = {});

  // The time by which to judge whether a field is alive.
  std::int64_t time_ms() const { return db().lapsed() == Lapsed::kKeep ? kNoDeadline : db().now_ms(); }
  const HashLimits& limits() const { return limits_; }

  // The field that an argument names. A reader does not find one that has lapsed and had to be kept.
  Field field_at(std::size_t index) const;
  // Looks each named field up in turn, prefetching ahead. `visit` may change the hash.
  void for_each_named(FunctionRef<void(const Field& field, std::size_t index)> visit) const;
  // Erases the named fields that exist, as HDEL does, and says so. `see` gets each one first, found or not.
  FieldList erase_named(FunctionRef<void(const Field&)> see);
  // Expires a bounded share of all lapsed fields, if they may be deleted.
  void expire_unnamed();

  // Says what was done to `fields`, if there are any; before that, that the key is new, if it is.
  void changed(Event event, const FieldList& fields);
  // The same for fields that were erased. If they were the last, it erases the key too.
  void erased(Event event, const FieldList& fields);

  // Each replicates one command in place of the running one, unless `fields` is empty.
  void replicate_erased(const FieldList& fields) const;
  void replicate_deadline(const FieldList& fields, std::int64_t deadline_ms) const;

 private:
  const Db& db() const { return call_.db(); }
  Field look_up(const Key& name) const;
  void expire_named();

  Call& call_;
  FieldArguments named_;
  HashLimits limits_;
  bool exists_;         // As far as listeners know.
  bool hides_ = false;  // Lapsed fields are still there.
};

}  // namespace flywheel
