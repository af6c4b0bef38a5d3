#pragma once

// A Dataset beside plain maps of what it should hold, and random changes that are made to both.

#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <optional>

#include "flywheel/store/compactor.h"
#include "flywheel/store/dataset.h"
#include "model_support.h"

namespace flywheel::model {

struct Value {
  enum class Shape : std::uint8_t { kString, kPacked, kObject };

  Shape shape = Shape::kString;
  std::string bytes;  // A packed body is opaque here.
  Fields fields;
  std::int64_t deadline_ms = kNoDeadline;
  std::int64_t alarm_ms = kNoDeadline;

  bool operator==(const Value&) const = default;
};

inline constexpr unsigned kDatabases = 3;
using Contents = std::array<std::map<std::string, Value>, kDatabases>;

struct FieldCollector final : ValueSink {
  Fields fields;

  void element(const Element& element) override { EXPECT_TRUE(fields.emplace(element.name, element.value).second); }
};

inline Value value_of(const Entry& entry) {
  Value value = {.deadline_ms = entry.deadline_ms(), .alarm_ms = alarm_ms_of(entry)};
  if (is_string(entry)) {
    value.bytes = string_of(entry);
  } else if (object_of(entry) == nullptr) {
    value.shape = Value::Shape::kPacked;
    value.bytes = body_of(entry);
  } else {
    FieldCollector collector;
    write_value(entry, collector);
    value.shape = Value::Shape::kObject;
    value.fields = std::move(collector.fields);
  }
  return value;
}

class DatasetModel : public testing::Test {
 protected:
  DatasetModel() { store_.set_now_ms(kStartMs); }

  // Nothing leaks.
  void TearDown() override {
    expect_equal_to_model();
    compactor_.reset();
    dataset_.reset();
    EXPECT_EQ(store_.blobs().bytes(), 0U);
    EXPECT_EQ(store_.heap().used_bytes(), store_.structures().bytes());
    EXPECT_LE(store_.structures().bytes(), 2 * kKiB) << "only the queue of garbage is left";
  }

  Keys keys(unsigned database) { return {(*dataset_)[database]}; }

  void expect_equal_to_model() {
    for (unsigned database = 0; database < kDatabases; ++database) {
      (*dataset_)[database].check_invariants();
      ASSERT_EQ((*dataset_)[database].size(), model_[database].size());
      for (const auto& [name, value] : model_[database]) {
        const Entry* const entry = keys(database).find(name);
        ASSERT_TRUE(entry != nullptr && value_of(*entry) == value) << name;
      }
    }
  }

  // One random change; `erasures` in 10 are deletes. Some keys get most of them, so that changes build on each other.
  void change(unsigned erasures = 1) {
    const Place place = any_place();
    const auto found = model_[place.database].find(place.name);
    ASSERT_EQ(keys(place.database).find(place.name) != nullptr, found != model_[place.database].end());
    if (random_.below(10) < erasures) {
      erase(place);
    } else if (found == model_[place.database].end() || random_.one_in(8)) {
      put(place);
    } else if (random_.one_in(6)) {
      copy_or_move(place, any_place());
    } else if (random_.one_in(4)) {
      set_time(place, found->second);
    } else {
      edit(place, found->second);
    }
  }

  void change_many(std::size_t count, unsigned erasures = 1) {
    for (std::size_t done = 0; done < count; ++done) {
      change(erasures);
    }
  }

  void flush_or_swap() {
    const auto database = static_cast<unsigned>(random_.below(kDatabases));
    if (random_.one_in(3)) {
      dataset_->flush(database);
      model_[database].clear();
    } else {
      dataset_->swap(0, database);
      model_[0].swap(model_[database]);
    }
  }

  // Expires keys and rings alarms, but only if the dataset says that there is work.
  void do_due_work(Budget& budget) {
    if (dataset_->work_due_ms() > store_.now_ms()) return;
    for (unsigned database = 0; database < kDatabases; ++database) {
      Keyspace& keyspace = (*dataset_)[database];
      keyspace.expire_some(budget, [&](const Key& key, const Entry&) {
        const Place place = {database, std::string(key.name)};
        const std::int64_t deadline_ms = model_[database].at(place.name).deadline_ms;
        EXPECT_TRUE(deadline_ms != kNoDeadline && deadline_ms < store_.now_ms());
        erase(place);
        ++expired_;
      });
      keyspace.ring_alarms(budget, [&](const Key& key, const Entry& entry) { ring(database, key, entry); });
    }
    dataset_->refresh_work_due();
  }

  Store store_{1};
  Random random_{2};
  std::optional<Dataset> dataset_{std::in_place, store_, kDatabases};
  std::optional<Compactor> compactor_{std::in_place, *dataset_};
  Contents model_;
  std::size_t expired_ = 0;
  std::size_t rung_ = 0;

 private:
  struct Place {
    unsigned database;
    std::string name;
  };

  Place any_place() {
    const std::uint64_t number = random_.below(random_.one_in(3) ? 20 : 1500);
    const auto database = static_cast<unsigned>(random_.one_in(4) ? random_.below(kDatabases) : 0);
    return {database, numbered(number % 2 == 0 ? "k" : "{tag}", number)};
  }

  std::int64_t any_time(std::int64_t latest_ms) {
    if (random_.one_in(2)) return kNoDeadline;
    if (random_.one_in(20)) return random_.one_in(2) ? 1 : latest_ms;
    return store_.now_ms() + static_cast<std::int64_t>(any_magnitude(random_, 24)) - 5;
  }

  std::int64_t any_deadline() { return any_time(std::numeric_limits<std::int64_t>::max()); }
  std::int64_t any_alarm() { return any_time((std::int64_t{1} << 48) - 1); }
  std::size_t any_size() { return random_.one_in(20) ? kBlobBytes - 10 + random_.below(40) : 120 * random_.below(4); }

  void erase(const Place& place) {
    keys(place.database).erase(place.name);
    model_[place.database].erase(place.name);
  }

  void put(const Place& place) {
    const Keys in = keys(place.database);
    Value& value = model_[place.database][place.name] = {.deadline_ms = any_deadline()};
    if (random_.one_in(12)) {
      value.shape = Value::Shape::kObject;
      CollectionRef object = make_collection<PlainHash>(store_);
      change_fields(object.as<PlainHash>(), value.fields, random_.one_in(4) ? 2 * Collection::kLightWeight : 10);
      in.keyspace.put_object(in.key(place.name), in.find(place.name), std::move(object), value.deadline_ms);
      return;
    }
    value.bytes = random_bytes(random_, any_size());
    if (random_.one_in(3)) {
      value.shape = Value::Shape::kPacked;
      in.keyspace.put_packed(in.key(place.name), in.find(place.name), Form::kPackedHash, value.bytes,
                             value.deadline_ms);
    } else {
      in.set(place.name, value.bytes, value.deadline_ms);
    }
  }

  void change_fields(PlainHash& hash, Fields& fields, std::size_t count) {
    for (std::size_t done = 0; done < count; ++done) {
      const std::string name = numbered("f", random_.below(4 * Collection::kLightWeight));
      if (random_.one_in(5)) {
        hash.erase(name);
        fields.erase(name);
      } else {
        hash.set(name, fields[name] = random_bytes(random_, 120 * random_.below(2)));
      }
    }
  }

  void copy_or_move(const Place& from, const Place& to) {
    if (from.database == to.database && from.name == to.name) return;
    const bool move = random_.one_in(2);
    const Keys in = keys(to.database);
    in.keyspace.put_copy(in.key(to.name), in.find(to.name), *keys(from.database).find(from.name),
                         move ? Keyspace::Copy::kShareWithDyingSource : Keyspace::Copy::kClone);
    model_[to.database][to.name] = model_[from.database].at(from.name);
    if (move) erase(from);
  }

  void set_time(const Place& place, Value& value) {
    const Keys in = keys(place.database);
    if (value.shape != Value::Shape::kString && random_.one_in(2)) {
      in.keyspace.set_alarm(in.key(place.name), *in.find(place.name), value.alarm_ms = any_alarm());
    } else {
      in.keyspace.set_deadline(in.key(place.name), *in.find(place.name), value.deadline_ms = any_deadline());
    }
  }

  void edit(const Place& place, Value& value) {
    const Keys in = keys(place.database);
    const Entry* entry = in.find(place.name);
    if (value.shape == Value::Shape::kObject) {
      change_fields(static_cast<PlainHash&>(in.keyspace.edit_object(*entry)), value.fields, 10);
      return;
    }
    const std::string patch = random_bytes(random_, random_.below(20));
    if (value.shape == Value::Shape::kString) {
      const std::size_t offset = random_.one_in(2) ? value.bytes.size() : any_size();
      copy_bytes(in.keyspace.edit_string(in.key(place.name), entry, offset + patch.size()).data() + offset, patch);
      value.bytes.resize(std::max(value.bytes.size(), offset + patch.size()));
      value.bytes.replace(offset, patch.size(), patch);
    } else {
      const std::size_t offset = random_.below(value.bytes.size() + 1);
      const std::size_t removed = std::min<std::size_t>(random_.below(20), value.bytes.size() - offset);
      copy_bytes(in.keyspace.splice_body(in.key(place.name), entry, offset, removed, patch.size()), patch);
      value.bytes.replace(offset, removed, patch);
    }
    ASSERT_EQ(entry, in.find(place.name));
  }

  void ring(unsigned database, const Key& key, const Entry& entry) {
    const Place place = {database, std::string(key.name)};
    std::int64_t& alarm_ms = model_[database].at(place.name).alarm_ms;
    EXPECT_TRUE(alarm_ms != kNoDeadline && alarm_ms < store_.now_ms());
    ++rung_;
    if (random_.one_in(3)) {
      erase(place);
    } else {
      (*dataset_)[database].set_alarm(key, entry, alarm_ms = any_alarm());
    }
  }
};

}  // namespace flywheel::model
