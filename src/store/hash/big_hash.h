#pragma once

#include <cstdint>
#include <string_view>

#include "flywheel/store/collection.h"
#include "flywheel/store/member_table.h"
#include "flywheel/store/timing_wheel.h"

namespace flywheel {

// A hash that has outgrown its key's entry: one Entry a field, and a wheel of its own while any has a deadline.
// A 16-byte name with a 32-byte value takes 52 bytes and about 8 in the table; a deadline adds 8, and a 5-byte hint.
//
// Invariant: the fields with a deadline are exactly the wheel's armed owners.
class BigHash final : public Collection {
 public:
  static constexpr Type kType = Type::kHash;

  BigHash(Store& store, std::size_t expected_size) : Collection(store), fields_(store, expected_size) {}
  ~BigHash() override { drop_wheel(); }

  const MemberTable& fields() const { return fields_; }
  static Element element_of(const Entry& field) {
    return {.name = field.name(), .value = field.value(), .deadline_ms = field.deadline_ms()};
  }

  // As in MemberTable.
  void put(const Key& name, const Entry* old, std::string_view value, std::int64_t deadline_ms);
  void erase(const Key& name, const Entry& field);
  // Requires that the name is absent.
  void add(const Element& field) { put(fields_.key_of(field.name), nullptr, field.value, field.deadline_ms); }

  // When expire_some() next has work, which may be only to move or sweep hints; TimingWheel::kNever if it has none.
  std::int64_t next_due_ms() const { return wheel_ != nullptr ? wheel_->next_due_ms() : TimingWheel::kNever; }
  // What the key's alarm must be set to.
  std::int64_t alarm_ms() const;
  void expire_some(Budget& budget, FunctionRef<void(std::string_view name)> expired);

  void check_invariants() const;

  Type type() const override { return kType; }
  std::string_view encoding() const override { return "hashtable"; }
  std::size_t weight() const override;
  std::size_t memory_bytes() const override;
  CollectionRef clone() const override;
  void write_to(ValueSink& sink) const override;
  void freeze() override;
  bool save_some(ValueSink& sink, Budget& budget) override;
  bool compact_some(std::uint64_t& cursor, Budget& budget) override;
  bool release_some(Budget& budget) override;
  const Table* name_table() const override { return &fields_.table(); }

 private:
  // What ValueSink::begin() has yet to be told of the frozen contents.
  struct Opening {
    bool pending = false;
    bool has_deadlines = false;
    std::size_t size = 0;
  };

  std::size_t deadline_count() const { return wheel_ != nullptr ? wheel_->armed_count() : 0; }
  void tend_wheel();
  void prefetch(std::span<const KeyHash> hints) const;
  void refile(KeyHash hint, const Entry& field);
  const Entry* owner_of(KeyHash hint, WheelNote note) const;
  TimingWheel& wheel();
  void drop_wheel_if_idle();
  void drop_wheel();

  MemberTable fields_;
  TimingWheel* wheel_ = nullptr;  // Owned, in Store::structures().
  Opening opening_;
};

}  // namespace flywheel
