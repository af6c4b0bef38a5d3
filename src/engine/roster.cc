#include "flywheel/engine/roster.h"

#include <utility>

#include "flywheel/engine/session.h"

namespace flywheel {

std::size_t Roster::topic_count(const Session& session) const {
  const auto places = places_.find(session.id);
  return places != places_.end() ? places->second.size() : 0;
}

const Roster::Topic* Roster::find(std::string_view name) const {
  if (topics_.empty()) return nullptr;
  const auto found = topics_.find(name);
  return found != topics_.end() ? &found->second : nullptr;
}

Roster::Topic* Roster::find(std::string_view name) { return const_cast<Topic*>(std::as_const(*this).find(name)); }

const Roster::Topic* Roster::any_topic_of(const Session& session) const {
  const auto places = places_.find(session.id);
  return places != places_.end() ? places->second.begin()->first : nullptr;
}

void Roster::for_each_topic(FunctionRef<void(Topic&)> visit) {
  for (auto& [name, topic] : topics_) {
    visit(topic);
  }
}

void Roster::for_each_name(FunctionRef<void(std::string_view)> visit) const {
  for (const auto& [name, topic] : topics_) {
    visit(name);
  }
}

void Roster::for_each_membership(const Session& session, FunctionRef<void(const Topic&, const Member&)> visit) const {
  const auto places = places_.find(session.id);
  if (places == places_.end()) return;
  for (const auto& [topic, index] : places->second) {
    visit(*topic, topic->members[index]);
  }
}

Roster::Topic* Roster::join(Session& session, std::string_view name) {
  Topic fresh = {.serial = next_serial_++, .members = std::pmr::vector<Member>(&memory_)};
  auto& [stored_name, topic] = *topics_.try_emplace(std::pmr::string(name, &memory_), std::move(fresh)).first;
  topic.name = stored_name;
  if (!places_[session.id].try_emplace(&topic, topic.members.size()).second) return nullptr;
  topic.members.push_back({.session = &session});
  return &topic;
}

void Roster::leave(const Session& session, std::string_view name) {
  const auto places = places_.find(session.id);
  const auto named = topics_.find(name);
  if (places == places_.end() || named == topics_.end()) return;
  Topic& topic = named->second;
  const auto place = places->second.find(&topic);
  if (place == places->second.end()) return;

  remove_member(topic, place->second);
  places->second.erase(place);
  if (places->second.empty()) places_.erase(places);
  if (!topic.members.empty()) return;
  topics_.erase(named);
  if (is_sparse(topics_.size(), topics_.bucket_count())) topics_.rehash(0);
}

void Roster::remove_member(Topic& topic, std::size_t index) {
  std::pmr::vector<Member>& members = topic.members;
  if (index + 1 < members.size()) {
    members[index] = members.back();
    places_.at(members[index].session->id).at(&topic) = index;
  }
  members.pop_back();
  if (is_sparse(members.size(), members.capacity())) members.shrink_to_fit();
}

}  // namespace flywheel
