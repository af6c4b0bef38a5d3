#include "harness/effects.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "flywheel/base/text.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

bool is_plain(std::string_view word) {
  return !word.empty() &&
         std::ranges::all_of(word, [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\''; });
}

}  // namespace

EffectRecorder::EffectRecorder(TestServer& server)
    : keys_(server.engine().feed().add(*this, Feed::Topic::kKeys)),
      effects_(server.engine().feed().add(*this, Feed::Topic::kEffects)) {
  keys_.set(true);
  effects_.set(true);
}

EffectRecorder::~EffectRecorder() {
  keys_.set(false);
  effects_.set(false);
}

void EffectRecorder::on_key(const KeyEvent& event) {
  events_.append(events_.empty() ? "" : ", ").append(event.event.name).append(" ").append(event.key.name);
}

void EffectRecorder::on_effect(unsigned /*database*/, std::span<const std::string_view> command) {
  if (!commands_.empty()) commands_ += ';';
  for (const std::string_view word : command) {
    if (!commands_.empty()) commands_ += ' ';
    commands_ += is_plain(word) ? std::string(word) : quote(word);
  }
}

void expect_effects(std::initializer_list<Effects> rows) {
  for (const Effects& row : rows) {
    SCOPED_TRACE(row.command);
    TestServer server;
    server.run(row.given);
    const EffectRecorder recorder(server);
    server.run(row.command);
    EXPECT_EQ(recorder.events(), row.events);
    EXPECT_EQ(recorder.commands(), row.replicated);
  }
}

}  // namespace flywheel
