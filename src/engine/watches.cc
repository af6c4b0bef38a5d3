#include "flywheel/engine/watches.h"

#include "flywheel/base/bytes.h"
#include "flywheel/engine/databases.h"

namespace flywheel {
namespace {

unsigned database_of(const Roster::Topic& topic) { return load<unsigned>(topic.name.data()); }
std::string_view key_of(const Roster::Topic& topic) { return topic.name.substr(sizeof(unsigned)); }

}  // namespace

Watches::Watches(Feed& feed, Databases& databases, std::pmr::memory_resource& memory)
    : databases_(databases),
      memory_(memory),
      listening_(feed.add(*this, Feed::Topic::kKeys)),
      roster_(databases.dataset().store().hasher(), memory) {}

std::pmr::string Watches::name_of(unsigned database, std::string_view key) const {
  std::pmr::string name(bytes_of(database), &memory_);
  name.append(key);
  return name;
}

Watches::State Watches::state_of(unsigned database, std::string_view key) const {
  const Keyspace& keyspace = databases_.dataset()[database];
  const Entry* const entry = keyspace.find(keyspace.store().hasher().key(key));
  if (entry == nullptr) return State::kAbsent;
  return entry->expired_at(keyspace.store().now_ms()) ? State::kLapsed : State::kAlive;
}

void Watches::add(Session& session, std::string_view key) {
  if (is_broken(session)) return;
  if (Roster::Topic* const joined = roster_.join(session, name_of(session.database, key))) {
    joined->members.back().marked = state_of(session.database, key) == State::kLapsed;
    listening_.set(true);
  }
}

void Watches::clear(const Session& session) {
  broken_ids_.erase(session.id);
  while (const Roster::Topic* const topic = roster_.any_topic_of(session)) {
    roster_.leave(session, topic->name);
  }
  listening_.set(!roster_.empty());
}

bool Watches::any_lapsed(const Session& session) const {
  bool found = false;
  roster_.for_each_membership(session, [&](const Roster::Topic& topic, const Roster::Member& member) {
    found = found || (!member.marked && state_of(database_of(topic), key_of(topic)) == State::kLapsed);
  });
  return found;
}

// Those for whom the key was absent, and still is, see no change.
void Watches::note_change(Roster::Topic& topic, bool existed, State after, Watchers& affected) {
  for (Roster::Member& member : topic.members) {
    if (after == State::kAlive || (existed && !member.marked)) affected.push_back(member.session);
    member.marked = after == State::kLapsed;
  }
}

void Watches::break_watches(const Watchers& watchers) {
  for (const Session* const session : watchers) {
    clear(*session);
    broken_ids_.insert(session->id);
  }
}

void Watches::on_key(const KeyEvent& event) {
  Roster::Topic* const topic = event.modifies ? roster_.find(name_of(event.database, event.key.name)) : nullptr;
  if (topic == nullptr) return;
  Watchers affected(&memory_);
  note_change(*topic, true, state_of(event.database, event.key.name), affected);
  break_watches(affected);
}

void Watches::on_flush(unsigned first, unsigned count) {
  Watchers affected(&memory_);
  roster_.for_each_topic([&](Roster::Topic& topic) {
    const unsigned database = database_of(topic);
    if (database < first || database >= first + count) return;
    note_change(topic, state_of(database, key_of(topic)) != State::kAbsent, State::kAbsent, affected);
  });
  break_watches(affected);
}

void Watches::on_swap(unsigned first, unsigned second) {
  Watchers affected(&memory_);
  roster_.for_each_topic([&](Roster::Topic& topic) {
    const unsigned database = database_of(topic);
    if (database != first && database != second) return;
    const State incoming = state_of(database == first ? second : first, key_of(topic));
    note_change(topic, state_of(database, key_of(topic)) != State::kAbsent, incoming, affected);
  });
  break_watches(affected);
}

}  // namespace flywheel
