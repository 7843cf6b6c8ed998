#include "sampler/cfi.h"

#include <libunwind.h>

#include <cstring>

#define OV_QUOTE_EXPANDED(name) #name
#define OV_QUOTE(name) OV_QUOTE_EXPANDED(name)

namespace ov::sampler {
namespace {

// Exported by libunwind for remote unwinders such as perf's, but in none of its installed headers.
using SearchTable = int(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*);

struct Libunwind {
  decltype(&unw_init_remote) init_remote;
  decltype(&unw_reg_states_iterate) reg_states_iterate;
  decltype(&unw_apply_reg_state) apply_reg_state;
  decltype(&unw_get_reg) get_reg;
  decltype(&unw_is_signal_frame) is_signal_frame;
  SearchTable* search_table;
  unw_addr_space_t space;
} libunwind;

// The only form of .eh_frame_hdr that linkers write: 4-byte fields, and a table of offsets from its start.
struct EhFrameHeader {
  std::uint8_t version, frame_encoding, count_encoding, table_encoding;
  std::int32_t frame;
  std::uint32_t count;

  bool is_searchable() const {
    return version == 1 && (frame_encoding & 7) == 3 && count_encoding == 0x03 && table_encoding == 0x3b;
  }
};

// The call frame instructions that libunwind is reading, as arch::mend_table_entry left them. The unwinder's
// lock guards it.
struct MendedEntry {
  std::uint64_t start, size;
  std::uint64_t words[arch::tables_need_mending ? 2048 : 1];
} mended;

// The start of libunwind's dwarf_cie_info, which its installed headers leave opaque.
struct EntryBounds {
  std::uint64_t common_start, common_end, start, end;
};

}  // namespace

struct CfiAccessors {
  static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t* info, int need_rules,
                            void* argument) {
    CfiRow& row = *static_cast<CfiRow*>(argument);
    const LoadedModule& module = row.module_;
    EhFrameHeader header;
    if (module.eh_frame_hdr == 0 || pc < module.low || pc >= module.high ||
        !read_table(row, module.eh_frame_hdr, &header, sizeof header) || !header.is_searchable()) {
      return -UNW_ENOINFO;
    }
    unw_dyn_info_t table{};
    table.start_ip = module.low;
    table.end_ip = module.high;
    table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
    table.u.rti.segbase = module.eh_frame_hdr;
    table.u.rti.table_data = module.eh_frame_hdr + sizeof header;
    table.u.rti.table_len = header.count;
    // Asked for rules, libunwind takes from its pool before it knows that the entry covers the address, and
    // doesn't give back. So ask without them first.
    int result = libunwind.search_table(space, pc, &table, info, 0, argument);
    if (result == 0 && need_rules) result = libunwind.search_table(space, pc, &table, info, 1, argument);
    if (result == 0) row.function_ = info->start_ip;
    if (arch::tables_need_mending && result == 0 && need_rules) {
      mend(*static_cast<const EntryBounds*>(info->unwind_info));
    }
    return result;
  }

  static void mend(const EntryBounds& entry) {
    mended.start = entry.start & ~std::uint64_t{7};
    const std::uint64_t used = std::min<std::uint64_t>(entry.end - mended.start, sizeof mended.words);
    const std::uint64_t size = (used + 7) & ~std::uint64_t{7};
    if (!copy_safely(mended.words, mended.start, size)) return;
    auto* const bytes = reinterpret_cast<std::uint8_t*>(mended.words);
    if constexpr (arch::tables_need_mending) arch::mend_table_entry(bytes + entry.start % 8, bytes + used);
    mended.size = size;
  }

  static bool read_table(const CfiRow& row, std::uint64_t address, void* to, std::size_t size) {
    const LoadedModule& module = row.module_;
    if (row.careful_ || address < module.tables_low || address > module.tables_high - size) {
      return copy_safely(to, address, size);
    }
    std::memcpy(to, reinterpret_cast<const void*>(address), size);
    return true;
  }

  static int access_mem(unw_addr_space_t, unw_word_t address, unw_word_t* value, int write, void* argument) {
    CfiRow& row = *static_cast<CfiRow*>(argument);
    if (write) return -UNW_EINVAL;
    if (arch::tables_need_mending && address - mended.start < mended.size && address % 8 == 0) {
      *value = mended.words[(address - mended.start) / 8];
      return 0;
    }
    const bool in_table =
        address >= (row.module_.tables_low & ~std::uint64_t{7}) && address < row.module_.tables_high;
    if (in_table && !row.careful_ && address % 8 == 0) {
      *value = *reinterpret_cast<const unw_word_t*>(address);
      return 0;
    }
    std::uint64_t word = 0;
    const bool done = row.machine_ == nullptr || in_table
                          ? row.through_kernel_.read(address, word)
                          : row.machine_->read(row.machine_->source, address, word);
    *value = word;
    return done ? 0 : -UNW_EINVAL;
  }

  static int access_reg(unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int write, void* argument) {
    const CfiRow& row = *static_cast<CfiRow*>(argument);
    if (write || number < 0 || number >= arch::register_count) return -UNW_EBADREG;
    if (number == arch::pc) {
      if (row.machine_ != nullptr) row.machine_->used_pc = true;
      *value = row.address_;
    } else {
      *value = row.machine_ != nullptr ? row.machine_->registers.at[number] : 0;
    }
    return 0;
  }

  static int take_row(void* argument, void* state, std::size_t size, unw_word_t start, unw_word_t end) {
    CfiRow& row = *static_cast<CfiRow*>(argument);
    if (row.address_ >= end) return 0;
    if (row.address_ >= start && size <= sizeof row.state_) {
      std::memcpy(row.state_, state, size);
      row.size_ = size;
      row.start_ = start;
      row.end_ = end;
    }
    return -UNW_ESTOPUNWIND;
  }
};

bool start_cfi(void* (*find)(const char* name)) {
  bool complete = true;
  const auto bind = [&]<class Function>(Function*& pointer, const char* name) {
    pointer = reinterpret_cast<Function*>(find(name));
    complete = complete && pointer != nullptr;
  };
  decltype(&unw_create_addr_space) create_space = nullptr;
  decltype(&unw_set_caching_policy) set_caching = nullptr;
  bind(create_space, OV_QUOTE(unw_create_addr_space));
  bind(set_caching, OV_QUOTE(unw_set_caching_policy));
  bind(libunwind.init_remote, OV_QUOTE(unw_init_remote));
  bind(libunwind.reg_states_iterate, OV_QUOTE(unw_reg_states_iterate));
  bind(libunwind.apply_reg_state, OV_QUOTE(unw_apply_reg_state));
  bind(libunwind.get_reg, OV_QUOTE(unw_get_reg));
  bind(libunwind.is_signal_frame, OV_QUOTE(unw_is_signal_frame));
  bind(libunwind.search_table, OV_QUOTE(UNW_OBJ(dwarf_search_unwind_table)));
  if (!complete) return false;

  unw_accessors_t accessors{};
  accessors.find_proc_info = CfiAccessors::find_proc_info;
  accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; };
  accessors.access_mem = CfiAccessors::access_mem;
  accessors.access_reg = CfiAccessors::access_reg;
  accessors.access_fpreg = [](unw_addr_space_t, unw_regnum_t, unw_fpreg_t*, int, void*) -> int {
    return -UNW_EBADREG;
  };
  libunwind.space = create_space(&accessors, 0);
  // This also fills libunwind's pools, so that a lookup maps no memory.
  return libunwind.space != nullptr && set_caching(libunwind.space, UNW_CACHE_NONE) == 0;
}

CfiRow::CfiRow(const LoadedModule& module, std::uint64_t address, bool careful, const Mutex::Held&)
    : module_(module), address_(address), careful_(careful) {
  mended.size = 0;
  unw_cursor_t cursor;
  if (libunwind.space == nullptr || libunwind.init_remote(&cursor, libunwind.space, this) != 0) return;
  libunwind.reg_states_iterate(&cursor, CfiAccessors::take_row, this);
  is_signal_frame_ = found() && libunwind.is_signal_frame(&cursor) > 0;
}

CfiRow::Step CfiRow::apply(Machine& machine, arch::Registers& caller) {
  machine_ = &machine;
  unw_cursor_t cursor;
  if (libunwind.init_remote(&cursor, libunwind.space, this) != 0) return Step::failed;
  machine.used_pc = false;
  const int result = libunwind.apply_reg_state(&cursor, state_);
  if (result <= 0) return result == 0 ? Step::root : Step::failed;
  const bool used_pc = machine.used_pc;
  for (int number = 0; number < arch::register_count; ++number) {
    unw_word_t value = 0;
    const int source = number == arch::pc ? arch::return_column : number;
    caller.at[number] = libunwind.get_reg(&cursor, source, &value) == 0 ? value : 0;
  }
  machine.used_pc = used_pc;
  return Step::stepped;
}

}  // namespace ov::sampler
