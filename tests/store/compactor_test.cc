#include "flywheel/store/compactor.h"

#include <gtest/gtest.h>

#include "dataset_model.h"

namespace flywheel::model {
namespace {

using CompactorModel = DatasetModel;

TEST_F(CompactorModel, ChangesNoDataWhileTheDataChanges) {
  for (std::size_t round = 0; round < scaled(3); ++round) {
    change_many(3000, 0);
    change_many(2500, 9);
    compactor_->start();
    in_slices(30, [&](Budget& budget) {
      change_many(3);
      if (random_.one_in(60)) flush_or_swap();
      return compactor_->advance(budget);
    });
    ASSERT_EQ(store_.heap().draining_slabs(), 0U);
    ASSERT_NO_FATAL_FAILURE(expect_equal_to_model());
  }
  EXPECT_GT(store_.heap().objects_moved(), 50U);
}

class SparseHeap : public testing::Test {
 protected:
  SparseHeap() { store_.set_now_ms(kStartMs); }

  // Stores `count` things, deletes a random nine in ten, and returns the share of the memory that a round leaves.
  double share_left(std::size_t count, FunctionRef<void(const std::string&)> add,
                    FunctionRef<void(const std::string&)> erase) {
    for (std::size_t number = 0; number < count; ++number) {
      add(numbered("k", number));
    }
    const std::size_t full_bytes = store_.heap().pages().active_bytes();
    for (std::size_t number = 0; number < count; ++number) {
      if (!random_.one_in(10)) erase(numbered("k", number));
    }
    in_slices(200, [&](Budget& budget) { return keys_.keyspace.expire_some(budget, [](const Key&, const Entry&) {}); });
    Compactor compactor(dataset_);
    compactor.start();
    EXPECT_GT(in_slices(100, [&](Budget& budget) { return compactor.advance(budget); }), 5U);
    store_.heap().free_empty_slabs();
    keys_.keyspace.check_invariants();
    return static_cast<double>(store_.heap().pages().active_bytes()) / static_cast<double>(full_bytes);
  }

  Store store_{1};
  Random random_{2};
  Dataset dataset_{store_, 2};
  Keys keys_{dataset_[1]};
};

TEST_F(SparseHeap, KeysGiveTheirMemoryBack) {
  const std::string value(200, 'v');
  const auto add = [&](const std::string& name) { keys_.set(name, value, kStartMs + 1'000'000); };
  EXPECT_LT(share_left(scaled(20'000, 5), add, [&](const std::string& name) { keys_.erase(name); }), 0.16);
}

TEST_F(SparseHeap, MembersOfAHeavyCollectionGiveTheirMemoryBack) {
  const std::string value(200, 'v');
  CollectionRef object = make_collection<PlainHash>(store_);
  auto& hash = object.as<PlainHash>();
  keys_.keyspace.put_object(keys_.key("hash"), nullptr, std::move(object), kNoDeadline);
  const auto add = [&](const std::string& name) { hash.set(name, value); };
  EXPECT_LT(share_left(scaled(20'000, 5), add, [&](const std::string& name) { hash.erase(name); }), 0.16);
}

TEST_F(SparseHeap, LongStringsGiveTheirMemoryBackUnlessAReplyHoldsThem) {
  const std::string value(17'000, 'v');
  std::map<std::string, SharedBytes> in_replies;
  const auto add = [&](const std::string& name) {
    keys_.set(name, value);
    if (random_.one_in(200)) in_replies["held" + name] = SharedBytes::share(blob_of(*keys_.set("held" + name, value)));
  };
  EXPECT_LT(share_left(1000, add, [&](const std::string& name) { keys_.erase(name); }), 0.16);
  ASSERT_FALSE(in_replies.empty());
  for (const auto& [name, reply] : in_replies) {
    EXPECT_EQ(blob_of(*keys_.find(name))->data(), reply->data());
  }
}

TEST_F(SparseHeap, BlobsMayBeShortOrLieOutsideTheHeap) {
  const std::string value(97, 'v');
  const auto add = [&](const std::string& name) {
    std::pmr::memory_resource& memory = random_.one_in(10) ? *std::pmr::new_delete_resource() : store_.blobs();
    keys_.keyspace.put_blob(keys_.key(name), nullptr, SharedBytes::copy_of(memory, value), kNoDeadline);
  };
  EXPECT_LT(share_left(10'000, add, [&](const std::string& name) { keys_.erase(name); }), 0.25);
  keys_.keyspace.index().for_each([&](Entry& entry) { EXPECT_EQ(string_of(entry), value); });
}

}  // namespace
}  // namespace flywheel::model
