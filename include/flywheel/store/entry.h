#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "flywheel/base/bytes.h"
#include "flywheel/store/heap.h"

namespace flywheel {

// Deadlines are Unix milliseconds from 1 up. A thing is alive at its deadline, and gone a millisecond later.
inline constexpr std::int64_t kNoDeadline = 0;

// Names the bucket of a timing wheel that answers for a deadline.
using WheelNote = std::uint16_t;

// A name and its value in one allocation: a key of a database, or a member of a big collection.
//
//   header  [timer]  [name size]  [value size]  name  value  [far deadline]
//     4        8          4            4                          8
//
// The timer is a 48-bit deadline and a WheelNote. The rare deadline beyond 48 bits (the year 10889) is written in full
// at the end. The sizes are there when they do not fit the header. So a 16-byte key with a 32-byte value takes 52
// bytes, or 60 with a deadline.
//
// An entry has one owner, the table that holds it. The static functions that reshape one may move it.
class Entry {
 public:
  // What the value's bytes are; value.h interprets them.
  enum class Kind : std::uint8_t { kString, kEditedString, kBlob, kCollection };

  static constexpr unsigned kAccessBits = 13;
  // The most that a name or a value can hold.
  static constexpr std::size_t kLongestField = 0xffff'ffff;

  // The note, the epoch and the access bits start at zero.
  [[nodiscard]] static Entry* create(Heap& heap, std::string_view name, Kind kind, std::string_view value,
                                     std::int64_t deadline_ms);
  // Gives the entry another value and deadline, and keeps the rest. `value` may lie inside the entry.
  [[nodiscard]] static Entry* rewrite(Heap& heap, Entry* entry, Kind kind, std::string_view value,
                                      std::int64_t deadline_ms);
  // Replaces `removed` bytes of the value at `offset` by `inserted` bytes, which the caller then fills.
  [[nodiscard]] static Entry* splice(Heap& heap, Entry* entry, std::size_t offset, std::size_t removed,
                                     std::size_t inserted);
  [[nodiscard]] static Entry* duplicate(Heap& heap, const Entry& entry, Heap::Pool pool);
  // Frees the entry, but nothing that its value points to.
  static void destroy(Heap& heap, Entry* entry) { heap.free(entry, entry->size()); }

  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  std::string_view name() const { return {bytes() + name_offset(), name_size()}; }
  std::string_view value() const { return {bytes() + value_offset(), value_size()}; }
  char* mutable_value() { return bytes() + value_offset(); }
  Kind kind() const { return static_cast<Kind>(kind_); }
  void set_kind(Kind kind) { kind_ = static_cast<unsigned>(kind) & 3U; }

  bool has_deadline() const { return has_timer_ != 0; }
  std::int64_t deadline_ms() const {
    if (!has_deadline()) return kNoDeadline;
    return near_deadline() != kFar ? near_deadline() : load<std::int64_t>(bytes() + value_offset() + value_size());
  }
  bool expired_at(std::int64_t now_ms) const { return has_deadline() && now_ms > deadline_ms(); }

  // These two require a deadline.
  WheelNote note() const { return load<WheelNote>(bytes() + kNoteOffset); }
  void set_note(WheelNote note) { store(bytes() + kNoteOffset, note); }

  // Differs from its table's epoch while a snapshot has yet to save the entry.
  bool epoch() const { return epoch_ != 0; }
  void set_epoch(bool epoch) { epoch_ = epoch ? 1 : 0; }

  // What eviction knows of the entry's use; see AccessTracker. Reading a key changes it.
  unsigned access() const { return access_; }
  void set_access(unsigned access) const { access_ = access & ((1U << kAccessBits) - 1); }

  // The size to pass to the heap.
  std::size_t size() const {
    return value_offset() + value_size() + (has_deadline() && near_deadline() == kFar ? sizeof(std::int64_t) : 0);
  }

 private:
  static constexpr std::size_t kHeaderBytes = 4;
  static constexpr std::size_t kTimerBytes = 8;
  static constexpr std::size_t kNoteOffset = 10;
  static constexpr unsigned kLongName = 127;
  static constexpr unsigned kLongValue = 255;
  static constexpr std::int64_t kFar = (std::int64_t{1} << 48) - 1;

  Entry() = default;

  static std::size_t size_for(std::size_t name_size, std::size_t value_size, std::int64_t deadline_ms);
  // Writes everything but the note, the name and the value.
  void shape(std::size_t name_size, std::size_t value_size, std::int64_t deadline_ms);
  // A new entry with this one's name and marks, and an unfilled value.
  Entry* successor(Heap& heap, std::size_t value_size, std::int64_t deadline_ms) const;

  const char* bytes() const { return reinterpret_cast<const char*>(this); }
  char* bytes() { return reinterpret_cast<char*>(this); }
  std::int64_t near_deadline() const { return load<std::int64_t>(bytes() + kHeaderBytes) & kFar; }
  std::size_t sizes_offset() const { return kHeaderBytes + (has_deadline() ? kTimerBytes : 0); }
  std::size_t value_size_offset() const { return sizes_offset() + (name_size_ == kLongName ? 4 : 0); }
  std::size_t name_offset() const { return value_size_offset() + (value_size_ == kLongValue ? 4 : 0); }
  std::size_t value_offset() const { return name_offset() + name_size(); }
  std::size_t name_size() const {
    return name_size_ != kLongName ? name_size_ : load<std::uint32_t>(bytes() + sizes_offset());
  }
  std::size_t value_size() const {
    return value_size_ != kLongValue ? value_size_ : load<std::uint32_t>(bytes() + value_size_offset());
  }

  std::uint32_t value_size_ : 8 = 0;
  std::uint32_t name_size_ : 7 = 0;
  std::uint32_t has_timer_ : 1 = 0;
  std::uint32_t kind_ : 2 = 0;
  std::uint32_t epoch_ : 1 = 0;
  mutable std::uint32_t access_ : kAccessBits = 0;
};
static_assert(sizeof(Entry) == 4);

}  // namespace flywheel
