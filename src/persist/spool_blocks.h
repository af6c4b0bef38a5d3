#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "flywheel/base/bytes.h"
#include "flywheel/base/files.h"

// Where a Spool keeps its bytes: in buffers of one size, and in places of that size in a scratch file.
namespace flywheel::spool_blocks {

inline constexpr std::uint64_t kBlockBytes = 64 * kKiB;

using Buffer = std::shared_ptr<char>;

// Straight from the system, since malloc would keep what is freed. Only the pages that are touched cost memory.
Buffer map_buffer(bool will_be_filled);

struct Block {
  Buffer bytes;            // Null while it is only on the disk.
  std::uint64_t slot = 0;  // Its place in the file, in blocks.
};

// The scratch file. Only jobs touch it.
class Disk {
 public:
  explicit Disk(Files& files) : files_(files) {}

  Status write(const std::vector<Block>& blocks);
  Status read(const std::vector<Block>& blocks);
  // A failure costs only room.
  void shorten(std::uint64_t slots);

 private:
  Files& files_;
  std::shared_ptr<File> file_;
};

// Hands out the lowest free place in the file, so that its end empties when less is held.
class Slots {
 public:
  std::uint64_t take();
  void give_back(std::uint64_t slot);
  // Returns whether the file is worth cutting, to file_end().
  bool trim();
  std::uint64_t file_end() const { return file_end_; }

 private:
  std::set<std::uint64_t> free_;
  std::uint64_t used_end_ = 0;
  std::uint64_t file_end_ = 0;
};

}  // namespace flywheel::spool_blocks
