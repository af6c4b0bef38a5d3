#pragma once

#include <optional>

#include "flywheel/store/collection.h"
#include "flywheel/store/member_table.h"

namespace flywheel {

// A set that has outgrown its entry: a table of members with empty values.
class BigSet final : public Collection {
 public:
  static constexpr Type kType = Type::kSet;

  BigSet(Store& store, std::size_t expected_size) : Collection(store), members_(store, expected_size) {}

  std::size_t size() const { return members_.size(); }
  const Table& table() const { return members_.table(); }
  bool contains(std::string_view member) const { return members_.find(members_.key_of(member)) != nullptr; }

  // These return whether the set changed.
  bool add(std::string_view member) { return add(members_.key_of(member)); }
  bool add(const Key& member);
  bool remove(std::string_view member);
  void erase(const Entry& member) { members_.erase(members_.key_of(member.name()), member); }

  Type type() const override { return kType; }
  std::string_view encoding() const override { return "hashtable"; }
  std::size_t weight() const override;
  std::size_t memory_bytes() const override { return sizeof(*this) + members_.memory_bytes(); }
  CollectionRef clone() const override;
  void write_to(ValueSink& sink) const override;
  void freeze() override;
  bool save_some(ValueSink& sink, Budget& budget) override;
  bool compact_some(std::uint64_t& cursor, Budget& budget) override;
  bool release_some(Budget& budget) override { return members_.release_some(budget); }
  const Table* name_table() const override { return &members_.table(); }

 private:
  MemberTable members_;
  std::optional<std::size_t> frozen_size_;  // Until the sink has been told it.
};

}  // namespace flywheel
