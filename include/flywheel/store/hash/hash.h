#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "flywheel/base/function_ref.h"
#include "flywheel/base/numbers.h"
#include "flywheel/store/keyspace.h"

namespace flywheel {

class BigHash;

// A hash stays packed while it is within both: hash-max-listpack-entries and hash-max-listpack-value.
struct HashLimits {
  std::size_t fields = 512;
  std::size_t item_bytes = 64;
};

// One key's hash, whichever form it has, for the length of a command. Nothing else may change the key meanwhile.
//
// It keeps the key's alarm in step with the fields' deadlines. A field past its deadline has lapsed: like Keyspace,
// this hides it only where a function takes the time. An absent key is an empty hash, which the first put() creates.
// The caller must erase a key that it leaves empty.
class Hash {
 public:
  // The outcome of a look-up, valid until the hash next changes. It borrows the name.
  class Field {
   public:
    explicit operator bool() const { return entry_ != nullptr || packed_value_ != nullptr; }
    std::string_view name() const { return member_.name; }
    // Requires that the field exists. The view may point into this object.
    std::string_view value() const { return entry_ != nullptr ? entry_->value() : unpack_value(); }
    std::int64_t deadline_ms() const { return deadline_ms_; }
    bool lapsed_at(std::int64_t now_ms) const { return deadline_ms_ != kNoDeadline && now_ms > deadline_ms_; }

   private:
    friend class Hash;

    std::string_view unpack_value() const;

    Key member_{};  // Hashed only in a big hash.
    const Entry* entry_ = nullptr;
    const char* packed_name_ = nullptr;
    const char* packed_value_ = nullptr;
    std::int64_t deadline_ms_ = kNoDeadline;
    mutable std::optional<NumberText> digits_;
  };

  using Visitor = FunctionRef<void(const Element&)>;

  // `entry` is the key's, and holds a hash; or it is null. The key's name must not lie in the entry.
  Hash(Keyspace& keyspace, const Key& key, const Entry* entry);

  const Key& key() const { return key_; }
  // The key's entry, after whatever has been changed.
  const Entry* entry() const { return entry_; }
  // Gives up the entry, for the caller to erase. This is then the hash of an absent key.
  const Entry* release() {
    big_ = nullptr;
    return std::exchange(entry_, nullptr);
  }

  // Lapsed fields included.
  std::size_t size() const;
  // O(1); false for a hash with no deadline near.
  bool may_have_lapsed(std::int64_t now_ms) const;
  // O(size()) if a field may have lapsed.
  std::size_t size_at(std::int64_t now_ms) const;

  // The fields of a big hash, for scanning and prefetching; null if the hash is packed or absent.
  const Table* table() const;

  Field find(std::string_view name) const;
  // For a name that Hasher::member() has hashed already.
  Field find(const Key& member) const;

  // Visits the fields alive at `now_ms`; a packed hash gives them in the order of insertion.
  void for_each(std::int64_t now_ms, Visitor visit) const;
  // Picks `count` living fields fairly; without repeats, no more than there are. `begin` is told how many will follow,
  // and `visit` may stop them by returning false. The memory needed is bounded by the size of the hash.
  enum class Repeats : bool { kNo, kYes };
  void sample(std::size_t count, Repeats repeats, std::int64_t now_ms, FunctionRef<void(std::size_t)> begin,
              FunctionRef<bool(const Element&)> visit) const;

  // Unpacks the hash now if this many fields are too many to pack. They must then be put.
  void expect_fields(std::size_t count, const HashLimits& limits);
  // Gives a packed hash the form that can hold deadlines, which it then keeps. An absent key stays absent.
  void expect_deadlines();

  // Adds or replaces the field. Neither its name nor `value` may lie in the hash.
  void put(const Field& field, std::string_view value, std::int64_t deadline_ms, const HashLimits& limits);
  // These two require that the field exists.
  void set_deadline(const Field& field, std::int64_t deadline_ms);
  void erase(const Field& field);

  // Answers the key's alarm: erases fields that have lapsed by the store's time, telling `expired` of each first, and
  // sets the alarm anew. If the budget ends first, the alarm stays in the past.
  void expire_some(Budget& budget, FunctionRef<void(std::string_view name)> expired);

  // O(size() x bucket); for tests.
  void check_invariants() const;

 private:
  BigHash& edit_big();
  void unpack();
  void put_packed(const Field& field, std::string_view value, std::int64_t deadline_ms);
  void set_packed_size(std::size_t size);
  void update_alarm(std::int64_t old_ms, std::int64_t new_ms);
  void reset_alarm();

  Keyspace& keyspace_;
  Key key_;
  const Entry* entry_;
  const BigHash* big_;  // Null if the hash is packed or absent.
};

}  // namespace flywheel
