#pragma once

#include <cstdint>

#include "flywheel/engine/feed.h"

namespace flywheel {

class Config;
class PubSub;
struct Settings;

// Publishes the feed's events as `notify-keyspace-events` asks. It listens only while somebody could receive them.
//
//   K  __keyspace@DB__:KEY                    EVENT
//   E  __keyevent@DB__:EVENT                  KEY
//   S  __subkeyspace@DB__:KEY                 EVENT|FIELDS
//   T  __subkeyevent@DB__:EVENT               LENGTH:KEY|FIELDS
//   I  __subkeyspaceitem@DB__:KEY\nFIELD      EVENT                once for each field
//   V  __subkeyspaceevent@DB__:EVENT|KEY      FIELDS
//
// FIELDS is "LENGTH:FIELD,LENGTH:FIELD...". The last four are only for events that name fields.
class Notifier final : private FeedListener {
 public:
  Notifier(Feed& feed, PubSub& pubsub, Config& config);

 private:
  void configure();
  void on_key(const KeyEvent& event) override;
  void publish_fields(const KeyEvent& event);
  bool wants(std::uint32_t any_of_classes) const;

  PubSub& pubsub_;
  const Settings& settings_;
  Feed::Switch listening_;
};

}  // namespace flywheel
