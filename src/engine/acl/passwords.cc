#include "passwords.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <vector>

#include "flywheel/base/check.h"
#include "flywheel/engine/acl.h"

namespace flywheel {
namespace {

constexpr std::size_t kHashDigits = 2 * SHA256_DIGEST_LENGTH;

}  // namespace

std::string hash_password(std::string_view password) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest;
  const bool is_done =
      SHA256(reinterpret_cast<const unsigned char*>(password.data()), password.size(), digest.data()) != nullptr;
  FW_CHECK(is_done);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool is_password_hash(std::string_view text) {
  return text.size() == kHashDigits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool equal_hashes(std::string_view first, std::string_view second) {
  return CRYPTO_memcmp(first.data(), second.data(), kHashDigits) == 0;
}

Result<std::string> generate_password(std::size_t digits) {
  std::vector<unsigned char> bytes((digits + 1) / 2);
  if (RAND_priv_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1) {
    return Error{"ERR The system gave no random bytes"};
  }
  return fmt::format("{:02x}", fmt::join(bytes, "")).substr(0, digits);
}

}  // namespace flywheel
