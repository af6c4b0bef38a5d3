#include "election.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "failures.h"
#include "gossip.h"
#include "manual_failover.h"
#include "parts.h"
#include "standings.h"

namespace flywheel::cluster {
namespace {

constexpr std::int64_t kShareNs = 100 * kNsPerMs;
constexpr std::int64_t kFreshNs = kNsPerSecond;
constexpr std::int64_t kFirstRetryNs = 150 * kNsPerMs;
constexpr unsigned kMostDoublings = 8;
// For the news of the failure to reach every voter; as much again is added at random.
constexpr std::int64_t kLeastDelayNs = 500 * kNsPerMs;
constexpr std::int64_t kDelayPerRankNs = kNsPerSecond;

}  // namespace

Election::Election(Parts& parts) : parts_(parts) { parts.bus.add(*this); }

void Election::reset() {
  epoch_ = 0;
  stood_ns_ = next_share_ns_ = next_quick_ns_ = turn_ns_ = 0;
  quick_attempts_ = 0;
}

std::int64_t Election::attempt_ns() const { return std::max(2 * parts_.options.node_timeout_ns(), 2 * kNsPerSecond); }

std::int64_t Election::finish_turn() {
  const Node* const primary = parts_.myself().primary;
  if (primary == nullptr || primary->slot_count == 0 || !parts_.has_loaded) return kNeverNs;
  if (parts_.manual_failover->is_ready()) return could_win_now(*primary) ? stand_at_once() : kNeverNs;
  if (!primary->has(kFailed) && !parts_.failures->is_dead(*primary)) {
    reset();
    return kNeverNs;
  }
  const Standing own = parts_.standings->own();
  if (own.is_final) share_final_offset(*primary);
  if (!own.may_stand) return kNeverNs;
  if (own.is_final && is_best_of_the_dead(*primary) && could_win_now(*primary)) return stand_at_once();
  return primary->has(kFailed) ? stand_in_turn(*primary) : kNeverNs;
}

void Election::share_final_offset(const Node& primary) {
  if (parts_.now_ns() < next_share_ns_) return;
  next_share_ns_ = parts_.now_ns() + kShareNs;
  for (Node* const sibling : parts_.topology.replicas_of(primary)) {
    parts_.standings->tell(sibling->outbound);
  }
}

bool Election::is_best_of_the_dead(const Node& primary) const {
  const Node& myself = parts_.myself();
  for (const Node* const sibling : parts_.topology.replicas_of(primary)) {
    if (sibling == &myself || sibling->has(kFailed) || parts_.failures->is_dead(*sibling)) continue;
    const Standing* const its = parts_.standings->of(*sibling, primary);
    if (its == nullptr || !its->is_final || parts_.now_ns() - its->received_ns > kFreshNs) return false;
    if (its->may_stand && Standings::is_better(its->offset, *sibling, parts_.standings->own_offset(), myself))
      return false;
  }
  return true;
}

// Redis and Valkey vote only for a manual failover or a primary that is found failed, and only on a link that they have
// opened. Redis counts a vote that it could not send as given, and gives no other in that shard for two node time-outs.
bool Election::could_win_now(const Node& primary) const {
  const bool convinces_peers = parts_.manual_failover->is_ready() || primary.has(kFailed);
  const auto would_vote = [&](const auto& named) {
    const Node& node = named.second;
    return node.votes() && is_connected(node) && (is_flywheel(node) || (convinces_peers && node.inbound != nullptr));
  };
  return std::cmp_greater_equal(std::ranges::count_if(parts_.topology.nodes(), would_vote), parts_.topology.quorum());
}

// The votes may be split with another shard's replica, so it tries again soon, and then ever more patiently.
std::int64_t Election::stand_at_once() {
  if (parts_.now_ns() < next_quick_ns_) return next_quick_ns_;
  const std::int64_t patience_ns = std::min(kFirstRetryNs << std::min(quick_attempts_++, kMostDoublings), attempt_ns());
  next_quick_ns_ = parts_.now_ns() + patience_ns +
                   static_cast<std::int64_t>(parts_.random.below(static_cast<std::uint64_t>(patience_ns)));
  stand();
  return next_quick_ns_;
}

std::int64_t Election::rank(const Node& primary) const {
  return std::ranges::count_if(parts_.topology.replicas_of(primary), [&](const Node* sibling) {
    return !sibling->has(kMyself | kFailed | kNoFailover) && sibling->offset > parts_.standings->own_offset();
  });
}

std::int64_t Election::stand_in_turn(const Node& primary) {
  const std::int64_t now_ns = parts_.now_ns();
  if (turn_ns_ == 0) {
    if (stood_ns_ != 0 && quick_attempts_ == 0 && now_ns < stood_ns_ + 2 * attempt_ns()) return kNeverNs;
    quick_attempts_ = 0;
    turn_ns_ = now_ns + kLeastDelayNs + static_cast<std::int64_t>(parts_.random.below(kLeastDelayNs));
    parts_.gossip->announce();  // So that the siblings rank themselves by this offset.
  }
  const std::int64_t own_turn_ns = turn_ns_ + rank(primary) * kDelayPerRankNs;
  if (now_ns < own_turn_ns) return own_turn_ns;
  stand();
  return kNeverNs;
}

void Election::stand() {
  Topology& topology = parts_.topology;
  epoch_ = ++topology.current_epoch;
  topology.changed();
  stood_ns_ = parts_.now_ns();
  turn_ns_ = 0;
  voter_ids_.clear();
  parts_.log(fmt::format("Asking for votes in epoch {}, at offset {}", epoch_, parts_.standings->own_offset()));
  const SlotSet slots = parts_.myself().head().slots.without(topology.disowned);
  Packet request = parts_.bus.packet(PacketType::kVoteRequest);
  request.slots = slots.bytes();
  if (parts_.manual_failover->is_ready()) request.flags |= kForcesVote;
  parts_.bus.broadcast(request);
}

void Election::on_packet(BusLink& /*link*/, Node* sender, const Packet& packet) {
  if (sender == nullptr || packet.type != PacketType::kVote || !sender->votes() || parts_.myself().primary == nullptr)
    return;
  if (epoch_ == 0 || packet.current_epoch != epoch_ || parts_.now_ns() - stood_ns_ > attempt_ns()) return;
  voter_ids_.insert(sender->id);
  // A voter that has been replaced since must not count beside its successor.
  std::erase_if(voter_ids_, [this](const std::string& id) {
    const Node* const voter = parts_.topology.find(id);
    return voter == nullptr || !voter->votes();
  });
  if (voter_ids_.size() < parts_.topology.quorum()) return;
  parts_.log(fmt::format("Won the election of epoch {}", epoch_));
  parts_.take_over(epoch_);
}

}  // namespace flywheel::cluster
