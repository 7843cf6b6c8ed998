#include "sampler/unwind/cfi_entry.h"

namespace ov::sampler {
namespace {

// Real entries reach some 100 KB. The limit bounds the time that a damaged length can take.
constexpr std::uint64_t max_entry_size = 1 << 20;

std::uint64_t take_encoded_number(ByteCursor& bytes, std::uint8_t encoding) {
  switch (encoding & 0x0f) {
    case 0x00:
    case 0x04:
    case 0x0c:
      return bytes.take<std::uint64_t>();
    case 0x01:
      return bytes.unsigned_number();
    case 0x02:
      return bytes.take<std::uint16_t>();
    case 0x03:
      return bytes.take<std::uint32_t>();
    case 0x09:
      return bytes.signed_number();
    case 0x0a:
      return bytes.take<std::int16_t>();
    case 0x0b:
      return bytes.take<std::int32_t>();
    default:
      bytes.fail();
      return 0;
  }
}

// Reads an entry's length, limits the cursor to it, and returns the address of its common entry. Returns 0
// if it is a common entry itself.
std::uint64_t open_entry(ByteCursor& bytes, const UnwindTable& table) {
  std::uint64_t length = bytes.take<std::uint32_t>();
  const bool is_long = length == 0xffffffff;
  if (is_long) length = bytes.take<std::uint64_t>();
  if (length == 0 || length > max_entry_size) bytes.fail();
  const std::uint64_t start = bytes.at();
  bytes.set_end(start + length);
  if (!table.is_debug_frame) {
    const auto distance = bytes.take<std::uint32_t>();
    return distance == 0 ? 0 : start - distance;
  }
  const std::int64_t offset = is_long ? bytes.take<std::int64_t>() : bytes.take<std::int32_t>();
  return offset == -1 ? 0 : table.entry_base + offset;
}

bool read_common_entry(const UnwindTable& table, std::uint64_t address, MemoryReader& memory,
                       TableEntry& entry) {
  ByteCursor bytes(memory, address, UINT64_MAX);
  if (open_entry(bytes, table) != 0) return false;
  const std::uint8_t version = bytes.byte();
  char augmentation[8] = {};
  for (char* letter = augmentation; (*letter = static_cast<char>(bytes.byte())) != '\0';) {
    if (++letter == std::end(augmentation)) return false;
  }
  if (version >= 4) bytes.skip(2);  // The sizes of an address and of a segment.
  entry.code_factor = bytes.unsigned_number();
  entry.data_factor = bytes.signed_number();
  entry.return_column = version == 1 ? bytes.byte() : bytes.unsigned_number();

  entry.has_extra_data = augmentation[0] == 'z';
  const std::uint64_t extra_size = entry.has_extra_data ? bytes.unsigned_number() : 0;
  entry.common_program = bytes.at() + extra_size;
  entry.common_end = bytes.end();
  for (const char* letter = augmentation + entry.has_extra_data; *letter != '\0'; ++letter) {
    if (*letter == 'S') {
      entry.is_signal_frame = true;
    } else if (!entry.has_extra_data) {
      return false;
    } else if (*letter == 'R') {
      entry.address_encoding = bytes.byte();
    } else if (*letter == 'P') {
      take_encoded_number(bytes, bytes.byte());
    } else if (*letter == 'L') {
      bytes.byte();
    }
  }
  return !bytes.failed() && entry.return_column < arch::register_count && extra_size <= max_entry_size;
}

}  // namespace

std::uint64_t take_address(ByteCursor& bytes, std::uint8_t encoding, const UnwindTable& table) {
  constexpr std::uint8_t absolute = 0x00, relative_to_itself = 0x10;
  const std::uint64_t start = bytes.at();
  const std::uint64_t number = take_encoded_number(bytes, encoding);
  if ((encoding & 0xf0) == relative_to_itself) return start + number;
  if ((encoding & 0xf0) != absolute) bytes.fail();
  return table.bias + number;
}

bool read_entry(const UnwindTable& table, std::uint64_t address, MemoryReader& memory,
                MemoryReader& common_memory, TableEntry& entry) {
  ByteCursor bytes(memory, address, UINT64_MAX);
  const std::uint64_t common = open_entry(bytes, table);
  if (bytes.failed()) return false;
  entry.end = bytes.end();
  if (common == 0 || !read_common_entry(table, common, common_memory, entry)) return false;
  entry.function = take_address(bytes, entry.address_encoding, table);
  entry.function_size = take_encoded_number(bytes, entry.address_encoding);
  if (entry.has_extra_data) bytes.skip(bytes.unsigned_number());
  entry.program = bytes.at();
  return !bytes.failed();
}

UnwindTable UnwindTable::from_header(std::uint64_t eh_frame_hdr, MemoryReader& memory) {
  constexpr std::uint8_t signed_words_from_header = 0x3b;
  if (eh_frame_hdr == 0) return {};
  ByteCursor bytes(memory, eh_frame_hdr, UINT64_MAX);
  const std::uint8_t version = bytes.byte(), section_encoding = bytes.byte();
  const std::uint8_t count_encoding = bytes.byte(), index_encoding = bytes.byte();
  take_encoded_number(bytes, section_encoding);
  const std::uint64_t count = take_encoded_number(bytes, count_encoding);
  if (bytes.failed() || version != 1 || index_encoding != signed_words_from_header) return {};
  return {.index = bytes.at(), .count = count, .code_base = eh_frame_hdr, .entry_base = eh_frame_hdr};
}

EntrySummary summarise_entry(const UnwindTable& table, std::uint64_t start, MemoryReader& memory) {
  TableEntry entry;
  const bool is_function = read_entry(table, start, memory, memory, entry);
  return {is_function ? entry.function : 0, entry.end};
}

}  // namespace ov::sampler
