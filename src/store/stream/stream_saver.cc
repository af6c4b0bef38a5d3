#include "stream_saver.h"

#include <deque>
#include <vector>

#include "flywheel/store/packed_item.h"

namespace flywheel {

StreamSaver::StreamSaver(Heap& heap, const StreamContents& contents) : heap_(heap), rest_(contents) { rest_.retain(); }

StreamSaver::~StreamSaver() {
  Budget budget = Budget::unlimited();
  rest_.release_some(heap_, budget);
  if (group_) group_->release_some(heap_, budget);
}

bool StreamSaver::save_some(ValueSink& sink, Budget& budget) {
  if (!std::exchange(begun_, true)) sink.begin_stream(rest_.summary());
  return save_chunks(sink, budget) && save_groups(sink, budget);
}

bool StreamSaver::save_chunks(ValueSink& sink, Budget& budget) {
  std::deque<UnpackedItem> items;
  std::vector<std::string_view> texts;
  while (!rest_.chunks.empty()) {
    if (budget.exhausted()) return false;
    const StreamChunk& chunk = rest_.chunks.front();
    sink.stream_chunk(chunk.entry_count());
    chunk.visit({}, [&](const StreamEntry& entry) {
      items.clear();
      texts.clear();
      entry.visit_items([&](const char* item) { texts.push_back(items.emplace_back(item).view()); });
      sink.stream_entry(entry.id(), texts);
      return true;
    });
    budget.spend(chunk.entry_count());
    budget.spend_bytes(chunk.used_bytes());
    rest_.chunks.drop_front(heap_, 1);
  }
  return true;
}

bool StreamSaver::save_groups(ValueSink& sink, Budget& budget) {
  while (group_ || !rest_.groups.empty()) {
    if (budget.exhausted()) return false;
    if (!group_) {
      group_ = rest_.groups.erase(heap_, rest_.groups.front().key());
      sink.stream_group(group_->summary());
      budget.spend_bytes(group_->key().size());
    }
    if (!group_->drain_some(sink, owned_ids_due_, budget) || !group_->release_some(heap_, budget)) return false;
    group_.reset();
  }
  return true;
}

}  // namespace flywheel
