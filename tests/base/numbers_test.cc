#include "flywheel/base/numbers.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

#include "flywheel/base/random.h"
#include "harness/long_form.h"

namespace flywheel {
namespace {

using namespace std::string_view_literals;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(Numbers, AnIntegerHasOneSpelling) {
  for (const std::int64_t number :
       {std::int64_t{0}, std::int64_t{-1}, std::int64_t{10}, std::numeric_limits<std::int64_t>::min(),
        std::numeric_limits<std::int64_t>::max()}) {
    EXPECT_EQ(NumberText(number).view(), std::to_string(number));
    EXPECT_EQ(parse_int64(NumberText(number)), number);
  }
  for (const std::string_view text : {""sv, "-"sv, "-0"sv, "00"sv, "01"sv, "-01"sv, "+1"sv, " 1"sv, "1 "sv, "1\0"sv,
                                      "1.0"sv, "0x1"sv, "9223372036854775808"sv, "-9223372036854775809"sv}) {
    EXPECT_EQ(parse_int64(text), std::nullopt) << text;
  }
}

TEST(Numbers, AnUnsignedIntegerIsDigitsAlone) {
  constexpr std::uint64_t kGreatest = std::numeric_limits<std::uint64_t>::max();
  EXPECT_EQ(parse_uint64("007"), 7U);
  EXPECT_EQ(parse_uint64(NumberText(kGreatest)), kGreatest);
  for (const std::string_view text : {"", "-0", "-1", "+1", " 1", "1x", "18446744073709551616"}) {
    EXPECT_EQ(parse_uint64(text), std::nullopt) << text;
  }
}

TEST(Numbers, FloatsAreParsedWholeAndInRange) {
  constexpr std::pair<std::string_view, double> kCases[] = {
      {"0", 0},     {"0e400", 0}, {"1.5", 1.5},       {"+1.5", 1.5},        {".5", 0.5},
      {"5.", 5},    {"007", 7},   {"-1E3", -1000},    {"0x10", 16},         {"0x1p-2", 0.25},
      {"1e2", 100}, {"-0", -0.0}, {"inf", kInfinity}, {"-INF", -kInfinity}, {"+infinity", kInfinity},
  };
  for (const auto& [text, number] : kCases) {
    EXPECT_EQ(parse_double(text), number) << text;
    EXPECT_EQ(std::signbit(parse_double(text).value_or(0)), std::signbit(number)) << text;
    EXPECT_EQ(parse_long_double(text), number) << text;
  }
  for (const std::string_view text :
       {""sv, "."sv, "-"sv, " 1"sv, "1 "sv, "1\0"sv, "1e"sv, "1,5"sv, "nan"sv, "-nan(1)"sv, "1e5000"sv, "1e-5000"sv}) {
    EXPECT_EQ(parse_double(text), std::nullopt) << text;
    EXPECT_EQ(parse_long_double(text), std::nullopt) << text;
  }
  EXPECT_EQ(parse_double("3e-324"), std::numeric_limits<double>::denorm_min());
  EXPECT_EQ(parse_double("1e309"), std::nullopt);
  EXPECT_EQ(parse_long_double("1e309"), 1e309L);
  EXPECT_EQ(parse_long_double(std::string(5119, '0')), 0);
  EXPECT_EQ(parse_long_double(std::string(5120, '0')), std::nullopt);
}

// The texts are those that Redis 8.8 gives for ZSCORE.
TEST(Numbers, DoublesAreSpeltAsRedisSpellsScores) {
  constexpr std::pair<double, std::string_view> kCases[] = {
      {0, "0"},
      {kInfinity, "inf"},
      {-kInfinity, "-inf"},
      {0.1, "0.1"},
      {-1234.5, "-1234.5"},
      {0.000001, "0.000001"},
      {0.0000001, "1e-7"},
      {0.00012345678, "1.2345678e-4"},
      {0.0012345678, "0.0012345678"},
      {12345.6789012, "1.23456789012e+4"},
      {1e18, "1000000000000000000"},
      {0x1p62, "4611686018427387904"},
      {0x1p63, "9223372036854776000"},
      {1e19, "1e+19"},
      {5e-324, "5e-324"},
      {2.2250738585072014e-308, "2.2250738585072014e-308"},
      {-1.7976931348623157e308, "-1.7976931348623157e+308"},
      // Not the shortest or the nearest digits.
      {1e23, "99999999999999990000000"},
      {5.759096348293873e-84, "5.7590963482938725e-84"},
      {1.724049839183119e-171, "1.7240498391831189e-171"},
      {1.9413245885608795e29, "1.9413245885608796e+29"},
  };
  for (const auto& [number, text] : kCases) {
    EXPECT_EQ(NumberText(number).view(), text);
  }
  EXPECT_EQ(NumberText(-0.0).view(), "-0");
}

TEST(Numbers, EveryDoubleReadsBackAsItself) {
  Random random(1);
  for (std::uint64_t exponent = 0; exponent < 0x7ff; ++exponent) {
    for (std::uint64_t draw = 0; draw < (long_form() ? 2000U : 30U); ++draw) {
      const std::uint64_t fraction = (draw < 3 ? draw - 1 : random.next() >> random.below(64)) % (1ULL << 52);
      const auto number = std::bit_cast<double>(random.below(2) << 63 | exponent << 52 | fraction);
      ASSERT_EQ(parse_double(NumberText(number)), number) << NumberText(number).view();
    }
  }
}

TEST(Numbers, LongDoublesHaveNoExponentOrTrailingZeros) {
  EXPECT_EQ(format_long_double(10.5L + 0.1L), "10.6");
  EXPECT_EQ(format_long_double(5000), "5000");
  EXPECT_EQ(format_long_double(1e-17L), "0.00000000000000001");
  EXPECT_EQ(format_long_double(-1e-30L), "0");
  constexpr long double kLowest = std::numeric_limits<long double>::lowest();
  EXPECT_EQ(parse_long_double(format_long_double(kLowest)), kLowest);
}

TEST(Numbers, BytesForHumans) {
  EXPECT_EQ(format_bytes_for_humans(1023), "1023B");
  EXPECT_EQ(format_bytes_for_humans(1536), "1.50K");
  EXPECT_EQ(format_bytes_for_humans(1ULL << 31), "2.00G");
  EXPECT_EQ(format_bytes_for_humans(~0ULL), "16.00E");
}

}  // namespace
}  // namespace flywheel
