#include "flywheel/protocol/reply.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "flywheel/base/bytes.h"
#include "flywheel/base/check.h"
#include "flywheel/base/numbers.h"
#include "flywheel/protocol/reply_sink.h"

namespace flywheel {
namespace {

constexpr std::string_view kLineEnd = "\r\n";
constexpr std::size_t kLongestHead = 1 + 20 + kLineEnd.size();
static_assert(kLongestHead <= OutputBuffer::kGapBytes);

inline char* write_head(char* to, char kind, std::int64_t number) {
  *to++ = kind;
  if (number >= 0 && number < 100) {
    if (number >= 10) *to++ = static_cast<char>('0' + number / 10);
    *to++ = static_cast<char>('0' + number % 10);
  } else {
    to = std::to_chars(to, to + 20, number).ptr;
  }
  return copy_bytes(to, kLineEnd);
}

inline void write_short(OutputBuffer& output, std::string_view bytes) {
  output.commit(copy_bytes(output.reserve(bytes.size()), bytes));
}

}  // namespace

bool Reply::overflowed() const { return to_sink_ ? sink_->overflowed() : output_->overflowed(); }

void Reply::head(char kind, std::int64_t number) {
  if (!to_sink_) [[likely]] {
    output_->commit(write_head(output_->reserve(kLongestHead), kind, number));
  } else if (kind == ':') {
    sink_->integer(number);
  } else {
    sink_->open(ReplySink::Aggregate{kind}, static_cast<std::size_t>(number));
  }
}

void Reply::line(char kind, std::string_view text) {
  if (to_sink_) [[unlikely]] {
    sink_->text(ReplySink::Text{kind}, text);
    return;
  }
  write_short(*output_, {&kind, 1});
  while (!text.empty()) {
    const std::string_view part = text.substr(0, OutputBuffer::kMostReserved);
    const auto breaks_line = [](char c) { return c == '\r' || c == '\n'; };
    output_->commit(std::replace_copy_if(part.begin(), part.end(), output_->reserve(part.size()), breaks_line, ' '));
    text.remove_prefix(part.size());
  }
  write_short(*output_, kLineEnd);
}

void Reply::ok() {
  if (to_sink_) [[unlikely]] {
    simple("OK");
  } else {
    write_short(*output_, "+OK\r\n");
  }
}

void Reply::real(double number) { real(NumberText(number).view()); }

void Reply::real(std::string_view digits) {
  if (resp3()) {
    line(',', digits);
  } else {
    bulk(digits);
  }
}

void Reply::bulk(std::string_view bytes) {
  if (to_sink_) [[unlikely]] {
    sink_->text(ReplySink::Text::kBulk, bytes);
    return;
  }
  const auto length = static_cast<std::int64_t>(bytes.size());
  if (const std::size_t room = kLongestHead + bytes.size() + kLineEnd.size(); room <= OutputBuffer::kMostReserved) {
    output_->commit(copy_bytes(copy_bytes(write_head(output_->reserve(room), '$', length), bytes), kLineEnd));
    return;
  }
  head('$', length);
  output_->append(bytes);
  write_short(*output_, kLineEnd);
}

void Reply::bulk(const SharedBytes& bytes) {
  if (to_sink_) [[unlikely]] {
    sink_->text(ReplySink::Text::kBulk, bytes->view());
    return;
  }
  head('$', static_cast<std::int64_t>(bytes->size));
  output_->append(bytes);
  write_short(*output_, kLineEnd);
}

void Reply::verbatim(std::string_view text) {
  if (!resp3()) {
    bulk(text);
    return;
  }
  if (to_sink_) {
    sink_->text(ReplySink::Text::kVerbatim, text);
    return;
  }
  constexpr std::string_view kFormat = "txt:";
  head('=', static_cast<std::int64_t>(kFormat.size() + text.size()));
  write_short(*output_, kFormat);
  output_->append(text);
  write_short(*output_, kLineEnd);
}

void Reply::null() {
  if (to_sink_) [[unlikely]] {
    sink_->null();
  } else {
    write_short(*output_, resp3() ? "_\r\n" : "$-1\r\n");
  }
}

void Reply::null_array() {
  if (to_sink_ || resp3()) {
    null();
  } else {
    write_short(*output_, "*-1\r\n");
  }
}

void Reply::encoded(const SharedBytes& items) {
  FW_CHECK(!to_sink_);
  output_->append(items);
}

Reply::Deferred Reply::defer() {
  if (!to_sink_) return {output_->leave_gap()};
  sink_->open_deferred();
  return {};
}

void Reply::finish(Deferred deferred, char kind, std::size_t count) {
  if (to_sink_) [[unlikely]] {
    sink_->close_deferred(ReplySink::Aggregate{kind}, count);
    return;
  }
  std::array<char, kLongestHead> text;
  output_->fill_gap(deferred.gap, {text.data(), write_head(text.data(), kind, static_cast<std::int64_t>(count))});
}

}  // namespace flywheel
