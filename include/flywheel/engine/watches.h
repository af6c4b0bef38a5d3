#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <unordered_set>

#include "flywheel/engine/feed.h"
#include "flywheel/engine/roster.h"
#include "flywheel/engine/session.h"

namespace flywheel {

class Databases;

// WATCH. The first change that a session could see in one of its keys breaks its watch, and it then holds no key.
//
// A key that had lapsed when it was watched counts as absent, so its removal is no change; such a member is marked.
// In the roster, a name is the database's number in four bytes, and then the key.
class Watches final : private FeedListener {
 public:
  Watches(Feed& feed, Databases& databases, std::pmr::memory_resource& memory);

  // In the session's database.
  void add(Session& session, std::string_view key);
  void clear(const Session& session);

  bool is_broken(const Session& session) const { return broken_ids_.contains(session.id); }
  // Whether a key has lapsed since it was watched, and has yet to be removed.
  bool any_lapsed(const Session& session) const;

  // `watch` of CLIENT LIST.
  std::size_t key_count(const Session& session) const { return roster_.topic_count(session); }
  // `total_watched_keys` and `watching_clients` of INFO.
  std::size_t key_count() const { return roster_.topic_count(); }
  std::size_t client_count() const { return roster_.session_count(); }

 private:
  enum class State : std::uint8_t { kAbsent, kLapsed, kAlive };
  using Watchers = std::pmr::vector<const Session*>;

  void on_key(const KeyEvent& event) override;
  void on_flush(unsigned first, unsigned count) override;
  void on_swap(unsigned first, unsigned second) override;

  std::pmr::string name_of(unsigned database, std::string_view key) const;
  State state_of(unsigned database, std::string_view key) const;
  static void note_change(Roster::Topic& topic, bool existed, State after, Watchers& affected);
  void break_watches(const Watchers& watchers);

  Databases& databases_;
  std::pmr::memory_resource& memory_;
  Feed::Switch listening_;
  Roster roster_;
  std::pmr::unordered_set<std::uint64_t> broken_ids_{&memory_};
};

}  // namespace flywheel
