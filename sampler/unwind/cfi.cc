// Runs the call frame instructions of DWARF 5, section 6.4.2.
#include "sampler/unwind/cfi.h"

#include <algorithm>

#include "sampler/unwind/cfi_entry.h"

namespace ov::sampler {
namespace {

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
  RowBuilder(const UnwindTable& table, const TableEntry& entry, std::uint64_t address)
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

  static Location make_location(ByteCursor& bytes, Kind kind, std::uint64_t value, std::uint64_t base = 0) {
    const auto narrow = static_cast<std::int32_t>(value);
    if (static_cast<std::uint64_t>(narrow) != value || base >= arch::register_count) bytes.fail();
    return {.kind = kind, .base = static_cast<std::uint8_t>(base), .value = narrow};
  }

  Location take_expression(ByteCursor& bytes, Kind kind) const {
    const std::uint64_t size = bytes.unsigned_number();
    Location location = make_location(bytes, kind, bytes.at() - entry_.program);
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
        return make_location(bytes, Kind::at_offset, bytes.unsigned_number() * factor);
      case offset_extended_sf:
        return make_location(bytes, Kind::at_offset, bytes.signed_number() * factor);
      case negative_offset_extended:
        return make_location(bytes, Kind::at_offset, -bytes.unsigned_number() * factor);
      case val_offset:
        return make_location(bytes, Kind::is_offset, bytes.unsigned_number() * factor);
      case val_offset_sf:
        return make_location(bytes, Kind::is_offset, bytes.signed_number() * factor);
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
        return other < arch::register_count ? make_location(bytes, Kind::in_register, 0, other)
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
    last_plain_frame_ = make_location(bytes, Kind::in_register, distance, base);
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
  const TableEntry& entry_;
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

std::optional<RowExtent> find_row(const UnwindTable& table, std::uint64_t address, MemoryReader& memory,
                                  Row& row) {
  const std::uint64_t entry_address = search_index(table, address, memory);
  MemoryReader common_memory;
  TableEntry entry;
  if (entry_address == 0 || !read_entry(table, entry_address, memory, common_memory, entry))
    return std::nullopt;
  if (address - entry.function >= entry.function_size) return std::nullopt;
  return RowBuilder(table, entry, address).build(memory, common_memory, row);
}

}  // namespace ov::sampler
