#pragma once

#include <cstdint>
#include <string_view>

namespace flywheel {

// The letters of `notify-keyspace-events`, as bits.
enum EventClass : std::uint32_t {
  kGenericEvents = 1U << 0,             // g
  kStringEvents = 1U << 1,              // $
  kListEvents = 1U << 2,                // l
  kSetEvents = 1U << 3,                 // s
  kHashEvents = 1U << 4,                // h
  kSortedSetEvents = 1U << 5,           // z
  kExpiredEvents = 1U << 6,             // x
  kEvictedEvents = 1U << 7,             // e
  kStreamEvents = 1U << 8,              // t
  kModuleEvents = 1U << 9,              // d
  kArrayEvents = 1U << 10,              // a
  kKeyMissEvents = 1U << 11,            // m
  kNewKeyEvents = 1U << 12,             // n
  kOverwrittenEvents = 1U << 13,        // o
  kTypeChangedEvents = 1U << 14,        // c
  kKeyspaceChannel = 1U << 15,          // K
  kKeyeventChannel = 1U << 16,          // E
  kSubkeyspaceChannel = 1U << 17,       // S
  kSubkeyeventChannel = 1U << 18,       // T
  kSubkeyspaceItemChannel = 1U << 19,   // I
  kSubkeyspaceEventChannel = 1U << 20,  // V
};

// What happened to a key, as a keyspace notification names it.
struct Event {
  std::uint32_t event_class;
  std::string_view name;
};

// A change that Redis makes without a notification.
inline constexpr Event kSilentEvent = {0, ""};
inline constexpr Event kDelEvent = {kGenericEvents, "del"};
inline constexpr Event kExpireEvent = {kGenericEvents, "expire"};
inline constexpr Event kPersistEvent = {kGenericEvents, "persist"};

}  // namespace flywheel
