#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "flywheel/protocol/output_buffer.h"

namespace flywheel {

class ReplySink;

enum class Protocol : std::uint8_t { kResp2 = 2, kResp3 = 3 };

// Writes replies in a connection's protocol. Where RESP2 lacks a type, it gets what Redis sends in its place.
class Reply {
 public:
  // The head of an aggregate whose length is known only once its items are written.
  struct Deferred {
    std::size_t gap;
  };

  Reply(OutputBuffer& output, Protocol protocol) : output_(&output), protocol_(protocol) {}
  Reply(ReplySink& sink, Protocol protocol) : sink_(&sink), protocol_(protocol), to_sink_(true) {}

  bool resp3() const { return protocol_ == Protocol::kResp3; }
  void set_protocol(Protocol protocol) { protocol_ = protocol; }
  // The client will be closed, and nothing more is kept. A loop that a client's number drives should stop.
  bool overflowed() const;

  void ok();
  // These two turn line breaks into spaces. A handler returns its error; error() is for one inside an aggregate.
  void simple(std::string_view text) { line('+', text); }
  void error(std::string_view text) { line('-', text); }

  template <std::integral T>
  void integer(T number) {
    head(':', static_cast<std::int64_t>(number));
  }
  // A double; in RESP2, a bulk string.
  void real(double number);
  // The same, from digits that the caller has formatted.
  void real(std::string_view digits);

  void bulk(std::string_view bytes);
  void bulk(const SharedBytes& bytes);
  // Text for people; in RESP2, a bulk string.
  void verbatim(std::string_view text);

  void null();
  void null_array();

  void array(std::size_t items) { head('*', static_cast<std::int64_t>(items)); }
  void set(std::size_t items) { head(resp3() ? '~' : '*', static_cast<std::int64_t>(items)); }
  void push(std::size_t items) { head(resp3() ? '>' : '*', static_cast<std::int64_t>(items)); }
  void map(std::size_t pairs) { head(resp3() ? '%' : '*', static_cast<std::int64_t>(resp3() ? pairs : 2 * pairs)); }

  // Costs more than a length given at once.
  [[nodiscard]] Deferred defer();
  void finish_array(Deferred deferred, std::size_t items) { finish(deferred, '*', items); }
  void finish_set(Deferred deferred, std::size_t items) { finish(deferred, resp3() ? '~' : '*', items); }
  void finish_map(Deferred deferred, std::size_t pairs) {
    finish(deferred, resp3() ? '%' : '*', resp3() ? pairs : 2 * pairs);
  }

  // Items that are already RESP and the same in both protocols, shared by all who receive them. Not for a sink.
  void encoded(const SharedBytes& items);

 private:
  void head(char kind, std::int64_t number);
  void line(char kind, std::string_view text);
  void finish(Deferred deferred, char kind, std::size_t count);

  // A union, so that a Reply is passed in two registers.
  union {
    OutputBuffer* output_;
    ReplySink* sink_;
  };
  Protocol protocol_;
  bool to_sink_ = false;
};

}  // namespace flywheel
