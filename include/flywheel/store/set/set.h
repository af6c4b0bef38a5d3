#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "flywheel/base/function_ref.h"
#include "flywheel/base/random.h"
#include "flywheel/store/keyspace.h"

// A set has one of three forms, which OBJECT ENCODING calls intset, listpack and hashtable. Adding only ever moves it
// to a later one.
namespace flywheel {

class BigSet;

// The set-max-intset-entries, set-max-listpack-entries and set-max-listpack-value settings.
struct SetLimits {
  std::size_t integers = 512;
  std::size_t packed_members = 128;
  std::size_t packed_member_bytes = 64;
};

// Reads a set of any form. It is valid until the set changes, and a member is lent only for the call that receives it.
class SetView {
 public:
  using Visit = FunctionRef<void(std::string_view)>;

  // Requires a set, or null for the empty one.
  explicit SetView(const Entry* entry);

  std::size_t size() const;
  bool empty() const { return size() == 0; }
  bool contains(std::string_view member) const;

  // A set of integers comes in ascending order, and a packed one in the order of insertion.
  void for_each(Visit visit) const;
  // Stops when `visit` returns false.
  void for_each_while(FunctionRef<bool(std::string_view)> visit) const;
  // For scanning. Null if the set lies in its entry.
  const Table* table() const;

  // Visits `count` different members, each choice being equally likely. Requires that there are so many.
  void sample(Random& random, std::size_t count, Visit visit) const;
  // Draws members independently until `visit` returns false. Requires a member.
  void draw_while(Random& random, FunctionRef<bool(std::string_view)> visit) const;

 private:
  friend class Set;
  friend class SetBuilder;

  SetView(Form form, std::string_view body) : form_(form), body_(body) {}
  explicit SetView(const BigSet& big) : form_(Form::kObject), big_(&big) {}

  Form form_ = Form::kPackedSet;
  std::string_view body_;
  const BigSet* big_ = nullptr;
};

// A set that belongs to no key, for gathering a result. However big, it is freed without a stall.
class SetBuilder {
 public:
  explicit SetBuilder(Store& store);

  void add(std::string_view member);
  SetView view() const;
  // The members in the smallest form that takes them, and so in that form's order.
  SetView smallest_view(const SetLimits& limits);

 private:
  friend class Set;

  CollectionRef members_;
  std::string body_;
};

// Changes the set at one key, for the length of a command. The members passed in must not lie in that set.
class Set {
 public:
  // `entry` is the key's set, or null: the first member then creates it. The caller erases a key that ends up empty.
  Set(Keyspace& keyspace, const Key& key, const Entry* entry, const SetLimits& limits)
      : keyspace_(keyspace), key_(key), entry_(entry), limits_(limits) {}

  // Where the key's entry is now.
  const Entry* entry() const { return entry_; }
  SetView view() const { return SetView(entry_); }
  std::size_t size() const { return view().size(); }

  // Chooses the form for `count` members that are about to be added, of which `first` is one.
  void expect(std::size_t count, std::string_view first);
  // These return whether the set changed.
  bool add(std::string_view member);
  bool remove(std::string_view member);
  // Visits and removes `count` random members. Requires that there are so many.
  void pop(std::size_t count, SetView::Visit visit);

  // Replaces whatever the key holds, and its deadline, by these members in the smallest form that takes them.
  static const Entry* put(Keyspace& keyspace, const Key& key, const Entry* old, SetBuilder members,
                          const SetLimits& limits);

 private:
  bool add_to_integers(std::string_view member);
  bool add_to_packed(std::string_view member);
  void pop_one(SetView::Visit visit);
  void keep_random(std::size_t kept, SetView::Visit visit_others);

  void become(Form form, std::string_view body);
  void become_big(std::size_t expected_size);
  void remove_integer(std::size_t index);
  void remove_packed(const char* item);
  BigSet& edit_big();
  std::int64_t deadline_ms() const { return entry_ != nullptr ? entry_->deadline_ms() : kNoDeadline; }

  Keyspace& keyspace_;
  Key key_;
  const Entry* entry_;
  SetLimits limits_;
};

}  // namespace flywheel
