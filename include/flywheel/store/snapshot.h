#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "flywheel/store/keyspace.h"

namespace flywheel {

// Receives each key of a snapshot exactly once, in no order. It must not touch the store.
class SnapshotSink {
 public:
  virtual ~SnapshotSink() = default;

  // A string or a light collection, lent for the call; see write_value(). It may arrive while a heavy one is open.
  virtual void save_whole(unsigned database, const Entry& entry) = 0;

  // A heavy collection, written to the sink returned over many turns. Only one is open at a time.
  virtual ValueSink& open_heavy(unsigned database, std::string_view key, std::int64_t deadline_ms) = 0;
  virtual void close_heavy() = 0;
};

// The data of one instant, delivered in slices while it keeps changing.
//
// Starting flips each database's epoch, which makes every entry unsaved at once. An entry is saved, and given the new
// epoch, by the walk or by the first change to it, whichever comes first. A heavy collection is frozen instead, and
// queued. Databases are followed by identity, so swapping them changes nothing, and a flushed one is kept until walked.
class Snapshot {
 public:
  Snapshot(std::span<Keyspace* const> databases, SnapshotSink& sink);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  // Requires that advance() has returned true.
  ~Snapshot();

  // Returns true once everything has been delivered.
  bool advance(Budget& budget);
  // The sink hears no more. The walk must still finish, or the next snapshot would skip what this one has not reached.
  void abort();

  // Takes over a flushed database if it still has to walk it, and returns whether it did.
  bool keep_flushed(Keyspace& keyspace);

 private:
  friend class Keyspace;

  struct Part {
    Keyspace* keyspace;
    bool flushed;
  };

  struct Heavy {
    unsigned database;
    std::string key;
    std::int64_t deadline_ms;
    CollectionRef collection;
  };

  void save(Keyspace& keyspace, Entry& entry);
  bool save_heavy(Budget& budget);

  SnapshotSink* sink_;  // Null once aborted.
  std::deque<Part> parts_;
  std::uint64_t position_ = 0;  // In the first part.
  std::deque<Heavy> heavy_;
  ValueSink* open_sink_ = nullptr;  // Of the first heavy collection.
  ValueSink discard_;
};

}  // namespace flywheel
