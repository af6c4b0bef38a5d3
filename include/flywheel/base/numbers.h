#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace flywheel {

// Accepts only an integer's one canonical spelling: no sign but '-', no leading zero, no space.
std::optional<std::int64_t> parse_int64(std::string_view text);

// Accepts decimal digits alone, leading zeros included.
std::optional<std::uint64_t> parse_uint64(std::string_view text);

// Accepts what strtod does, infinities included, but no NaN, no surrounding space, and nothing out of range.
std::optional<double> parse_double(std::string_view text);
std::optional<long double> parse_long_double(std::string_view text);

// A number's text, held without allocating. Doubles are spelt as Redis spells scores.
class NumberText {
 public:
  explicit NumberText(std::int64_t number);
  explicit NumberText(std::uint64_t number);
  explicit NumberText(double number);

  std::string_view view() const { return {text_.data(), size_}; }
  operator std::string_view() const { return view(); }

 private:
  std::array<char, 39> text_;
  std::uint8_t size_ = 0;
};

// Fixed notation with at most 17 decimals and no trailing zeros, as INCRBYFLOAT stores it.
std::string format_long_double(long double number);

// "1023B", "1.50K", "2.00G".
std::string format_bytes_for_humans(std::uint64_t bytes);

}  // namespace flywheel
