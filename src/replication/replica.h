#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "history.h"
#include "introduction.h"
#include "transfer.h"

namespace flywheel {
struct Session;
}

namespace flywheel::replication {

// The error for a replica that cannot be served for now. A plain ERR makes Redis try again without a pause, and with
// the old SYNC, after which it would never acknowledge an offset.
std::string refusal(std::string_view reason);

// A client that has asked for this server's data, and how much it has been given.
class Replica {
 public:
  enum class Stage : std::uint8_t {
    kWaiting,    // For its snapshot to start.
    kPromised,   // It knows the offset, and waits for the first bytes, or for all if it needs their number.
    kReceiving,  // The snapshot.
    kLoading,    // It must say that it has seen the end mark before anything may follow that.
    kStreaming,
    kGone,  // Its connection is closing.
  };

  // `uses_psync` is false after SYNC: such a client is told no offset, and acknowledges none.
  Replica(Context& context, History& history, Session& session, Introduction introduction, bool uses_psync);

  // One of these two comes first.
  void continue_from(std::uint64_t offset);
  void join(std::shared_ptr<Transfer> transfer) { transfer_ = std::move(transfer); }

  // Fills its output up to about `window_bytes`. Returns whether it must be called again at once.
  bool feed(std::size_t window_bytes);
  // Keeps it waiting, or ends its connection if it has been silent for too long.
  void tick();
  void acknowledge(std::uint64_t offset, std::optional<std::uint64_t> synced_offset);
  void drop(std::string_view reason);

  Stage stage() const { return stage_; }
  bool is_online() const { return stage_ == Stage::kLoading || stage_ == Stage::kStreaming; }
  // False for one that takes only a snapshot, or is gone.
  bool follows() const { return !introduction_.wants_only_snapshot && stage_ != Stage::kGone; }
  const Session& session() const { return session_; }
  const std::string& ip() const { return introduction_.ip; }
  std::int64_t port() const { return introduction_.port; }
  std::string name() const;

  // Null unless it is waiting for a snapshot or taking one.
  Transfer* transfer() const { return transfer_.get(); }
  std::uint64_t transfer_offset() const { return transfer_offset_; }
  // From where it will need the stream; nothing if that is not known yet, or if it never will.
  std::optional<std::uint64_t> needed_offset() const;

  bool acknowledges() const { return uses_psync_; }
  // What it has applied, and what of that is safe in its append-only file.
  const std::optional<std::uint64_t>& acknowledged() const { return acknowledged_; }
  const std::optional<std::uint64_t>& synced() const { return synced_; }
  std::int64_t lag_seconds() const { return (context_.now_ns() - acknowledged_ns_) / kNsPerSecond; }
  // How long ago the stream got the first byte that it is known, or by now overdue, to lack.
  std::int64_t lag_ns() const;
  const std::string& zone() const { return introduction_.zone; }

 private:
  // By `time_ns` the stream had reached `offset`.
  struct Mark {
    std::uint64_t offset;
    std::int64_t time_ns;
  };

  void mark_stream();
  std::int64_t unacknowledged_ns() const { return marks_.empty() ? 0 : context_.now_ns() - marks_.front().time_ns; }
  void send(std::string_view bytes);
  void send_from(Spool& spool, std::uint64_t& offset, std::size_t window_bytes);
  void refuse(std::string_view reason);
  void open_snapshot();
  void close_snapshot();

  Context& context_;
  History& history_;
  Session& session_;
  Introduction introduction_;
  bool uses_psync_;
  Stage stage_ = Stage::kWaiting;
  std::shared_ptr<Transfer> transfer_;
  std::uint64_t transfer_offset_ = 0;
  std::uint64_t stream_offset_ = 0;
  std::optional<std::uint64_t> acknowledged_;
  std::optional<std::uint64_t> synced_;
  std::int64_t acknowledged_ns_;
  std::deque<Mark> marks_;  // Past what it has acknowledged.
  std::int64_t reported_lag_ns_ = 0;
  std::int64_t sent_ns_;  // When its output last got anything.
};

}  // namespace flywheel::replication
