#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>

#include "flywheel/store/stream/shared_tree.h"

namespace flywheel {

// What a SharedTree does to a single node. A branch's Link acts like an Item, so one function serves both levels.
template <typename Item, typename Key>
struct TreeNodes {
  static_assert(std::is_trivially_copyable_v<Item> && sizeof(Item) % alignof(TreeNode) == 0);
  static constexpr std::size_t kFanout = SharedTree<Item, Key>::kFanout;

  struct Link {
    Key first;
    TreeNode* child;

    const Key& key() const { return first; }
    TreeTotals totals() const { return child->totals; }
    void retain() const { ++child->references; }
    bool release_some(Heap& heap, Budget& budget) { return release_node(heap, child, budget); }
  };

  template <typename Slot>
  static std::span<Slot> slots(TreeNode* node) {
    return {reinterpret_cast<Slot*>(node + 1), node->size};
  }
  static std::span<Item> items(TreeNode* node) { return slots<Item>(node); }
  static std::span<Link> links(TreeNode* node) { return slots<Link>(node); }
  template <typename Action>
  static auto with_slots(TreeNode* node, const Action& action) {
    return node->height == 0 ? action(items(node)) : action(links(node));
  }

  static Key first_key(TreeNode* node) { return node->height == 0 ? items(node)[0].key() : links(node)[0].first; }
  static Link link_to(TreeNode* node) { return {first_key(node), node}; }

  template <typename Slot>
  static TreeTotals totals_of(const Slot& slot) {
    if constexpr (requires { slot.totals(); }) {
      return slot.totals();
    } else {
      return {.count = 1};
    }
  }

  template <typename Slot>
  static TreeTotals sum(std::span<Slot> range) {
    TreeTotals totals;
    for (const Slot& slot : range) {
      totals = totals + totals_of(slot);
    }
    return totals;
  }

  // Most keys are the newest, so the last slot is tried first.
  template <typename Slot>
  static std::size_t count_up_to(std::span<Slot> range, const Key& key) {
    if (range.empty() || !(key < range.back().key())) return range.size();
    const auto is_up_to = [&](const Slot& slot) { return !(key < slot.key()); };
    return std::partition_point(range.begin(), range.end() - 1, is_up_to) - range.begin();
  }
  static std::size_t count_below(TreeNode* leaf, const Key& key) {
    const std::size_t count = count_up_to(items(leaf), key);
    return count > 0 && items(leaf)[count - 1].key() == key ? count - 1 : count;
  }
  // The child that holds the key, or would.
  static std::size_t child_index(TreeNode* branch, const Key& key) {
    return std::max<std::size_t>(count_up_to(links(branch), key), 1) - 1;
  }

  static std::size_t slot_bytes(const TreeNode& node) { return node.height == 0 ? sizeof(Item) : sizeof(Link); }
  static std::size_t bytes(const TreeNode& node) { return sizeof(TreeNode) + node.capacity * slot_bytes(node); }
  static char* slot_address(TreeNode* node, std::size_t index) {
    return reinterpret_cast<char*>(node + 1) + index * slot_bytes(*node);
  }

  static TreeNode* make(Heap& heap, unsigned height, std::size_t capacity) {
    const TreeNode head = {.references = 1,
                           .size = 0,
                           .capacity = static_cast<std::uint8_t>(capacity),
                           .height = static_cast<std::uint8_t>(height)};
    return new (heap.allocate(bytes(head))) TreeNode(head);
  }
  static void free(Heap& heap, TreeNode* node) { heap.free(node, bytes(*node)); }

  // Appends the slots of `from` that follow its first `skipped`.
  static void append(TreeNode* to, TreeNode* from, std::size_t skipped = 0) {
    const std::size_t count = from->size - skipped;
    std::memcpy(slot_address(to, to->size), slot_address(from, skipped), count * slot_bytes(*to));
    to->size = static_cast<std::uint16_t>(to->size + count);
  }

  static void remove(TreeNode* node, std::size_t index, std::size_t count = 1) {
    node->size = static_cast<std::uint16_t>(node->size - count);
    std::memmove(slot_address(node, index), slot_address(node, index + count),
                 (node->size - index) * slot_bytes(*node));
  }

  static TreeNode* copy(Heap& heap, TreeNode* node, std::size_t capacity) {
    TreeNode* const duplicate = make(heap, node->height, capacity);
    append(duplicate, node);
    duplicate->totals = node->totals;
    return duplicate;
  }

  // Gives the right to change the node. Requires that right to its parent.
  static void own(Heap& heap, TreeNode*& node) {
    if (node->references == 1) return;
    --node->references;
    node = copy(heap, node, node->capacity);
    with_slots(node, [](auto range) {
      if constexpr (requires { range[0].retain(); }) {
        for (const auto& slot : range) {
          slot.retain();
        }
      }
    });
  }

  template <typename Slot>
  static bool release_slot(Heap& heap, Slot& slot, Budget& budget) {
    if constexpr (requires { slot.retain(); }) {
      if (budget.exhausted() || !slot.release_some(heap, budget)) return false;
      budget.spend();
    }
    return true;
  }

  static bool release_node(Heap& heap, TreeNode* node, Budget& budget) {
    if (node->references > 1) {
      --node->references;
      return true;
    }
    for (; node->size > 0; --node->size) {
      if (!with_slots(node, [&](auto range) -> bool { return release_slot(heap, range.back(), budget); })) return false;
    }
    free(heap, node);
    return true;
  }

  // Inserts a slot that the node's totals already count. Returns the new right half if the node had to split.
  template <typename Slot>
  static TreeNode* place(Heap& heap, TreeNode*& node, std::size_t index, const Slot& slot) {
    if (node->size == kFanout) return split_and_place(heap, node, index, slot);
    if (node->size == node->capacity) free(heap, std::exchange(node, copy(heap, node, 2 * node->capacity)));
    std::memmove(slot_address(node, index + 1), slot_address(node, index), (node->size - index) * sizeof(Slot));
    std::memcpy(slot_address(node, index), &slot, sizeof(Slot));
    ++node->size;
    return nullptr;
  }

  // Splitting where the slot goes leaves nodes nearly full behind a run of ascending keys.
  template <typename Slot>
  static TreeNode* split_and_place(Heap& heap, TreeNode*& node, std::size_t index, const Slot& slot) {
    const std::size_t kept = std::clamp(index, kFanout / 2, kFanout * 7 / 8);
    TreeNode* right = make(heap, node->height, kFanout);
    append(right, node, kept);
    node->size = static_cast<std::uint16_t>(kept);
    place(heap, index <= kept ? node : right, index <= kept ? index : index - kept, slot);
    right->totals = sum(slots<Slot>(right));
    node->totals = node->totals - right->totals;
    return right;
  }

  // Joins the children at `index` and after it, if the result would still have room to grow.
  static bool merge(Heap& heap, TreeNode* branch, std::size_t index) {
    if (index + 1 == branch->size) return false;
    TreeNode*& left = links(branch)[index].child;
    TreeNode*& right = links(branch)[index + 1].child;
    if (std::size_t{left->size} + right->size > kFanout * 3 / 4) return false;
    own(heap, left);
    own(heap, right);
    append(left, right);
    left->totals = left->totals + right->totals;
    free(heap, right);
    remove(branch, index + 1);
    return true;
  }

  // Restores the invariants after this child has lost items.
  static void mend(Heap& heap, TreeNode* branch, std::size_t index) {
    Link& link = links(branch)[index];
    if (link.child->size == 0) {
      free(heap, link.child);
      remove(branch, index);
      return;
    }
    link.first = first_key(link.child);
    if (link.child->size > kFanout / 2 || merge(heap, branch, index)) return;
    if (index > 0) merge(heap, branch, index - 1);
  }

  static void mend_root(Heap& heap, TreeNode*& root) {
    while (root->height > 0 && root->size == 1) {
      own(heap, root);
      free(heap, std::exchange(root, links(root)[0].child));
    }
    if (root->size == 0) free(heap, std::exchange(root, nullptr));
  }
};

}  // namespace flywheel
