#include "replica.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "flywheel/engine/sessions.h"

namespace flywheel::replication {
namespace {

std::string ip_of(std::string_view address) {
  address = address.substr(0, address.rfind(':'));
  return std::string(address.starts_with('[') ? address.substr(1, address.size() - 2) : address);
}

}  // namespace

std::string refusal(std::string_view reason) { return fmt::format("NOMASTERLINK {}", reason); }

Replica::Replica(Context& context, History& history, Session& session, Introduction introduction, bool uses_psync)
    : context_(context),
      history_(history),
      session_(session),
      introduction_(std::move(introduction)),
      uses_psync_(uses_psync),
      acknowledged_ns_(context.now_ns()),
      sent_ns_(context.now_ns()) {
  if (introduction_.ip.empty()) introduction_.ip = ip_of(session.peer_address);
  session.set(kReplica);
  // Until now it was a client.
  context.traffic.from_replicas -= session.bytes_in;
  context.traffic.to_replicas -= session.bytes_out;
}

std::string Replica::name() const { return fmt::format("{}:{}", ip(), port()); }

void Replica::continue_from(std::uint64_t offset) {
  std::string line = "+CONTINUE";
  if (introduction_.reads_new_id) line += " " + history_.id();
  // So that it knows when it has caught up.
  if (introduction_.reads_new_id && introduction_.is_flywheel) line += fmt::format(" {}", history_.offset());
  send(line + "\r\n");
  stream_offset_ = offset;
  acknowledged_ = offset;
  stage_ = Stage::kStreaming;
}

std::optional<std::uint64_t> Replica::needed_offset() const {
  if (!follows()) return std::nullopt;
  if (!transfer_) return stream_offset_;
  return transfer_->has_started() ? std::optional(transfer_->start_offset()) : std::nullopt;
}

void Replica::send(std::string_view bytes) {
  context_.engine.sessions().expect_output(session_);
  session_.output.append(bytes);
  sent_ns_ = context_.now_ns();
}

void Replica::send_from(Spool& spool, std::uint64_t& offset, std::size_t window_bytes) {
  while (session_.output.size() < window_bytes && offset < spool.end()) {
    const std::string_view bytes = spool.read(offset).substr(0, window_bytes - session_.output.size());
    if (bytes.empty()) return;
    send(bytes);
    offset += bytes.size();
    context_.counters.total_net_repl_output_bytes += bytes.size();
  }
}

void Replica::drop(std::string_view reason) {
  if (std::exchange(stage_, Stage::kGone) == Stage::kGone) return;
  context_.log().notice(fmt::format("Disconnecting replica {}: {}", name(), reason));
  transfer_.reset();
  context_.engine.sessions().close(session_);
}

void Replica::refuse(std::string_view reason) {
  context_.log().warning(fmt::format("No snapshot can be sent to replica {}: {}", name(), reason));
  // Once the snapshot has begun, words would be taken for a part of it.
  if (stage_ != Stage::kReceiving) {
    context_.engine.sessions().push_to(session_).error(refusal(fmt::format("The snapshot failed: {}", reason)));
  }
  stage_ = Stage::kGone;
  transfer_.reset();
  context_.engine.sessions().close_after_reply(session_);
}

void Replica::open_snapshot() {
  if (introduction_.reads_end_mark) {
    if (transfer_->bytes().end() == 0) return;
    send(fmt::format("$EOF:{}\r\n", transfer_->end_mark()));
  } else if (transfer_->is_complete()) {
    send(fmt::format("${}\r\n", transfer_->bytes().end()));
  } else {
    if (const Status room = transfer_->check_room(); !room) refuse(room.message());
    return;
  }
  stage_ = Stage::kReceiving;
}

void Replica::close_snapshot() {
  if (introduction_.reads_end_mark) send(transfer_->end_mark());
  context_.log().notice(fmt::format("Sent a snapshot of {} bytes to replica {}", transfer_offset_, name()));
  stream_offset_ = transfer_->start_offset();
  transfer_.reset();
  acknowledged_ns_ = context_.now_ns();
  stage_ = introduction_.reads_end_mark ? Stage::kLoading : Stage::kStreaming;
  if (!introduction_.wants_only_snapshot) return;
  stage_ = Stage::kGone;
  context_.engine.sessions().close_after_reply(session_);
}

bool Replica::feed(std::size_t window_bytes) {
  if (transfer_ && !transfer_->failure().empty()) refuse(transfer_->failure());
  if (stage_ == Stage::kWaiting && transfer_->has_started()) {
    if (uses_psync_) send(fmt::format("+FULLRESYNC {} {}\r\n", history_.id(), transfer_->start_offset()));
    stage_ = Stage::kPromised;
  }
  if (stage_ == Stage::kPromised) open_snapshot();
  bool has_more = false;
  if (stage_ == Stage::kReceiving) {
    send_from(transfer_->bytes(), transfer_offset_, window_bytes);
    has_more = transfer_offset_ < transfer_->bytes().end();
    if (!has_more && transfer_->is_complete()) close_snapshot();
  }
  if (stage_ == Stage::kStreaming) {
    if (const std::optional<std::string_view> what = history_.novelties().find_after(stream_offset_, introduction_);
        what && uses_psync_) {
      drop(fmt::format("it needs a full sync, since it would not understand {}", *what));
      return false;
    }
    send_from(*history_.backlog(), stream_offset_, window_bytes);
    has_more = stream_offset_ < history_.offset();
  }
  // The flush may empty its output, and nothing would tell of that.
  return has_more && session_.has(kAwaitsFlush);
}

// The longer it is behind, the sparser the marks, so that they stay few.
void Replica::mark_stream() {
  constexpr std::int64_t kMarksPerLag = 64;
  const std::uint64_t known = marks_.empty() ? acknowledged_.value_or(0) : marks_.back().offset;
  if (!uses_psync_ || history_.offset() <= known) return;
  if (!marks_.empty() && context_.now_ns() - marks_.back().time_ns < unacknowledged_ns() / kMarksPerLag) return;
  marks_.push_back({.offset = history_.offset(), .time_ns = context_.now_ns()});
}

std::int64_t Replica::lag_ns() const { return std::max(reported_lag_ns_, unacknowledged_ns() - kNsPerSecond); }

void Replica::tick() {
  mark_stream();
  const std::int64_t now_ns = context_.now_ns();
  if (stage_ == Stage::kWaiting || stage_ == Stage::kPromised) {
    if (now_ns - sent_ns_ >= kNsPerSecond / 2 && session_.output.empty()) send("\n");
  } else if (stage_ == Stage::kReceiving) {
    const bool is_owed = transfer_offset_ < transfer_->bytes().end();
    if (is_owed && now_ns - std::max(sent_ns_, session_.active_ns) > context_.timeout_ns()) {
      drop("it has stopped taking its snapshot");
    }
  } else if (uses_psync_ && now_ns - std::max(acknowledged_ns_, session_.active_ns) > context_.timeout_ns()) {
    drop("it has been silent for longer than 'repl-timeout'");
  }
}

void Replica::acknowledge(std::uint64_t offset, std::optional<std::uint64_t> synced_offset) {
  if (!is_online()) return;
  stage_ = Stage::kStreaming;
  acknowledged_ns_ = context_.now_ns();
  acknowledged_ = std::max(acknowledged_.value_or(0), offset);
  synced_ = std::max(synced_, synced_offset);
  while (!marks_.empty() && marks_.front().offset <= offset) {
    marks_.pop_front();
  }
  reported_lag_ns_ = unacknowledged_ns();
}

}  // namespace flywheel::replication
