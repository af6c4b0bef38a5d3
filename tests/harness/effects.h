#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "flywheel/engine/feed.h"

namespace flywheel {

class TestServer;

// Writes down what the change feed says for as long as it lives.
class EffectRecorder final : private FeedListener {
 public:
  explicit EffectRecorder(TestServer& server);
  EffectRecorder(const EffectRecorder&) = delete;
  EffectRecorder& operator=(const EffectRecorder&) = delete;
  ~EffectRecorder() override;

  // "lpop queue, del queue".
  const std::string& events() const { return events_; }
  // What would be replicated, in the form that TestServer::run() takes.
  const std::string& commands() const { return commands_; }

 private:
  void on_key(const KeyEvent& event) override;
  void on_effect(unsigned database, std::span<const std::string_view> command) override;

  Feed::Switch keys_;
  Feed::Switch effects_;
  std::string events_;
  std::string commands_;
};

// On a new server: run `given`, and then record `command`.
struct Effects {
  std::string_view given;
  std::string_view command;
  std::string_view events;
  std::string_view replicated;
};

// Fails the running test for each row that does not hold.
void expect_effects(std::initializer_list<Effects> rows);

}  // namespace flywheel
