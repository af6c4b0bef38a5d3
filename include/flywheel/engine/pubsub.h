#pragma once

#include <cstddef>

namespace flywheel {

class Sessions;
class Store;

class PubSub {
 public:
  PubSub(Sessions& /*sessions*/, Store& /*store*/) {}
};

}  // namespace flywheel
