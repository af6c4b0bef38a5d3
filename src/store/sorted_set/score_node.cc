#include "score_node.h"

#include <cstring>

namespace flywheel {
namespace {

// The ranges may overlap.
void copy_slots(const ScoreNode& source, unsigned from, ScoreNode& target, unsigned to, unsigned slots) {
  const auto copy = [&](const auto& source_column, auto& target_column) {
    std::memmove(target_column.data() + to, source_column.data() + from, slots * sizeof(source_column[0]));
  };
  copy(source.scores, target.scores);
  copy(source.high_refs, target.high_refs);
  copy(source.low_refs, target.low_refs);
  if (source.height > 0) copy(as_branch(source).children, as_branch(target).children);
}

}  // namespace

std::size_t ScoreNode::count() const {
  if (height == 0) return size;
  std::size_t total = 0;
  for (unsigned slot = 0; slot < size; ++slot) {
    total += as_branch(*this).children[slot].count;
  }
  return total;
}

void ScoreNode::open(unsigned at, unsigned slots) {
  copy_slots(*this, at, *this, at + slots, size - at);
  size = static_cast<std::uint8_t>(size + slots);
}

void ScoreNode::close(unsigned at, unsigned slots) {
  copy_slots(*this, at + slots, *this, at, size - at - slots);
  size = static_cast<std::uint8_t>(size - slots);
}

void ScoreNode::share_with(ScoreNode& next, unsigned new_size) {
  if (new_size < size) {
    const unsigned given = size - new_size;
    next.open(0, given);
    copy_slots(*this, new_size, next, 0, given);
  } else {
    const unsigned taken = new_size - size;
    copy_slots(next, 0, *this, size, taken);
    next.close(0, taken);
  }
  size = static_cast<std::uint8_t>(new_size);
}

}  // namespace flywheel
