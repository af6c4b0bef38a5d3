#pragma once

#include <cstddef>

namespace flywheel {

class Config;
class Feed;
class PubSub;

class Notifier {
 public:
  Notifier(Feed& /*feed*/, PubSub& /*pubsub*/, Config& /*config*/) {}
};

}  // namespace flywheel
