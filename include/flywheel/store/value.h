#pragma once

#include <cstdint>
#include <string_view>

#include "flywheel/base/shared_bytes.h"
#include "flywheel/store/collection.h"
#include "flywheel/store/entry.h"
#include "flywheel/store/value_sink.h"

// What the value of a key's entry means, by Entry::Kind:
//
//   kString, kEditedString   the text itself; "edited" is only for OBJECT ENCODING
//   kBlob                    a SharedBytes::Block*, for text of kBlobBytes or more
//   kCollection              form (1) | [alarm (8)] | body
//
// The body is a Collection* if the form is kObject, and otherwise the whole of a small collection in that form's own
// layout. The form's top bit says that there is an alarm: the time at which the key's earliest field expires, and its
// note in the database's second wheel.
namespace flywheel {

inline constexpr std::size_t kBlobBytes = 16 * kKiB;

enum class Form : std::uint8_t {
  kObject,
  kPackedList,
  kIntegerSet,
  kPackedSet,
  kPackedSortedSet,
  kPackedHash,
  kPackedHashWithDeadlines,
};

inline constexpr std::uint8_t kAlarmBit = 0x80;
inline constexpr std::size_t kAlarmBytes = 8;

inline bool is_string(const Entry& entry) { return entry.kind() != Entry::Kind::kCollection; }

inline SharedBytes::Block* blob_of(const Entry& entry) {
  return entry.kind() == Entry::Kind::kBlob ? load<SharedBytes::Block*>(entry.value().data()) : nullptr;
}

// Requires a string.
inline std::string_view string_of(const Entry& entry) {
  return entry.kind() == Entry::Kind::kBlob ? blob_of(entry)->view() : entry.value();
}

inline bool has_alarm(const Entry& entry) { return !is_string(entry) && (entry.value()[0] & kAlarmBit) != 0; }

// These three require a collection.
inline Form form_of(const Entry& entry) { return static_cast<Form>(entry.value()[0] & (kAlarmBit - 1)); }
inline std::size_t body_offset_of(const Entry& entry) { return has_alarm(entry) ? 1 + kAlarmBytes : 1; }
inline std::string_view body_of(const Entry& entry) { return entry.value().substr(body_offset_of(entry)); }

// Null unless the value is a Collection. Change one only through Keyspace::edit_object().
inline Collection* object_of(const Entry& entry) {
  return !is_string(entry) && form_of(entry) == Form::kObject ? load<Collection*>(body_of(entry).data()) : nullptr;
}

// kNoDeadline if there is none.
inline std::int64_t alarm_ms_of(const Entry& entry) {
  return has_alarm(entry) ? load<std::int64_t>(entry.value().data() + 1) & ((std::int64_t{1} << 48) - 1) : kNoDeadline;
}

Type type_of(const Entry& entry);
// As OBJECT ENCODING replies.
std::string_view encoding_of(const Entry& entry);
// What the entry and its value take of the heap.
std::size_t memory_bytes_of(const Entry& entry);
void write_value(const Entry& entry, ValueSink& sink);

// What the store must know about the body of a packed form.
struct PackedForm {
  Type type;
  std::string_view encoding;
  void (*write)(std::string_view body, ValueSink& sink);
};

// Each is defined beside the code of its form.
extern const PackedForm kPackedListForm;
extern const PackedForm kIntegerSetForm;
extern const PackedForm kPackedSetForm;
extern const PackedForm kPackedSortedSetForm;
extern const PackedForm kPackedHashForm;
extern const PackedForm kPackedHashWithDeadlinesForm;

}  // namespace flywheel
