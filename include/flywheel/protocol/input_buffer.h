#pragma once

#include <cstddef>
#include <memory_resource>
#include <span>
#include <string_view>

#include "flywheel/base/shared_bytes.h"

namespace flywheel {

// Input that could not be served when it arrived. It holds no memory while it is empty, and grows with the bytes that
// have arrived, never with a length that was only announced.
class InputBuffer {
 public:
  explicit InputBuffer(std::pmr::memory_resource& memory) : memory_(memory) {}

  bool empty() const { return !block_; }
  std::string_view view() const { return held_; }
  std::size_t capacity() const { return block_ ? block_->skipped + block_->capacity : 0; }

  // How long the input must get for the request at its start to get any further.
  void expect(std::size_t bytes) { expected_bytes_ = bytes; }
  bool lacks_expected() const { return view().size() < expected_bytes_; }

  void append(std::string_view bytes);
  // To read straight into the buffer: fill the start of room(), and say how much.
  std::span<char> room(std::size_t at_least);
  void commit(std::size_t bytes) { held_ = {held_.data(), held_.size() + bytes}; }
  void consume(std::size_t bytes);

  // If `part` of view() is big and fills nearly the whole block, gives the block as one that holds just `part`, which
  // saves copying it. view() stays valid, and nothing may be added before the next consume().
  SharedBytes give_away(std::string_view part);

 private:
  void move_to_block(std::size_t capacity);
  std::span<char> spare() const;

  std::pmr::memory_resource& memory_;
  SharedBytes block_;  // Its size stays 0 until it is given away.
  std::string_view held_;
  std::size_t expected_bytes_ = 0;
};

}  // namespace flywheel
