#include "flywheel/store/member_table.h"

#include <gtest/gtest.h>

#include <set>

#include "model_support.h"

namespace flywheel::model {
namespace {

class MemberTableModel : public testing::Test {
 protected:
  // The same change to the table and to the model; `fill` in 10 are puts.
  void change(unsigned fill) {
    const std::string name = numbered("f", random_.below(3000));
    const Key member = table_.key_of(name);
    const Entry* const old = table_.find(member);
    ASSERT_EQ(old != nullptr, model_.contains(name));
    if (random_.below(10) < fill) {
      model_[name] = random_bytes(random_, 100 * random_.below(3));
      table_.put(member, old, model_[name], random_.one_in(4) ? kStartMs : kNoDeadline);
    } else if (old != nullptr) {
      table_.erase(member, *old);
      model_.erase(name);
    }
  }

  void change_many(std::size_t count, unsigned fill) {
    for (std::size_t done = 0; done < count; ++done) {
      change(fill);
    }
  }

  Fields contents() const {
    Fields fields;
    table_.table().for_each([&](Entry& entry) { fields.emplace(entry.name(), entry.value()); });
    return fields;
  }

  void TearDown() override {
    table_.table().check_invariants();
    EXPECT_TRUE(contents() == model_);
    const std::size_t others_bytes = store_.structures().bytes();
    EXPECT_EQ(table_.memory_bytes(), store_.heap().used_bytes() - others_bytes);
    in_slices(50, [&](Budget& budget) { return table_.release_some(budget); });
    EXPECT_LT(store_.heap().used_bytes() - others_bytes, 200U) << "only the directory is left";
  }

  Store store_{1};
  Random random_{2};
  MemberTable table_{store_};
  Fields model_;
};

TEST_F(MemberTableModel, SavesTheInstantOfFreezingWhateverChanges) {
  for (std::size_t round = 0; round < scaled(4); ++round) {
    // It shrinks while one round saves, and grows during the next.
    const unsigned fill = round % 2 == 0 ? 1 : 9;
    change_many(2500, 10 - fill);
    const Fields frozen = model_;
    Fields saved;
    table_.freeze();
    const std::size_t slices = in_slices(150, [&](Budget& budget) {
      change_many(200, fill);
      return table_.save_some(
          budget, [&](const Entry& entry) { EXPECT_TRUE(saved.emplace(entry.name(), entry.value()).second); });
    });
    EXPECT_GT(slices, 3U);
    ASSERT_TRUE(saved == frozen) << "round " << round;
  }
}

TEST_F(MemberTableModel, ReportsEachEntryThatCompactionMoves) {
  change_many(5000, 10);
  change_many(5000, 1);
  std::set<const Entry*> addresses;
  table_.table().for_each([&](Entry& entry) { addresses.insert(&entry); });

  Heap& heap = store_.heap();
  in_slices(100, [&](Budget& budget) { return heap.choose_slabs_to_drain(budget); });
  ASSERT_GT(heap.draining_slabs(), 0U);
  std::uint64_t cursor = 0;
  in_slices(25, [&](Budget& budget) {
    return table_.compact_some(cursor, budget, [&](const Entry& from, const Entry& to) {
      EXPECT_TRUE(from.name() == to.name() && addresses.erase(&from) == 1);
      addresses.insert(&to);
    });
  });
  EXPECT_EQ(heap.draining_slabs(), 0U);
  table_.table().for_each([&](Entry& entry) { EXPECT_TRUE(addresses.contains(&entry)); });
}

}  // namespace
}  // namespace flywheel::model
