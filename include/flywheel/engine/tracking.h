#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "flywheel/engine/call.h"
#include "flywheel/engine/session.h"

namespace flywheel {

class Broadcasts;
class Sessions;
class TrackingTable;

// Client-side caching: tells sessions when keys that they may have cached change, in whichever database. A session
// either hears once of each key that it has read, or, at the end of the turn, of all keys that have its prefixes.
// A session has a Client exactly while it is kTracking.
class Tracking final : private FeedListener {
 public:
  enum class Mode : std::uint8_t { kDefault, kOptIn, kOptOut, kBroadcast };
  using Prefixes = std::pmr::set<std::pmr::string, std::less<>>;

  struct Options {
    Mode mode = Mode::kDefault;
    bool no_loop = false;           // It is not told of its own changes.
    std::uint64_t redirect_id = 0;  // The session that is told in its place; 0 for none.
  };

  struct Client {
    Session& session;
    Prefixes prefixes;
    Options options;
    bool opted = false;  // CLIENT CACHING has opted its next command, or transaction, in or out.
    bool redirect_broken = false;
  };

  Tracking(Feed& feed, Sessions& sessions, Store& store, const Settings& settings);
  ~Tracking() override;

  // A session that is tracking already takes the new options, and keeps its prefixes.
  void start(Session& session, const Options& options, Arguments prefixes);
  void stop(Session& session);
  // Null if the session is not tracking.
  const Client* find(const Session& session) const;
  void opt(const Session& session) { clients_.at(session.id).opted = true; }

  // One of these follows each request of a session that is kTracking. A refused one may have no command.
  void note_command(const Call& call);
  void note_refusal(const Session& session, const Command* command);

  // Whether broadcasts wait to be sent, or the table is past its bound. Asked every turn.
  bool has_work() const { return !clients_.empty() && has_work_for_clients(); }
  void work(Budget& budget);
  // The table's share of a round of compaction; see Collection::compact_some().
  bool compact_some(std::uint64_t& cursor, Budget& budget);

  // `redir` of CLIENT LIST, and CLIENT GETREDIR: -1 if the session is not tracking.
  std::int64_t redirect_of(const Session& session) const;
  // `tracking_clients`, `tracking_total_keys`, `tracking_total_items` and `tracking_total_prefixes` of INFO.
  std::size_t client_count() const { return clients_.size(); }
  std::size_t key_count() const;
  std::size_t item_count() const;
  std::size_t prefix_count() const;

 private:
  void on_key(const KeyEvent& event) override;
  void on_flush(unsigned first, unsigned count) override;
  void on_swap(unsigned first, unsigned second) override;

  bool has_work_for_clients() const;
  bool is_past_bound() const;
  void remember(const Session& session, std::string_view key);
  // Returns how many readers the key had.
  std::size_t invalidate(std::string_view key, std::uint64_t writer_id);
  void invalidate_all();
  // Writes all of an invalidation but its keys. Gives nothing if nobody can receive it.
  std::optional<Reply> begin_invalidation(Client& client);

  Sessions& sessions_;
  const Settings& settings_;
  Feed::Switch listening_;
  std::pmr::map<std::uint64_t, Client> clients_;
  std::unique_ptr<TrackingTable> table_;
  std::unique_ptr<Broadcasts> broadcasts_;
};

}  // namespace flywheel
