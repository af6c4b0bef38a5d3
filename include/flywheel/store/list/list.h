#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "flywheel/base/function_ref.h"
#include "flywheel/store/keyspace.h"

// A list is packed into its key's entry (OBJECT ENCODING says listpack) until it passes the limit. It is then a deque
// of chunks (quicklist), until it has shrunk to half the limit.
namespace flywheel {

class BigList;
struct RunEdit;

enum class ListEnd : std::uint8_t { kFront, kBack };

// The list-max-listpack-size setting: a number of items, or -1 to -5 for 4 to 64 KiB of Redis's listpack format.
struct ListLimit {
  std::int64_t setting = -2;
};

// Reads a list of either form. An item is lent only for the call that receives it, which must not change the list.
class ListView {
 public:
  // Requires a list, or null for the empty one.
  explicit ListView(const Entry* entry) : entry_(entry) {}

  const Entry* entry() const { return entry_; }
  std::size_t size() const;
  bool empty() const { return size() == 0; }

  // Passes over `skipped` items at that end, and visits the next `count` going inward. Requires that there are so many.
  void for_each(ListEnd from, std::size_t skipped, std::size_t count, FunctionRef<void(std::string_view)> visit) const;

  // Looks at up to `most_compared` items from that end, and reports the index of each one equal to `text` until `found`
  // returns false. Indexes count from the front.
  void find(std::string_view text, ListEnd from, std::size_t most_compared,
            FunctionRef<bool(std::size_t index)> found) const;

  // O(size()); for tests.
  void check_invariants() const;

 protected:
  const Entry* entry_;
};

// Changes the list at one key, for the length of a command. The text passed in must not lie in that list.
class List : public ListView {
 public:
  // `entry` is the key's list, or null: the first push then creates it. The caller erases a key that ends up empty.
  List(Keyspace& keyspace, const Key& key, const Entry* entry, ListLimit limit)
      : ListView(entry), keyspace_(keyspace), key_(key), limit_(limit) {}

  // Replaces whatever the key holds, and its deadline, by these items.
  static const Entry* put(Keyspace& keyspace, const Key& key, const Entry* old, std::span<const std::string_view> texts,
                          ListLimit limit);

  // One after the other, so the last ends up outermost.
  void push(ListEnd end, std::span<const std::string_view> texts);
  // Requires so many. Its time does not grow with `count`: a long stretch is freed over the next turns.
  void drop(ListEnd end, std::size_t count);

  // These three require that the item at `index` exists.
  void replace(std::size_t index, std::string_view text) { edit_item(index, 0, 1, text); }
  void insert_before(std::size_t index, std::string_view text) { edit_item(index, 0, 0, text); }
  void insert_after(std::size_t index, std::string_view text) { edit_item(index, 1, 0, text); }

  // Removes the first `most` items from that end that equal `text`, and returns how many there were.
  std::size_t remove(std::string_view text, ListEnd from, std::size_t most);

 private:
  void edit_item(std::size_t index, std::size_t passed, std::size_t removed, std::string_view text);
  void apply(std::size_t first_index, const RunEdit& edit);
  // Leaves the packed form if these would take the list past the limit.
  void make_room(std::span<const std::string_view> texts);
  void pack_if_small();
  BigList& edit_big();
  std::int64_t deadline_ms() const { return entry_ != nullptr ? entry_->deadline_ms() : kNoDeadline; }

  Keyspace& keyspace_;
  Key key_;
  ListLimit limit_;
};

}  // namespace flywheel
