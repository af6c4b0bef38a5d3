#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "flywheel/store/store.h"
#include "flywheel/store/value_sink.h"

namespace flywheel {

class CollectionRef;
class Table;

// A value that has outgrown its entry: a big hash, set, sorted set or list, or a stream. Commands use the concrete
// classes; this interface is what the store needs to free, compact and save one without stalling.
//
// A subclass has `static constexpr Type kType` and a constructor that takes Store& first; make_collection() creates it.
// Its destructor may rely on release_some() having returned true.
class Collection : public Garbage {
 public:
  // Up to this weight, it is freed or saved in one go.
  static constexpr std::size_t kLightWeight = 128;

  explicit Collection(Store& store) : store_(store) {}
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;

  virtual Type type() const = 0;
  // As OBJECT ENCODING replies.
  virtual std::string_view encoding() const = 0;
  // About how many Budget units it takes to visit all of it.
  virtual std::size_t weight() const = 0;
  // For MEMORY USAGE; it must not visit every member.
  virtual std::size_t memory_bytes() const = 0;
  virtual CollectionRef clone() const = 0;
  // The present contents, all at once.
  virtual void write_to(ValueSink& sink) const = 0;

  // After freeze(), save_some() writes the contents of that instant in slices, whatever changes in between, and returns
  // true once all is written. The collection keeps only the old versions of what changes before it is written.
  virtual void freeze() = 0;
  virtual bool save_some(ValueSink& sink, Budget& budget) = 0;

  // Passes its movable allocations to Heap::compact(), and returns true when done. `cursor` starts at 0, and must stay
  // safe to use whatever changes between calls. Missing a few allocations does no harm.
  virtual bool compact_some(std::uint64_t& cursor, Budget& budget) = 0;

  // For prefetching: the table in which it finds members by name, if it has one.
  virtual const Table* name_table() const { return nullptr; }

  Store& store() const { return store_; }

 private:
  friend class CollectionRef;
  template <typename T, typename... Arguments>
  friend CollectionRef make_collection(Store& store, Arguments&&... arguments);

  void dispose() final;

  Store& store_;
  std::uint32_t references_ = 1;
  std::uint32_t object_bytes_ = 0;
};

// A counted reference. A key holds one; a snapshot or a round of compaction may hold another past the key's end.
// Dropping the last one frees a light collection at once, and a heavy one over the next turns.
class CollectionRef {
 public:
  CollectionRef() = default;
  CollectionRef(CollectionRef&& other) noexcept : collection_(other.release()) {}
  CollectionRef& operator=(CollectionRef&& other) noexcept {
    std::swap(collection_, other.collection_);
    return *this;
  }
  ~CollectionRef();

  // As in SharedBytes.
  Collection* release() { return std::exchange(collection_, nullptr); }
  static CollectionRef adopt(Collection* collection) { return CollectionRef(collection); }
  static CollectionRef share(Collection* collection) {
    ++collection->references_;
    return CollectionRef(collection);
  }

  explicit operator bool() const { return collection_ != nullptr; }
  Collection* operator->() const { return collection_; }
  template <typename T>
  T& as() const {
    return static_cast<T&>(*collection_);
  }

 private:
  explicit CollectionRef(Collection* collection) : collection_(collection) {}

  Collection* collection_ = nullptr;
};

template <typename T, typename... Arguments>
CollectionRef make_collection(Store& store, Arguments&&... arguments) {
  static_assert(alignof(T) <= alignof(Collection));
  Collection* const collection =
      new (store.structures().allocate(sizeof(T), alignof(Collection))) T(store, std::forward<Arguments>(arguments)...);
  collection->object_bytes_ = sizeof(T);
  return CollectionRef::adopt(collection);
}

}  // namespace flywheel
