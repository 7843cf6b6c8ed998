// Records to and from Protocol Buffers' wire format, driven by their fields() lists (see schema.h).
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>
#include <type_traits>

#include "profile/schema.h"

namespace ov::profile {

template <class Record>
std::string encode(const Record& record);

// Throws Malformed. Fields that the bytes lack keep their values.
template <class Record>
void decode(std::string_view bytes, Record& record);

struct Malformed : std::exception {};

namespace codec {

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;
template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

inline void expect(bool condition) {
  if (!condition) throw Malformed();
}

// The member of `row` that is at the position of `member` in `model`.
template <class Row, class Member>
auto& same_member(Row& row, const std::remove_const_t<Row>& model, const Member& member) {
  using Byte = std::conditional_t<std::is_const_v<Row>, const char, char>;
  using Result = std::conditional_t<std::is_const_v<Row>, const Member, Member>;
  const auto offset = reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&model);
  return *reinterpret_cast<Result*>(reinterpret_cast<Byte*>(&row) + offset);
}

// Column 1 is always stored, and gives the number of rows. Another is left out if it holds only defaults.
template <class Row>
std::string encode_table(const Table<Row>& rows) {
  std::string bytes;
  protozero::pbf_writer out(bytes);
  std::string column(rows.size() * protozero::max_varint_length, '\0');
  const Row model{};
  Row::fields(model, [&](std::uint32_t number, const auto& member, auto... differences) {
    const auto is_default = [&](const Row& row) { return same_member(row, model, member) == member; };
    if (number != 1 && std::all_of(rows.begin(), rows.end(), is_default)) return;
    char* end = column.data();
    std::uint64_t previous = 0;
    for (const Row& row : rows) {
      const auto value = static_cast<std::uint64_t>(same_member(row, model, member));
      const auto step = protozero::encode_zigzag64(static_cast<std::int64_t>(value - previous));
      end += protozero::add_varint_to_buffer(end, sizeof...(differences) ? step : value);
      previous = value;
    }
    out.add_bytes(number, column.data(), end - column.data());
  });
  return bytes;
}

// A number ends with a byte whose top bit is clear.
inline std::size_t count_numbers(protozero::data_view column) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  std::size_t count = 0, at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= column.size(); at += sizeof word) {
    std::memcpy(&word, column.data() + at, sizeof word);
    count += (~word >> 7 & each_byte) * each_byte >> 56;  // The product's top byte is the sum of all eight.
  }
  for (; at < column.size(); ++at) count += (column.data()[at] & 0x80) == 0 ? 1 : 0;
  return count;
}

// A column's numbers vary in length unpredictably, so those of up to four bytes are read with no loop.
[[gnu::always_inline]] inline std::uint64_t next_number(const char*& next, const char* end) {
  std::uint32_t word = ~0U;
  if (end - next >= static_cast<std::ptrdiff_t>(sizeof word)) std::memcpy(&word, next, sizeof word);
  if ((word & 0x80) == 0) return ++next, word & 0x7f;
  if (const std::uint32_t last_bytes = ~word & 0x80808080) {
    next += std::countr_zero(last_bytes) / 8 + 1;
    word &= last_bytes ^ (last_bytes - 1);
    return (word & 0x7f) | (word >> 1 & 0x7f << 7) | (word >> 2 & 0x7f << 14) | (word >> 3 & 0x7f << 21);
  }
  const char* after = next;  // So that `next` can stay in a register.
  const std::uint64_t number = protozero::decode_varint(&after, end);
  next = after;
  return number;
}

template <class Row>
void decode_table(protozero::pbf_reader in, Table<Row>& rows) {
  const Row model{};
  while (in.next()) {
    expect(in.wire_type() == protozero::pbf_wire_type::length_delimited);
    const std::uint32_t tag = in.tag();
    const protozero::data_view column = in.get_view();
    const char* const end = column.data() + column.size();
    if (tag == 1) rows.assign(count_numbers(column), model);
    Row::fields(model, [&](std::uint32_t number, const auto& member, auto... differences) {
      if (number != tag) return;
      const char* next = column.data();
      const auto fill = [&](auto take_number) {
        std::uint64_t value = 0;
        for (Row& row : rows) {
          const std::uint64_t stored = take_number();
          value = sizeof...(differences) ? value + protozero::decode_zigzag64(stored) : stored;
          same_member(row, model, member) = static_cast<std::remove_cvref_t<decltype(member)>>(value);
        }
      };
      if (column.size() == rows.size() && count_numbers(column) == rows.size()) {
        fill([next]() mutable { return static_cast<std::uint64_t>(*next++); });
      } else {
        fill([&] { return next_number(next, end); });
        expect(next == end);
      }
    });
  }
}

template <class T>
void put(protozero::pbf_writer& out, std::uint32_t number, const T& value) {
  if constexpr (Number<T>) {
    out.add_uint64(number, static_cast<std::uint64_t>(value));
  } else if constexpr (std::is_same_v<T, double>) {
    out.add_double(number, value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.add_bytes(number, value);
  } else if constexpr (is_a<T, std::optional>) {
    if (value) put(out, number, *value);
  } else if constexpr (is_a<T, Table>) {
    if (!value.empty()) out.add_message(number, encode_table(value));
  } else if constexpr (!is_a<T, std::vector>) {
    out.add_message(number, encode(value));
  } else if constexpr (Number<typename T::value_type>) {
    protozero::packed_field_uint64 packed(out, number);
    for (const auto element : value) packed.add_element(static_cast<std::uint64_t>(element));
  } else {
    for (const auto& element : value) put(out, number, element);
  }
}

template <class T>
void get(protozero::pbf_reader& in, T& value) {
  using Wire = protozero::pbf_wire_type;
  if constexpr (Number<T>) {
    expect(in.wire_type() == Wire::varint);
    value = static_cast<T>(in.get_uint64());
  } else if constexpr (std::is_same_v<T, double>) {
    expect(in.wire_type() == Wire::fixed64);
    value = in.get_double();
  } else if constexpr (is_a<T, std::optional>) {
    get(in, value.emplace());
  } else {
    expect(in.wire_type() == Wire::length_delimited);
    if constexpr (std::is_same_v<T, std::string>) {
      value = in.get_bytes();
    } else if constexpr (is_a<T, Table>) {
      decode_table(in.get_message(), value);
    } else if constexpr (!is_a<T, std::vector>) {
      const protozero::data_view view = in.get_view();
      decode({view.data(), view.size()}, value);
    } else if constexpr (Number<typename T::value_type>) {
      for (const auto element : in.get_packed_uint64()) {
        value.push_back(static_cast<typename T::value_type>(element));
      }
    } else {
      get(in, value.emplace_back());
    }
  }
}

}  // namespace codec

template <class Record>
std::string encode(const Record& record) {
  std::string bytes;
  protozero::pbf_writer out(bytes);
  Record::fields(record,
                 [&](std::uint32_t number, const auto& value, auto...) { codec::put(out, number, value); });
  return bytes;
}

template <class Record>
void decode(std::string_view bytes, Record& record) try {
  protozero::pbf_reader in(bytes.data(), bytes.size());
  while (in.next()) {
    const std::uint32_t tag = in.tag();
    bool known = false;
    Record::fields(record, [&](std::uint32_t number, auto& value, auto...) {
      if (number != tag) return;
      known = true;
      codec::get(in, value);
    });
    if (!known) in.skip();
  }
} catch (const protozero::exception&) {
  throw Malformed();
}

}  // namespace ov::profile
