#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "bus.h"

namespace flywheel::cluster {

// A replica's part in elections: when to stand, and counting the votes.
//
// It stands as soon as a majority can answer, for a manual failover or when its primary is dead and the replicas' final
// offsets make it the best. Otherwise it waits for the primary to be found failed, and then a little longer for each
// sibling that is ahead.
class Election final : private Bus::Listener {
 public:
  explicit Election(Parts& parts);

  // Gives up any attempt.
  void reset();
  // Returns the monotonic time by which it must be called again.
  std::int64_t finish_turn();

 private:
  void on_packet(BusLink& link, Node* sender, const Packet& packet) override;

  void share_final_offset(const Node& primary);
  bool is_best_of_the_dead(const Node& primary) const;
  bool could_win_now(const Node& primary) const;
  std::int64_t stand_at_once();
  std::int64_t stand_in_turn(const Node& primary);
  std::int64_t rank(const Node& primary) const;
  std::int64_t attempt_ns() const;
  void stand();

  Parts& parts_;
  std::uint64_t epoch_ = 0;  // Of the attempt that is under way; 0 if none is.
  std::int64_t stood_ns_ = 0;
  std::set<std::string> voter_ids_;

  std::int64_t next_share_ns_ = 0;
  std::int64_t next_quick_ns_ = 0;
  unsigned quick_attempts_ = 0;
  std::int64_t turn_ns_ = 0;  // When the replica of rank 0 stands; 0 if that is not planned.
};

}  // namespace flywheel::cluster
