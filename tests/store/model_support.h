#pragma once

// What the model tests of the store's core share.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "flywheel/base/random.h"
#include "flywheel/store/keyspace.h"
#include "flywheel/store/member_table.h"
#include "harness/long_form.h"

namespace flywheel::model {

inline constexpr std::int64_t kStartMs = 1'700'000'000'000;

// A count of steps or keys, which the long form multiplies.
inline std::size_t scaled(std::size_t quick, std::size_t factor = 20) { return long_form() ? quick * factor : quick; }

inline std::string numbered(std::string_view prefix, std::uint64_t number) {
  return std::string(prefix) + std::to_string(number);
}

// Bytes that differ from call to call and along their length, so that a misplaced copy shows.
inline std::string random_bytes(Random& random, std::size_t size) {
  std::string bytes(round_up(size, 8), '\0');
  for (std::size_t at = 0; at < size; at += 8) {
    store(&bytes[at], random.next());
  }
  bytes.resize(size);
  return bytes;
}

// From 0 to 2^bits - 1, with every order of magnitude equally likely.
inline std::uint64_t any_magnitude(Random& random, unsigned bits) {
  return random.below(std::uint64_t{1} << random.below(bits + 1));
}

// Calls `step(budget)` with a fresh budget of `units` until it returns true, and returns how many calls that took.
template <typename Step>
std::size_t in_slices(std::int64_t units, const Step& step) {
  for (std::size_t slices = 1;; ++slices) {
    Budget budget(units);
    if (step(budget)) return slices;
  }
}

// One database, addressed by name.
struct Keys {
  Keyspace& keyspace;

  Key key(std::string_view name) const { return keyspace.store().hasher().key(name); }
  const Entry* find(std::string_view name) const { return keyspace.find(key(name)); }
  const Entry* set(std::string_view name, std::string_view text, std::int64_t deadline_ms = kNoDeadline) const {
    return keyspace.put_string(key(name), find(name), text, deadline_ms);
  }
  void erase(std::string_view name) const {
    if (const Entry* const entry = find(name)) keyspace.erase(key(name), *entry);
  }
};

using Fields = std::map<std::string, std::string>;

// The plainest Collection, so that the core is tested apart from the real types.
class PlainHash final : public Collection {
 public:
  static constexpr Type kType = Type::kHash;

  explicit PlainHash(Store& store) : Collection(store), members_(store) {}

  void set(std::string_view name, std::string_view value) {
    const Key member = members_.key_of(name);
    members_.put(member, members_.find(member), value);
  }

  void erase(std::string_view name) {
    const Key member = members_.key_of(name);
    if (const Entry* const entry = members_.find(member)) members_.erase(member, *entry);
  }

  Type type() const override { return kType; }
  std::string_view encoding() const override { return "hashtable"; }
  std::size_t weight() const override { return members_.size(); }
  std::size_t memory_bytes() const override { return members_.memory_bytes(); }

  CollectionRef clone() const override {
    CollectionRef copy = make_collection<PlainHash>(store());
    members_.table().for_each([&](Entry& entry) { copy.as<PlainHash>().set(entry.name(), entry.value()); });
    return copy;
  }

  void write_to(ValueSink& sink) const override {
    members_.table().for_each([&](Entry& entry) { sink.element({.name = entry.name(), .value = entry.value()}); });
  }

  void freeze() override { members_.freeze(); }

  bool save_some(ValueSink& sink, Budget& budget) override {
    return members_.save_some(
        budget, [&](const Entry& entry) { sink.element({.name = entry.name(), .value = entry.value()}); });
  }

  bool compact_some(std::uint64_t& cursor, Budget& budget) override {
    return members_.compact_some(cursor, budget, [](const Entry&, const Entry&) {});
  }

  bool release_some(Budget& budget) override { return members_.release_some(budget); }

 private:
  MemberTable members_;
};

}  // namespace flywheel::model
