#pragma once

#include <optional>

#include "flywheel/store/stream/stream.h"

namespace flywheel {

// Writes the contents that a stream had when this was made. It shares them with the stream, and lets go of each part
// as soon as that is written, so only what changes before then is held twice.
class StreamSaver {
 public:
  StreamSaver(Heap& heap, const StreamContents& contents);
  StreamSaver(const StreamSaver&) = delete;
  StreamSaver& operator=(const StreamSaver&) = delete;
  ~StreamSaver();

  // Returns true once all is written.
  bool save_some(ValueSink& sink, Budget& budget);

 private:
  bool save_chunks(ValueSink& sink, Budget& budget);
  bool save_groups(ValueSink& sink, Budget& budget);

  Heap& heap_;
  StreamContents rest_;
  bool begun_ = false;
  std::optional<ConsumerGroup> group_;  // Taken out of `rest_`, and partly written.
  std::size_t owned_ids_due_ = 0;
};

}  // namespace flywheel
