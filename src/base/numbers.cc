#include "flywheel/base/numbers.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "flywheel/base/bytes.h"
#include "grisu.h"

namespace flywheel {
namespace {

template <typename Integer>
std::optional<Integer> parse_digits(std::string_view text) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

template <typename Float>
std::optional<Float> parse_with_libc(std::string_view text, Float (*convert)(const char*, char**)) {
  if (text.empty() || std::isspace(static_cast<unsigned char>(text.front())) != 0) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const Float number = convert(terminated.c_str(), &end);
  const bool out_of_range = errno == ERANGE && (std::isinf(number) || number == 0);
  if (end != terminated.c_str() + terminated.size() || out_of_range || std::isnan(number)) return std::nullopt;
  return number;
}

// Lays out the number `digits` x 10^`scale`, switching to an exponent where Redis does.
char* lay_out(char* out, std::string_view digits, int scale) {
  const int count = static_cast<int>(digits.size());
  const int exponent = scale + count - 1;
  if (scale >= 0 && exponent < count + 7) return std::fill_n(copy_bytes(out, digits), scale, '0');
  if (scale < 0 && (scale > -7 || std::abs(exponent) < 4)) {
    if (exponent < 0) return copy_bytes(std::fill_n(copy_bytes(out, "0."), -exponent - 1, '0'), digits);
    const auto whole = static_cast<std::size_t>(exponent) + 1;
    return fmt::format_to(out, "{}.{}", digits.substr(0, whole), digits.substr(whole));
  }
  return fmt::format_to(out, "{}{}{}e{:+}", digits[0], count > 1 ? "." : "", digits.substr(1), exponent);
}

char* format_double(char* out, double number) {
  if (std::isnan(number)) return copy_bytes(out, "nan");
  if (std::signbit(number)) *out++ = '-';
  number = std::abs(number);
  if (std::isinf(number)) return copy_bytes(out, "inf");
  if (number <= 0x1p62 && number == std::floor(number)) {
    return std::to_chars(out, out + 20, static_cast<std::int64_t>(number)).ptr;
  }
  const Decimal decimal = grisu2(number);
  return lay_out(out, NumberText(decimal.digits), decimal.scale);
}

}  // namespace

std::optional<std::int64_t> parse_int64(std::string_view text) {
  const std::size_t first_digit = text.starts_with('-') ? 1 : 0;
  if (text.size() > 20 || (text.size() > 1 && text[first_digit] == '0')) return std::nullopt;
  return parse_digits<std::int64_t>(text);
}

std::optional<std::uint64_t> parse_uint64(std::string_view text) { return parse_digits<std::uint64_t>(text); }

std::optional<double> parse_double(std::string_view text) {
  double number = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size() && std::isnormal(number)) return number;
  if (text == "0") return 0.0;
  // fast_float takes no '+' or hexadecimal, and does not tell overflow and underflow from "inf" and "0.0".
  return parse_with_libc<double>(text, std::strtod);
}

std::optional<long double> parse_long_double(std::string_view text) {
  constexpr std::size_t kLongestText = 5 * kKiB - 1;
  if (text.size() > kLongestText) return std::nullopt;
  return parse_with_libc<long double>(text, std::strtold);
}

NumberText::NumberText(std::int64_t number) {
  size_ = static_cast<std::uint8_t>(std::to_chars(text_.begin(), text_.end(), number).ptr - text_.data());
}

NumberText::NumberText(std::uint64_t number) {
  size_ = static_cast<std::uint8_t>(std::to_chars(text_.begin(), text_.end(), number).ptr - text_.data());
}

NumberText::NumberText(double number) {
  size_ = static_cast<std::uint8_t>(format_double(text_.data(), number) - text_.data());
}

std::string format_long_double(long double number) {
  std::array<char, 5 * kKiB> buffer;  // The greatest long double has 4,933 digits.
  std::string_view text(buffer.data(),
                        std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::fixed, 17).ptr);
  text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return std::string(text == "-0" ? "0" : text);
}

std::string format_bytes_for_humans(std::uint64_t bytes) {
  if (bytes < kKiB) return fmt::format("{}B", bytes);
  auto scaled = static_cast<double>(bytes) / kKiB;
  std::string_view units = "KMGTPE";
  for (; scaled >= kKiB; scaled /= kKiB) {
    units.remove_prefix(1);
  }
  return fmt::format("{:.2f}{}", scaled, units.front());
}

}  // namespace flywheel
