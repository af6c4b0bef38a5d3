#include "flywheel/store/dataset.h"

#include <algorithm>
#include <utility>

#include "flywheel/base/check.h"

namespace flywheel {

Dataset::Dataset(Store& store, unsigned databases) : store_(store) { resize(databases); }

Dataset::~Dataset() {
  Budget budget = Budget::unlimited();
  abort_snapshot();
  advance_snapshot(budget);
  resize(0);
  store_.reclaim(budget);
}

std::size_t Dataset::key_count() const {
  std::size_t keys = 0;
  for (const Keyspace* keyspace : keyspaces_) {
    keys += keyspace->size();
  }
  return keys;
}

void Dataset::resize(unsigned databases) {
  for (; keyspaces_.size() > databases; keyspaces_.pop_back()) {
    discard(keyspaces_.back());
  }
  while (keyspaces_.size() < databases) {
    keyspaces_.push_back(new Keyspace(store_, work_due_ms_));
  }
}

void Dataset::flush(unsigned database) {
  Keyspace*& keyspace = keyspaces_[database];
  if (keyspace->size() > 0) discard(std::exchange(keyspace, new Keyspace(store_, work_due_ms_)));
}

void Dataset::discard(Keyspace* keyspace) {
  if (snapshot_ == nullptr || !snapshot_->keep_flushed(*keyspace)) store_.discard(keyspace);
}

void Dataset::refresh_work_due() {
  work_due_ms_ = TimingWheel::kNever;
  for (const Keyspace* keyspace : keyspaces_) {
    work_due_ms_ = std::min(work_due_ms_, keyspace->next_due_ms());
  }
}

void Dataset::start_snapshot(SnapshotSink& sink) {
  FW_CHECK(snapshot_ == nullptr);
  snapshot_ = std::make_unique<Snapshot>(keyspaces_, sink);
}

bool Dataset::advance_snapshot(Budget& budget) {
  if (snapshot_ != nullptr && snapshot_->advance(budget)) snapshot_.reset();
  return snapshot_ == nullptr;
}

void Dataset::abort_snapshot() {
  if (snapshot_ != nullptr) snapshot_->abort();
}

}  // namespace flywheel
