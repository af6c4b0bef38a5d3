#include "function_payload.h"

#include <lzf.h>

#include <algorithm>
#include <cstdint>
#include <limits>

#include "flywheel/base/bytes.h"
#include "flywheel/base/checksum.h"

namespace flywheel::script {
namespace {

constexpr std::uint8_t kLibrary = 0xf5;
constexpr std::uint8_t kPreReleaseLibrary = 0xf6;

// The first byte of a length: its top two bits say whether 6 bits or 14 hold it. Otherwise it is one of these.
constexpr std::uint8_t kLength14 = 0x40;
constexpr std::uint8_t kLength32 = 0x80;
constexpr std::uint8_t kLength64 = 0x81;
constexpr std::uint8_t kCompressed = 0xc3;

// The newest that Redis 7.2, Redis 8 and Valkey all read.
constexpr std::uint16_t kWrittenVersion = 11;
constexpr std::uint16_t kNewestRedisVersion = 14;
constexpr std::uint16_t kValkeyVersion = 80;

// Three bytes of LZF give at most 264.
constexpr std::uint64_t kMostExpansion = 88;

constexpr Error kDamaged = {"ERR Failed loading library payload"};

void append_big_endian(std::string& payload, std::uint64_t number, int bytes) {
  for (int shift = 8 * (bytes - 1); shift >= 0; shift -= 8) {
    payload += static_cast<char>(number >> shift);
  }
}

void append_length(std::string& payload, std::uint64_t length) {
  if (length < 1U << 6) {
    append_big_endian(payload, length, 1);
  } else if (length < 1U << 14) {
    append_big_endian(payload, kLength14 << 8 | length, 2);
  } else {
    append_big_endian(payload, std::uint64_t{kLength32} << 32 | length, 5);
  }
}

class Reader {
 public:
  Reader(std::string_view bytes, std::size_t most_bytes) : rest_(bytes), allowance_(most_bytes) {}

  bool done() const { return rest_.empty(); }

  Result<std::uint64_t> big_endian(std::size_t bytes) {
    const std::string_view digits = FW_TRY(take(bytes));
    std::uint64_t number = 0;
    for (const char digit : digits) {
      number = number << 8 | static_cast<std::uint8_t>(digit);
    }
    return number;
  }

  // RDB's strings that stand for integers are no libraries, and count as damage.
  Result<std::string> string() {
    const bool is_compressed = rest_.starts_with(static_cast<char>(kCompressed));
    if (is_compressed) rest_.remove_prefix(1);
    const std::uint64_t stored_size = FW_TRY(length());
    const std::uint64_t size = is_compressed ? FW_TRY(length()) : stored_size;
    const std::string_view stored = FW_TRY(take(stored_size));
    if (size > stored_size * kMostExpansion || std::max(size, stored_size) > std::numeric_limits<unsigned>::max()) {
      return kDamaged;
    }
    if (size > allowance_) return Error{"ERR the libraries are larger than 'flywheel-lua-max-memory'"};
    allowance_ -= size;
    if (!is_compressed) return std::string(stored);
    std::string text(size, '\0');
    const auto wanted = static_cast<unsigned>(size);
    if (size == 0 || lzf_decompress(stored.data(), static_cast<unsigned>(stored_size), text.data(), wanted) != wanted) {
      return kDamaged;
    }
    return text;
  }

 private:
  Result<std::string_view> take(std::uint64_t size) {
    if (size > rest_.size()) return kDamaged;
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  Result<std::uint64_t> length() {
    const std::uint64_t first = FW_TRY(big_endian(1));
    if (first < kLength14) return first;
    if (first < kLength32) return (first - kLength14) << 8 | FW_TRY(big_endian(1));
    if (first > kLength64) return kDamaged;
    return big_endian(first == kLength32 ? 4 : 8);
  }

  std::string_view rest_;
  std::size_t allowance_;
};

Result<std::string_view> without_footer(std::string_view payload) {
  constexpr Error kWrongFooter = {"ERR DUMP payload version or checksum are wrong"};
  if (payload.size() < sizeof(std::uint16_t) + sizeof(std::uint64_t)) return kWrongFooter;
  const std::size_t checksum_at = payload.size() - sizeof(std::uint64_t);
  const std::size_t version_at = checksum_at - sizeof(std::uint16_t);
  const auto version = load<std::uint16_t>(&payload[version_at]);
  const auto checksum = load<std::uint64_t>(&payload[checksum_at]);
  if (version > kNewestRedisVersion && version != kValkeyVersion) return kWrongFooter;
  // Zero means that none was computed.
  if (checksum != 0 && checksum != crc64(payload.substr(0, checksum_at))) return kWrongFooter;
  return payload.substr(0, version_at);
}

}  // namespace

std::string encode_payload(std::span<const std::string_view> codes) {
  std::string payload;
  for (const std::string_view code : codes) {
    payload += static_cast<char>(kLibrary);
    append_length(payload, code.size());
    payload += code;
  }
  payload += bytes_of(kWrittenVersion);
  const std::uint64_t checksum = crc64(payload);
  return payload.append(bytes_of(checksum));
}

Result<std::vector<std::string>> decode_payload(std::string_view payload, std::size_t most_bytes) {
  Reader reader(FW_TRY(without_footer(payload)), most_bytes);
  std::vector<std::string> codes;
  while (!reader.done()) {
    const std::uint64_t type = FW_TRY(reader.big_endian(1));
    if (type == kPreReleaseLibrary) return Error{"ERR Pre-GA function format not supported"};
    if (type != kLibrary) return Error{"ERR given type is not a function"};
    codes.push_back(FW_TRY(reader.string()));
  }
  return codes;
}

}  // namespace flywheel::script
