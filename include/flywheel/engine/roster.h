#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "flywheel/base/function_ref.h"
#include "flywheel/engine/name_map.h"

namespace flywheel {

struct Session;

// Whether a container should give back the room that a burst left behind. So seldom that the cost stays amortised.
constexpr bool is_sparse(std::size_t size, std::size_t room) { return room > 64 && size < room / 16; }

// Which sessions have joined which names: channels, patterns or watched keys. Joining and leaving take constant time,
// amortised, and a name's members lie side by side, for sending to them all.
//
//   name -> Topic [member, member, ...]          session id -> {Topic -> its index among the members}
//
// Invariants: a topic has a member, a listed session has a topic, and the two sides agree.
// A Topic stays where it is until its last member leaves. Members change places when one leaves.
class Roster {
 public:
  struct Member {
    Session* session;
    bool marked = false;  // For the roster's owner to use.
  };

  struct Topic {
    std::string_view name;
    std::uint64_t serial;
    std::pmr::vector<Member> members;
  };

  // Unlike an address, the serial gives the same order in every run.
  struct TopicHash {
    std::size_t operator()(const Topic* topic) const noexcept { return topic->serial; }
  };

  Roster(const Hasher& hasher, std::pmr::memory_resource& memory)
      : memory_(memory), topics_(0, NameHash{&hasher}, {}, &memory), places_(&memory) {}

  bool empty() const { return topics_.empty(); }
  std::size_t topic_count() const { return topics_.size(); }
  std::size_t session_count() const { return places_.size(); }
  std::size_t topic_count(const Session& session) const;

  const Topic* find(std::string_view name) const;
  Topic* find(std::string_view name);
  // Null if the session has joined none.
  const Topic* any_topic_of(const Session& session) const;
  // `visit` must not join or leave.
  void for_each_topic(FunctionRef<void(Topic&)> visit);
  void for_each_name(FunctionRef<void(std::string_view)> visit) const;
  void for_each_membership(const Session& session, FunctionRef<void(const Topic&, const Member&)> visit) const;

  // Makes the session the topic's last member. Null if it had joined already.
  Topic* join(Session& session, std::string_view name);
  // Does nothing unless the session is a member. `name` may view the topic's own.
  void leave(const Session& session, std::string_view name);

 private:
  using Places = std::pmr::unordered_map<const Topic*, std::size_t, TopicHash>;

  void remove_member(Topic& topic, std::size_t index);

  std::pmr::memory_resource& memory_;
  NameMap<Topic> topics_;
  std::pmr::unordered_map<std::uint64_t, Places> places_;
  std::uint64_t next_serial_ = 0;
};

}  // namespace flywheel
