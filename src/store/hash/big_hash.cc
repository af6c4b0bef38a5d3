#include "big_hash.h"

#include <algorithm>
#include <memory_resource>
#include <utility>

#include "flywheel/base/check.h"
#include "flywheel/store/prefetch_batch.h"

namespace flywheel {
namespace {

// A wheel with nothing armed is freed at once if it holds no more stale hints than this, and otherwise swept first.
constexpr std::size_t kMostHintsDropped = 16 * 1024;

std::pmr::polymorphic_allocator<> allocator_of(Store& store) { return &store.structures(); }

}  // namespace

void BigHash::put(const Key& name, const Entry* old, std::string_view value, std::int64_t deadline_ms) {
  const bool was_armed = old != nullptr && old->has_deadline();
  Entry* const field = fields_.put(name, old, value, deadline_ms);
  if (deadline_ms != kNoDeadline) {
    field->set_note(was_armed ? wheel_->rearm(field->note(), name.hash, deadline_ms)
                              : wheel().arm(name.hash, deadline_ms));
    tend_wheel();
  } else if (was_armed) {
    wheel_->disarm();
    tend_wheel();
  }
}

void BigHash::erase(const Key& name, const Entry& field) {
  const bool was_armed = field.has_deadline();
  fields_.erase(name, field);
  if (was_armed) {
    wheel_->disarm();
    tend_wheel();
  }
}

void BigHash::tend_wheel() {
  const auto refile_owner = [this](KeyHash hint, WheelNote note) {
    if (const Entry* const field = owner_of(hint, note)) refile(hint, *field);
  };
  wheel_->tidy([this](std::span<const KeyHash> hints) { prefetch(hints); }, refile_owner);
  drop_wheel_if_idle();
}

void BigHash::prefetch(std::span<const KeyHash> hints) const {
  PrefetchBatch batch;
  for (const KeyHash hint : hints) {
    batch.add(fields_.table(), hint);
  }
  batch.load_buckets_and_entries();
}

// A note is no part of a snapshot.
void BigHash::refile(KeyHash hint, const Entry& field) {
  const_cast<Entry&>(field).set_note(wheel_->file(hint, field.deadline_ms()));
}

const Entry* BigHash::owner_of(KeyHash hint, WheelNote note) const {
  return fields_.table().find_if(hint, [&](const Entry& field) {
    return field.has_deadline() && field.note() == note && fields_.key_of(field.name()).hash == hint;
  });
}

// An alarm rings just after its time. One further in the past would leave a stale hint whenever it was set.
std::int64_t BigHash::alarm_ms() const {
  const std::int64_t due_ms = next_due_ms();
  return due_ms != TimingWheel::kNever ? std::max({due_ms, store().now_ms(), kNoDeadline + 2}) - 1 : kNoDeadline;
}

void BigHash::expire_some(Budget& budget, FunctionRef<void(std::string_view)> expired) {
  if (wheel_ == nullptr) return;
  const auto fire = [&](WheelNote note, std::span<const KeyHash> hints) {
    prefetch(hints);
    for (const KeyHash hint : hints) {
      budget.spend(2);
      const Entry* const field = owner_of(hint, note);
      if (field == nullptr) continue;
      if (field->expired_at(store().now_ms())) {
        expired(field->name());
        wheel_->disarm();
        fields_.erase({field->name(), hint}, *field);
      } else {
        refile(hint, *field);
      }
    }
  };
  while (!budget.exhausted() && wheel_->advance(fire)) {
  }
  drop_wheel_if_idle();
}

TimingWheel& BigHash::wheel() {
  if (wheel_ == nullptr) wheel_ = allocator_of(store()).new_object<TimingWheel>(store(), KeyHash::kMemberBytes);
  return *wheel_;
}

void BigHash::drop_wheel_if_idle() {
  if (wheel_->armed_count() == 0 && wheel_->hint_count() <= kMostHintsDropped) drop_wheel();
}

void BigHash::drop_wheel() {
  if (wheel_ != nullptr) allocator_of(store()).delete_object(std::exchange(wheel_, nullptr));
}

// A few fields can still be heavy, by their bytes or by the stale hints of many that have gone.
std::size_t BigHash::weight() const {
  return fields_.size() > kLightWeight ? fields_.size() : fields_.size() + memory_bytes() / 256;
}

std::size_t BigHash::memory_bytes() const {
  const std::size_t wheel_bytes = wheel_ != nullptr ? sizeof(TimingWheel) + wheel_->memory_bytes() : 0;
  return sizeof(BigHash) + fields_.memory_bytes() + wheel_bytes;
}

CollectionRef BigHash::clone() const {
  CollectionRef copy = make_collection<BigHash>(store(), fields_.size());
  fields_.table().for_each([&](const Entry& field) { copy.as<BigHash>().add(element_of(field)); });
  return copy;
}

void BigHash::write_to(ValueSink& sink) const {
  sink.begin(kType, fields_.size(), deadline_count() > 0);
  fields_.table().for_each([&](const Entry& field) { sink.element(element_of(field)); });
}

void BigHash::freeze() {
  fields_.freeze();
  opening_ = {.pending = true, .has_deadlines = deadline_count() > 0, .size = fields_.size()};
}

bool BigHash::save_some(ValueSink& sink, Budget& budget) {
  if (std::exchange(opening_.pending, false)) sink.begin(kType, opening_.size, opening_.has_deadlines);
  return fields_.save_some(budget, [&](const Entry& field) { sink.element(element_of(field)); });
}

// Past the table's end, the cursor is the wheel's.
bool BigHash::compact_some(std::uint64_t& cursor, Budget& budget) {
  if (!fields_.compact_some(cursor, budget, [](const Entry&, const Entry&) {})) return false;
  if (wheel_ == nullptr) return true;
  std::uint64_t wheel_cursor = cursor - Table::kEnd;
  const bool done = wheel_->compact_some(wheel_cursor, budget);
  cursor = Table::kEnd + wheel_cursor;
  return done;
}

bool BigHash::release_some(Budget& budget) {
  return fields_.release_some(budget) && (wheel_ == nullptr || wheel_->release_some(budget));
}

void BigHash::check_invariants() const {
  fields_.table().check_invariants();
  std::size_t with_deadline = 0;
  fields_.table().for_each([&](const Entry& field) {
    if (!field.has_deadline()) return;
    ++with_deadline;
    FW_CHECK(wheel_ != nullptr);
    FW_CHECK(wheel_->answers_for(field.note(), fields_.key_of(field.name()).hash, field.deadline_ms()));
  });
  FW_CHECK(with_deadline == deadline_count());
}

}  // namespace flywheel
