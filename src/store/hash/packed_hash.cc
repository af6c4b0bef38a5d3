#include "packed_hash.h"

namespace flywheel {
namespace {

template <bool kHasDeadlines>
void write_packed_hash(std::string_view body, ValueSink& sink) {
  const PackedHash hash(body, kHasDeadlines);
  sink.begin(Type::kHash, hash.size(), hash.earliest_deadline_ms() != kNoDeadline);
  hash.for_each([&](const Element& field) { sink.element(field); });
}

}  // namespace

const PackedForm kPackedHashForm = {.type = Type::kHash, .encoding = "listpack", .write = write_packed_hash<false>};
const PackedForm kPackedHashWithDeadlinesForm = {
    .type = Type::kHash, .encoding = "listpackex", .write = write_packed_hash<true>};

const char* PackedHash::find(std::string_view name) const {
  const PackedItem wanted(name);
  for (const char* position = begin(); position != end(); position = next(position)) {
    if (wanted.equals_item_at(position)) return position;
  }
  return nullptr;
}

std::int64_t PackedHash::earliest_deadline_ms() const {
  std::int64_t earliest_ms = kNoDeadline;
  if (!has_deadlines_) return earliest_ms;
  for (const char* position = begin(); position != end(); position = next(position)) {
    const std::int64_t deadline_ms = deadline_at(position);
    if (deadline_ms != kNoDeadline && (earliest_ms == kNoDeadline || deadline_ms < earliest_ms)) {
      earliest_ms = deadline_ms;
    }
  }
  return earliest_ms;
}

}  // namespace flywheel
