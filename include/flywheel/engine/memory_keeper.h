#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "flywheel/engine/stats.h"
#include "flywheel/store/compactor.h"

namespace flywheel {

// Decides when to compact, and when free pages go back to the system.
class MemoryKeeper {
 public:
  MemoryKeeper(Dataset& dataset, Stats& stats) : heap_(dataset.store().heap()), stats_(stats), compactor_(dataset) {}

  void also_compact(Compactor::Extra extra) { compactor_.set_extra(std::move(extra)); }

  // Ten times a second. `limit_bytes` is `maxmemory`.
  void review(std::size_t limit_bytes);
  // MEMORY PURGE: compacts, and then releases every free page. It is over when busy() is false.
  void purge();

  bool compacting() const { return compactor_.running(); }
  bool busy() const { return compacting() || dirty_bytes_to_keep_.has_value(); }
  void advance(Budget& budget);

 private:
  bool worth_compacting(bool is_quiet, bool is_past_limit);

  Heap& heap_;
  Stats& stats_;
  Compactor compactor_;
  std::optional<std::size_t> dirty_bytes_to_keep_;
  std::size_t stubborn_bytes_ = 0;  // Reclaimable on paper, but left by the last round.
  std::uint64_t work_at_review_ = 0;
  std::uint64_t reviews_ = 0;
  std::uint64_t quiet_reviews_ = 0;  // These two count how many in a row.
  std::uint64_t wasteful_reviews_ = 0;
  unsigned rest_ = 0;  // Reviews to let pass before the next round.
};

}  // namespace flywheel
