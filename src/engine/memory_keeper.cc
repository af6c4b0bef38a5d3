#include "flywheel/engine/memory_keeper.h"

#include <algorithm>
#include <utility>

namespace flywheel {
namespace {

// A round walks all data, so it must gain this share of the heap: a busy server asks for more than a quiet one, or than
// one that is past its limit.
constexpr std::size_t kBusyShare = 10;
constexpr std::size_t kPastLimitShare = 40;
constexpr std::size_t kQuietShare = 64;
constexpr std::size_t kLeastWorthCompacting = 128 * kKiB;

// In reviews. Under traffic, holes are often filled again or grow into whole free slabs, so a busy server waits to see
// that they last.
constexpr unsigned kBusyPatience = 100;
constexpr unsigned kQuietAfter = 2;
constexpr unsigned kRestPerReview = 3;
constexpr unsigned kBusyReviewsPerRelease = 10;

// Between two reviews: commands, and KiB moved.
constexpr std::uint64_t kMostQuietWork = 100;

}  // namespace

bool MemoryKeeper::worth_compacting(bool is_quiet, bool is_past_limit) {
  if (compacting()) {
    rest_ += kRestPerReview;
    return false;
  }
  if (rest_ > 0) {
    --rest_;
    return false;
  }
  const std::size_t reclaimable = heap_.reclaimable_bytes();
  stubborn_bytes_ = std::min(stubborn_bytes_, reclaimable);
  const std::size_t busy_share = is_past_limit ? kPastLimitShare : kBusyShare;
  const std::size_t worth = heap_.active_bytes() / (is_quiet ? kQuietShare : busy_share);
  const bool is_wasteful = reclaimable - stubborn_bytes_ > std::max(worth, kLeastWorthCompacting);
  wasteful_reviews_ = is_wasteful ? wasteful_reviews_ + 1 : 0;
  return is_wasteful && (is_quiet || is_past_limit || wasteful_reviews_ > kBusyPatience);
}

void MemoryKeeper::review(std::size_t limit_bytes) {
  const std::uint64_t work =
      stats_.total_commands_processed + (stats_.total_net_input_bytes + stats_.total_net_output_bytes) / kKiB;
  quiet_reviews_ = work - std::exchange(work_at_review_, work) <= kMostQuietWork ? quiet_reviews_ + 1 : 0;
  const bool is_quiet = quiet_reviews_ >= kQuietAfter;
  const bool is_past_limit = limit_bytes != 0 && heap_.active_bytes() > limit_bytes;
  if (worth_compacting(is_quiet, is_past_limit)) {
    compactor_.start();
    rest_ = kRestPerReview;
  }
  if (++reviews_ % kBusyReviewsPerRelease != 0 && !is_quiet && !is_past_limit) return;
  heap_.free_empty_slabs();
  // Pages that nobody needed since the last time go back; those that are reused all the time cost no page faults.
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
