#include "flywheel/engine/memory_keeper.h"

#include <algorithm>
#include <utility>

namespace flywheel {
namespace {

// A round walks all data, so a busy server waits until it gains more by one.
constexpr std::size_t kBusyShare = 10;
constexpr std::size_t kIdleShare = 64;
// Under traffic, holes are often filled again or grow into whole free slabs, so it also waits to see that they last.
constexpr unsigned kBusyPatienceSeconds = 10;
constexpr std::uint64_t kBusyCommandsPerSecond = 1000;
constexpr std::size_t kLeastWorthCompacting = 512 * kKiB;
constexpr unsigned kRestSecondsPerSecond = 3;

}  // namespace

bool MemoryKeeper::worth_compacting(std::size_t limit_bytes) {
  const std::uint64_t commands = stats_.total_commands_processed;
  const bool is_busy = commands - std::exchange(commands_at_review_, commands) > kBusyCommandsPerSecond;
  if (compacting()) {
    rest_seconds_ += kRestSecondsPerSecond;
    return false;
  }
  if (rest_seconds_ > 0) {
    --rest_seconds_;
    return false;
  }
  const std::size_t reclaimable = heap_.reclaimable_bytes();
  stubborn_bytes_ = std::min(stubborn_bytes_, reclaimable);
  const std::size_t share = heap_.pages().active_bytes() / (is_busy ? kBusyShare : kIdleShare);
  const bool is_wasteful = reclaimable - stubborn_bytes_ > std::max(share, kLeastWorthCompacting);
  wasteful_seconds_ = is_wasteful ? wasteful_seconds_ + 1 : 0;
  const bool is_past_limit = limit_bytes != 0 && heap_.pages().active_bytes() > limit_bytes;
  return is_wasteful && (!is_busy || is_past_limit || wasteful_seconds_ > kBusyPatienceSeconds);
}

void MemoryKeeper::review(std::size_t limit_bytes) {
  if (worth_compacting(limit_bytes)) compactor_.start();
  heap_.free_empty_slabs();
  // Pages that nobody needed for a whole second go back; those that are reused all the time cost no page faults.
  const std::size_t idle_bytes = heap_.pages().take_idle_dirty_bytes();
  if (idle_bytes > 0 && !dirty_bytes_to_keep_) dirty_bytes_to_keep_ = heap_.pages().dirty_bytes() - idle_bytes;
}

void MemoryKeeper::purge() {
  compactor_.start();
  dirty_bytes_to_keep_ = 0;
}

void MemoryKeeper::advance(Budget& budget) {
  if (compacting()) {
    if (!compactor_.advance(budget)) return;
    ++stats_.compaction_rounds;
    heap_.free_empty_slabs();
    stubborn_bytes_ = heap_.reclaimable_bytes();
  }
  if (dirty_bytes_to_keep_ && heap_.pages().release_dirty(*dirty_bytes_to_keep_, budget)) dirty_bytes_to_keep_.reset();
}

}  // namespace flywheel
