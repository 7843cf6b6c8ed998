// The formats are those of DWARF 5, section 6.4, and of the Linux Standard Base's "Exception Frames".
#include "sampler/unwind/cfi.h"

#include <algorithm>

namespace ov::sampler {
namespace {

// Real entries reach some 100 KB. The limit bounds the time that a damaged length can take.
constexpr std::uint64_t max_entry_size = 1 << 20;

// A function's entry, with what it takes from its common entry.
struct Entry {
  std::uint64_t function = 0, function_size = 0;
  std::uint64_t common_program = 0, common_end = 0;
  std::uint64_t program = 0, end = 0;
  std::uint64_t code_factor = 0, data_factor = 0;  // Unsigned, so that a false one wraps around.
  std::uint64_t return_column = 0;
  std::uint8_t address_encoding = 0;
  bool has_extra_data = false;
  bool is_signal_frame = false;
};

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

std::uint64_t take_address(ByteCursor& bytes, std::uint8_t encoding, const UnwindTable& table) {
  constexpr std::uint8_t absolute = 0x00, relative_to_itself = 0x10;
  const std::uint64_t place = bytes.at();
  const std::uint64_t number = take_encoded_number(bytes, encoding);
  if ((encoding & 0xf0) == relative_to_itself) return place + number;
  if ((encoding & 0xf0) != absolute) bytes.fail();
  return table.bias + number;
}

// Reads an entry's length, limits the cursor to it, and returns the address of its common entry. Returns 0
// if it is a common entry itself.
std::uint64_t open_entry(ByteCursor& bytes, const UnwindTable& table) {
  std::uint64_t length = bytes.take<std::uint32_t>();
  const bool is_long = length == 0xffffffff;
  if (is_long) length = bytes.take<std::uint64_t>();
  if (length == 0 || length > max_entry_size) bytes.fail();
  const std::uint64_t place = bytes.at();
  bytes.set_end(place + length);
  if (!table.is_debug_frame) {
    const auto distance = bytes.take<std::uint32_t>();
    return distance == 0 ? 0 : place - distance;
  }
  const std::int64_t offset = is_long ? bytes.take<std::int64_t>() : bytes.take<std::int32_t>();
  return offset == -1 ? 0 : table.entry_base + offset;
}

bool read_common_entry(const UnwindTable& table, std::uint64_t address, MemoryReader& memory, Entry& entry) {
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

// Sets `entry.end` even where it returns false, as long as the length can be read.
bool read_entry(const UnwindTable& table, std::uint64_t address, MemoryReader& memory,
                MemoryReader& common_memory, Entry& entry) {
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

// The last entry that starts at or before the address, or 0.
std::uint64_t search_index(const UnwindTable& table, std::uint64_t address, MemoryReader& memory) {
  std::uint64_t found = 0;
  for (std::uint64_t low = 0, high = table.count; low < high;) {
    const std::uint64_t middle = low + (high - low) / 2;
    UnwindTable::IndexEntry item{};
    if (!memory.read(table.index + middle * sizeof item, item)) return 0;
    if (table.code_base + item.start <= address) {
      found = table.entry_base + item.entry;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return found;
}

// Runs an entry's program as far as the row for one address.
class RowBuilder {
 public:
  RowBuilder(const UnwindTable& table, const Entry& entry, std::uint64_t address)
      : table_(table), entry_(entry), address_(address) {}

  std::optional<RowExtent> build(MemoryReader& memory, MemoryReader& common_memory, Row& row) {
    if (!run({common_memory, entry_.common_program, entry_.common_end})) return std::nullopt;
    initial_ = state_;
    if (!run({memory, entry_.program, entry_.end})) return std::nullopt;
    if (state_.frame_address.kind == Kind::same) return std::nullopt;

    row = {.frame_address = state_.frame_address,
           .return_column = static_cast<std::uint8_t>(entry_.return_column),
           .is_signal_frame = entry_.is_signal_frame};
    std::copy(state_.registers, state_.registers + arch::register_count, row.registers);
    bool copied = copy_expression(row.frame_address, memory, row);
    for (Location& location : row.registers) copied = copied && copy_expression(location, memory, row);
    return copied ? std::optional(extent_) : std::nullopt;
  }

 private:
  using Kind = Location::Kind;

  enum Instruction : std::uint8_t {
    nop,
    set_loc,
    advance_loc1,
    advance_loc2,
    advance_loc4,
    offset_extended,
    restore_extended,
    undefined,
    same_value,
    in_register,
    remember_state,
    restore_state,
    def_cfa,
    def_cfa_register,
    def_cfa_offset,
    def_cfa_expression,
    expression,
    offset_extended_sf,
    def_cfa_sf,
    def_cfa_offset_sf,
    val_offset,
    val_offset_sf,
    val_expression,
    negate_ra_state_with_pc = 0x2c,
    negate_ra_state,
    args_size,
    negative_offset_extended,
    // These three have an operand in their low six bits.
    advance_loc = 0x40,
    offset = 0x80,
    restore = 0xc0
  };

  // While the program runs, an expression's `value` is its distance from the entry's program.
  struct State {
    Location frame_address;
    Location registers[arch::register_count + 1];  // The last stands for all vector registers.
  };

  bool run(ByteCursor bytes) {
    while (bytes.has_more() && !is_done_) execute(bytes);
    return !bytes.failed();
  }

  void advance_to(std::uint64_t next) {
    is_done_ = next > address_;
    if (is_done_) {
      extent_.end = std::min(extent_.end, next);
    } else {
      extent_.start = next;
    }
  }
  void advance(std::uint64_t steps) { advance_to(extent_.start + steps * entry_.code_factor); }

  static std::size_t column(std::uint64_t number) {
    return std::min<std::uint64_t>(number, arch::register_count);
  }

  static Location place(ByteCursor& bytes, Kind kind, std::uint64_t value, std::uint64_t base = 0) {
    const auto narrow = static_cast<std::int32_t>(value);
    if (static_cast<std::uint64_t>(narrow) != value || base >= arch::register_count) bytes.fail();
    return {.kind = kind, .base = static_cast<std::uint8_t>(base), .value = narrow};
  }

  Location take_expression(ByteCursor& bytes, Kind kind) const {
    const std::uint64_t size = bytes.unsigned_number();
    Location location = place(bytes, kind, bytes.at() - entry_.program);
    location.size = static_cast<std::uint16_t>(std::min<std::uint64_t>(size, UINT16_MAX));
    bytes.skip(size);
    return location;
  }

  // For the instructions whose first operand is a register.
  Location take_location(ByteCursor& bytes, std::uint8_t instruction, std::size_t number) const {
    const std::uint64_t factor = entry_.data_factor;
    switch (instruction) {
      case offset:
      case offset_extended:
        return place(bytes, Kind::at_offset, bytes.unsigned_number() * factor);
      case offset_extended_sf:
        return place(bytes, Kind::at_offset, bytes.signed_number() * factor);
      case negative_offset_extended:
        return place(bytes, Kind::at_offset, -bytes.unsigned_number() * factor);
      case val_offset:
        return place(bytes, Kind::is_offset, bytes.unsigned_number() * factor);
      case val_offset_sf:
        return place(bytes, Kind::is_offset, bytes.signed_number() * factor);
      case expression:
        return take_expression(bytes, Kind::at_expression);
      case val_expression:
        return take_expression(bytes, Kind::is_expression);
      case restore:
      case restore_extended:
        return initial_.registers[number];
      case same_value:
        return {.kind = Kind::same};
      case undefined:
        return {.kind = Kind::undefined};
      case in_register: {
        const std::uint64_t other = bytes.unsigned_number();
        return other < arch::register_count ? place(bytes, Kind::in_register, 0, other)
                                            : Location{.kind = Kind::undefined};
      }
      default:
        bytes.fail();
        return {};
    }
  }

  void define_frame(ByteCursor& bytes, std::uint8_t instruction) {
    const bool sets_base =
        instruction == def_cfa || instruction == def_cfa_sf || instruction == def_cfa_register;
    std::uint64_t base = last_plain_frame_.base, distance = last_plain_frame_.value;
    if (sets_base) base = bytes.unsigned_number();
    if (instruction == def_cfa || instruction == def_cfa_offset) distance = bytes.unsigned_number();
    if (instruction == def_cfa_sf || instruction == def_cfa_offset_sf)
      distance = bytes.signed_number() * entry_.data_factor;
    last_plain_frame_ = place(bytes, Kind::in_register, distance, base);
    if (sets_base || state_.frame_address.kind != Kind::is_expression)
      state_.frame_address = last_plain_frame_;
  }

  void execute(ByteCursor& bytes) {
    const std::uint8_t first = bytes.byte();
    const bool has_operand = first >= advance_loc;
    const std::uint8_t instruction = has_operand ? first & 0xc0 : first;
    switch (instruction) {
      // AArch64 marks where its return address is signed. Every return address is stripped anyway.
      case negate_ra_state:
      case negate_ra_state_with_pc:
      case nop:
        return;
      case args_size:
        return static_cast<void>(bytes.unsigned_number());
      case set_loc:
        return advance_to(take_address(bytes, entry_.address_encoding, table_));
      case advance_loc:
        return advance(first & 0x3f);
      case advance_loc1:
        return advance(bytes.byte());
      case advance_loc2:
        return advance(bytes.take<std::uint16_t>());
      case advance_loc4:
        return advance(bytes.take<std::uint32_t>());
      case def_cfa:
      case def_cfa_sf:
      case def_cfa_register:
      case def_cfa_offset:
      case def_cfa_offset_sf:
        return define_frame(bytes, instruction);
      case def_cfa_expression:
        state_.frame_address = take_expression(bytes, Kind::is_expression);
        return;
      case remember_state:
        if (remembered_count_ == std::size(remembered_)) return bytes.fail();
        remembered_[remembered_count_++] = state_;
        return;
      case restore_state:
        if (remembered_count_ == 0) return bytes.fail();
        state_ = remembered_[--remembered_count_];
        if (state_.frame_address.kind == Kind::in_register) last_plain_frame_ = state_.frame_address;
        return;
      default: {
        const std::size_t number = column(has_operand ? first & 0x3f : bytes.unsigned_number());
        state_.registers[number] = take_location(bytes, instruction, number);
      }
    }
  }

  bool copy_expression(Location& location, MemoryReader& memory, Row& row) {
    if (location.kind != Kind::at_expression && location.kind != Kind::is_expression) return true;
    if (location.size > sizeof row.expressions - expressions_used_) return false;
    const std::uint64_t from = entry_.program + location.value;
    location.value = static_cast<std::int32_t>(expressions_used_);
    for (std::uint64_t i = 0; i < location.size; ++i) {
      if (!memory.read_byte(from + i, row.expressions[expressions_used_++])) return false;
    }
    return true;
  }

  const UnwindTable& table_;
  const Entry& entry_;
  const std::uint64_t address_;
  RowExtent extent_{entry_.function, entry_.function, entry_.function + entry_.function_size};
  bool is_done_ = false;
  // Hand-written tables go back from an expression to a register by naming only the register.
  Location last_plain_frame_{};
  State state_{}, initial_{};
  std::size_t remembered_count_ = 0, expressions_used_ = 0;
  State remembered_[8];
};

}  // namespace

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

std::optional<RowExtent> find_row(const UnwindTable& table, std::uint64_t address, MemoryReader& memory,
                                  Row& row) {
  const std::uint64_t place = search_index(table, address, memory);
  MemoryReader common_memory;
  Entry entry;
  if (place == 0 || !read_entry(table, place, memory, common_memory, entry)) return std::nullopt;
  if (address - entry.function >= entry.function_size) return std::nullopt;
  return RowBuilder(table, entry, address).build(memory, common_memory, row);
}

EntrySummary summarise_entry(const UnwindTable& table, std::uint64_t place, MemoryReader& memory) {
  Entry entry;
  const bool is_function = read_entry(table, place, memory, memory, entry);
  return {is_function ? entry.function : 0, entry.end};
}

}  // namespace ov::sampler
