#include "manual_failover.h"

#include <fmt/core.h>

#include "election.h"
#include "flywheel/engine/pause.h"
#include "flywheel/engine/server_state.h"
#include "flywheel/engine/shutdown.h"
#include "flywheel/replication/replication.h"
#include "gossip.h"
#include "parts.h"
#include "standings.h"

namespace flywheel::cluster {

ManualFailover::ManualFailover(Parts& parts) : parts_(parts) {
  parts.bus.add(*this);
  parts.engine.shutdown().wait_for(
      [this](const Shutdown::Options& options) { return !options.by_signal || hand_over(); });
}

std::int64_t ManualFailover::timeout_ns() const { return parts_.options.manual_failover_timeout_ms * kNsPerMs; }

Status ManualFailover::start(Form form) {
  Node* const primary = parts_.myself().primary;
  if (parts_.myself().has(kPrimaryNode)) return Error{"ERR You should send CLUSTER FAILOVER to a replica"};
  if (primary == nullptr) return Error{"ERR I'm a replica but my master is unknown to me"};
  if (form == Form::kCoordinated && (primary->has(kFailed) || !is_connected(*primary))) {
    return Error{"ERR Master is down or failed, please use CLUSTER FAILOVER FORCE"};
  }
  reset();
  parts_.election->reset();
  if (form == Form::kTakeover) {
    parts_.log("Taking over without an election");
    parts_.take_over(parts_.topology.current_epoch + 1);
    return Status::ok();
  }
  parts_.log(form == Form::kForce ? "Taking over without waiting for the primary"
                                  : "Asking the primary to pause, to take over");
  ends_ns_ = parts_.now_ns() + timeout_ns();
  is_ready_ = form == Form::kForce;
  if (is_ready_) return Status::ok();
  // A primary ignores the request unless a heartbeat has told it whose replica this is. One that has just met this node
  // may list it as a replica, and not know that yet.
  parts_.gossip->ping(*primary);
  parts_.bus.send(primary->outbound, parts_.bus.packet(PacketType::kManualStart));
  return Status::ok();
}

// A MIGRATE that is under way has yet to delete its keys, so the offset is not final until it has ended.
bool ManualFailover::has_paused_writes() const {
  return !successor_id_.empty() && !parts_.engine.pause().has(Pause::Reason::kMigration);
}

void ManualFailover::reset() {
  if (!successor_id_.empty()) parts_.engine.pause().set(Pause::Reason::kFailover, false);
  ends_ns_ = 0;
  successor_id_.clear();
  final_offset_.reset();
  is_ready_ = false;
}

void ManualFailover::pause_for(Node& replica) {
  parts_.log(fmt::format("Writes are paused for replica {} to take over", replica.label()));
  // It outlasts the replica's attempt, so that a late win still loses nothing.
  ends_ns_ = parts_.now_ns() + 2 * timeout_ns();
  successor_id_ = replica.id;
  parts_.engine.pause().set(Pause::Reason::kFailover, true);
  told_ns_ = 0;
}

void ManualFailover::on_packet(BusLink& /*link*/, Node* sender, const Packet& packet) {
  if (sender == nullptr) return;
  const Node& myself = parts_.myself();
  if (packet.type == PacketType::kManualStart && sender->primary == &myself && myself.has(kPrimaryNode))
    pause_for(*sender);
  if (sender != myself.primary) return;
  if (ends_ns_ != 0 && (packet.flags & kWritesPaused) != 0) final_offset_ = packet.offset;
  const bool is_asked = packet.type == PacketType::kHandOver || packet.type == PacketType::kTakeOver;
  if (is_asked && ends_ns_ == 0 && !parts_.engine.shutdown().waiting()) {
    const Status started = start(packet.type == PacketType::kHandOver ? Form::kCoordinated : Form::kForce);
    if (!started) parts_.log(fmt::format("Not taking over as the primary asks: {}", started.message()));
  }
}

std::int64_t ManualFailover::finish_turn() {
  if (ends_ns_ == 0) return kNeverNs;
  constexpr std::int64_t kTellNs = 100 * kNsPerMs;
  if (parts_.now_ns() >= ends_ns_) {
    parts_.log("The manual failover has timed out");
    reset();
    parts_.election->reset();
    return kNeverNs;
  }
  Node* const successor = parts_.topology.find(successor_id_);
  if (successor != nullptr && parts_.now_ns() - told_ns_ >= kTellNs) {
    told_ns_ = parts_.now_ns();
    parts_.gossip->ping(*successor);
  }
  const bool has_it_all =
      final_offset_ && parts_.replication.link().is_up && parts_.replication.offset() >= *final_offset_;
  is_ready_ = is_ready_ || has_it_all;
  // Replication has its turn later, so the offset is looked at again soon.
  return final_offset_ && !is_ready_ ? parts_.now_ns() + kNsPerMs : ends_ns_;
}

bool ManualFailover::hand_over() {
  const Node& myself = parts_.myself();
  if (!parts_.options.hands_over || !myself.votes() || !parts_.has_loaded || parts_.engine.state().is_withholding())
    return true;
  const auto is_fit = [](const Node* replica) {
    return is_flywheel(*replica) && !replica->has(kSuspected | kFailed | kNoFailover);
  };
  if (const Node* const heir = parts_.topology.find(heir_id_); heir != nullptr && is_fit(heir)) {
    const std::int64_t waited_ns = parts_.now_ns() - heir_asked_ns_;
    // Later still, it is a new shutdown, after one that was aborted.
    if (waited_ns < 2 * timeout_ns()) return waited_ns >= timeout_ns();
  }
  const Node* best = nullptr;
  for (const Node* const replica : parts_.topology.replicas_of(myself)) {
    if (is_fit(replica) && (best == nullptr || Standings::is_better(replica->offset, *replica, best->offset, *best)))
      best = replica;
  }
  if (best == nullptr) return true;
  parts_.log(fmt::format("Handing over to replica {} before stopping", best->label()));
  heir_id_ = best->id;
  heir_asked_ns_ = parts_.now_ns();
  parts_.bus.send_short(best->outbound, PacketType::kHandOver);
  return false;
}

}  // namespace flywheel::cluster
