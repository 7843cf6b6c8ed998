// The quick readers of a column's numbers, against protozero's.
#include "profile/codec.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace ov::profile::codec {
namespace {

RC_GTEST_PROP(Column, GivesBackNumbersOfEveryLength, ()) {
  std::vector<std::uint64_t> numbers = *rc::gen::arbitrary<std::vector<std::uint64_t>>();
  std::string column;
  for (std::uint64_t& number : numbers) {
    number = (number | 1ULL << 63) * 0x9e3779b97f4a7c15 >> *rc::gen::resize(100, rc::gen::inRange(0, 64));
    protozero::add_varint_to_buffer(&column, number);
  }
  RC_ASSERT(count_numbers(column) == numbers.size());
  const char *next = column.data(), *end = next + column.size();
  for (const std::uint64_t number : numbers) RC_ASSERT(next_number(next, end) == number);
  RC_ASSERT(next == end);
}

TEST(Column, RefusesANumberThatIsCutShort) {
  const std::string bytes = "\x80\x80\x80\x80\x80\x01";
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    const char* next = bytes.data();
    EXPECT_THROW(next_number(next, bytes.data() + size), protozero::exception) << size;
  }
}

}  // namespace
}  // namespace ov::profile::codec
