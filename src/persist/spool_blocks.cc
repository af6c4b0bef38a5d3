#include "spool_blocks.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace flywheel::spool_blocks {

Buffer map_buffer(bool will_be_filled) {
  void* const pages = ::mmap(nullptr, kBlockBytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | (will_be_filled ? MAP_POPULATE : 0), -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<char*>(pages), [](char* mapped) { ::munmap(mapped, kBlockBytes); }};
}

Status Disk::write(const std::vector<Block>& blocks) {
  if (file_ == nullptr) file_ = FW_TRY(files_.open_scratch(files_.working_directory()));
  for (const Block& block : blocks) {
    FW_TRY(file_->write_at(block.slot * kBlockBytes, {block.bytes.get(), kBlockBytes}));
  }
  return Status::ok();
}

Status Disk::read(const std::vector<Block>& blocks) {
  for (const Block& block : blocks) {
    const std::size_t got = FW_TRY(file_->read_at(block.slot * kBlockBytes, {block.bytes.get(), kBlockBytes}));
    if (got < kBlockBytes) return Error{"The file has been cut short"};
  }
  return Status::ok();
}

void Disk::shorten(std::uint64_t slots) {
  if (slots == 0) file_.reset();
  if (file_ != nullptr) static_cast<void>(file_->truncate(slots * kBlockBytes));
}

std::uint64_t Slots::take() {
  const std::uint64_t slot = free_.empty() ? used_end_++ : free_.extract(free_.begin()).value();
  file_end_ = std::max(file_end_, used_end_);
  return slot;
}

void Slots::give_back(std::uint64_t slot) {
  free_.insert(slot);
  while (used_end_ > 0 && free_.erase(used_end_ - 1) > 0) {
    --used_end_;
  }
}

bool Slots::trim() {
  if (file_end_ - used_end_ <= used_end_ / 4) return false;
  file_end_ = used_end_;
  return true;
}

}  // namespace flywheel::spool_blocks
