#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace flywheel {

// Takes a reply as values instead of RESP text. It gets only the types that the Reply's protocol has, in the order in
// which RESP would carry them. Views last for the call. No method may throw or jump: a command is under way.
class ReplySink {
 public:
  // The enumerators of these two are RESP's marks.
  enum class Text : char { kSimple = '+', kError = '-', kReal = ',', kBulk = '$', kVerbatim = '=' };
  enum class Aggregate : char { kArray = '*', kSet = '~', kMap = '%', kPush = '>' };

  virtual ~ReplySink() = default;

  virtual void integer(std::int64_t number) = 0;
  virtual void text(Text kind, std::string_view bytes) = 0;
  virtual void null() = 0;
  // The next `count` items, or pairs of a map, are inside it.
  virtual void open(Aggregate kind, std::size_t count) = 0;
  // Opens an aggregate that lasts until close_deferred(). They nest.
  virtual void open_deferred() = 0;
  virtual void close_deferred(Aggregate kind, std::size_t count) = 0;
  // It keeps nothing more.
  virtual bool overflowed() const = 0;
};

}  // namespace flywheel
