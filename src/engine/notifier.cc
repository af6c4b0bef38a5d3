#include "flywheel/engine/notifier.h"

#include <initializer_list>
#include <string>

#include "flywheel/base/numbers.h"
#include "flywheel/engine/config.h"
#include "flywheel/engine/pubsub.h"

namespace flywheel {
namespace {

constexpr std::uint32_t kFieldListChannels = kSubkeyspaceChannel | kSubkeyeventChannel | kSubkeyspaceEventChannel;
constexpr std::uint32_t kChannels = kKeyspaceChannel | kKeyeventChannel | kSubkeyspaceItemChannel | kFieldListChannels;

std::string channel_name(std::string_view family, unsigned database, std::initializer_list<std::string_view> parts) {
  constexpr std::size_t kUsualBytes = 127;
  std::string name;
  name.reserve(kUsualBytes);
  name.append("__").append(family).append("@").append(NumberText(std::uint64_t{database}).view()).append("__:");
  for (const std::string_view part : parts) {
    name.append(part);
  }
  return name;
}

std::string with_lengths(std::span<const std::string_view> names) {
  std::string list;
  for (const std::string_view name : names) {
    list.append(list.empty() ? "" : ",").append(NumberText(std::uint64_t{name.size()}).view()).append(":").append(name);
  }
  return list;
}

}  // namespace

Notifier::Notifier(Feed& feed, PubSub& pubsub, Config& config)
    : pubsub_(pubsub), settings_(config.settings()), listening_(feed.add(*this, Feed::Topic::kKeys)) {
  pubsub.on_audience_change([this] { configure(); });
  config.on_change({"notify-keyspace-events"}, [this] {
    configure();
    return Status::ok();
  });
}

bool Notifier::wants(std::uint32_t any_of_classes) const {
  return (settings_.notify_keyspace_events & any_of_classes) != 0;
}

void Notifier::configure() { listening_.set(wants(kChannels) && wants(~kChannels) && pubsub_.has_audience()); }

void Notifier::on_key(const KeyEvent& event) {
  if (!wants(event.event.event_class)) return;
  const std::string_view key = event.key.name;
  const std::string_view name = event.event.name;
  if (wants(kKeyspaceChannel)) pubsub_.publish(channel_name("keyspace", event.database, {key}), name);
  if (wants(kKeyeventChannel)) pubsub_.publish(channel_name("keyevent", event.database, {name}), key);
  if (!event.fields.empty()) publish_fields(event);
}

void Notifier::publish_fields(const KeyEvent& event) {
  const std::string_view key = event.key.name;
  const std::string_view name = event.event.name;
  const std::string fields = wants(kFieldListChannels) ? with_lengths(event.fields) : "";
  if (wants(kSubkeyspaceChannel)) {
    pubsub_.publish(channel_name("subkeyspace", event.database, {key}), std::string(name) + "|" + fields);
  }
  if (wants(kSubkeyeventChannel)) {
    pubsub_.publish(channel_name("subkeyevent", event.database, {name}), with_lengths({&key, 1}) + "|" + fields);
  }
  // A line break in the key would make these channels ambiguous.
  if (wants(kSubkeyspaceItemChannel) && key.find('\n') == std::string_view::npos) {
    for (const std::string_view field : event.fields) {
      pubsub_.publish(channel_name("subkeyspaceitem", event.database, {key, "\n", field}), name);
    }
  }
  if (wants(kSubkeyspaceEventChannel)) {
    pubsub_.publish(channel_name("subkeyspaceevent", event.database, {name, "|", key}), fields);
  }
}

}  // namespace flywheel
