#include "symbols/unwind_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

namespace ov::symbols {
namespace {

constexpr std::size_t index_row_bytes = 8;

std::size_t encoded_pointer_bytes(std::uint8_t encoding) {
  switch (encoding & 7) {
    case DW_EH_PE_udata2:
      return 2;
    case DW_EH_PE_udata4:
      return 4;
    default:
      return 8;
  }
}

std::size_t frame_address_bytes(const Dwarf_CIE& common) {
  const Bytes data(common.augmentation_data, common.augmentation_data_size);
  std::size_t offset = 0;
  for (const char letter : std::string_view(common.augmentation)) {
    if (letter == 'R') return encoded_pointer_bytes(load<std::uint8_t>(data, offset));
    if (letter == 'P') offset += 1 + encoded_pointer_bytes(load<std::uint8_t>(data, offset));
    if (letter == 'L') ++offset;
  }
  return 8;
}

bool opens_with_frame_rule(Bytes instructions) {
  const auto opcode = load<std::uint8_t>(instructions);
  return opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset || opcode == DW_CFA_def_cfa_register ||
         opcode == DW_CFA_def_cfa_expression || opcode == DW_CFA_expression ||
         (opcode & 0xc0) == DW_CFA_offset;
}

}  // namespace

UnwindTable::UnwindTable(const ElfFile& file) : file_(file) {
  if (file.machine() == EM_NONE) return;
  for (const GElf_Phdr& segment : file.segments()) {
    if (segment.p_type != PT_GNU_EH_FRAME) continue;
    // Version 1 with the encodings that every linker writes.
    constexpr std::uint32_t usual_form = 1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8 | DW_EH_PE_udata4 << 16 |
                                         (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24;
    const Bytes index = file.at(segment.p_vaddr);
    if (load<std::uint32_t>(index) != usual_form) continue;
    index_address_ = segment.p_vaddr;
    frames_address_ = index_address_ + 4 + load<std::int32_t>(index, 4);
    rows_ = slice(index, 12, load<std::uint32_t>(index, 8) * index_row_bytes);
  }
}

Address UnwindTable::cell(std::size_t row, std::size_t column) const {
  return index_address_ + load<std::int32_t>(rows_, row * index_row_bytes + column * 4);
}

std::size_t UnwindTable::rows_up_to(Address address) const {
  return count_leading(rows_.size() / index_row_bytes,
                       [&](std::size_t row) { return cell(row, 0) <= address; });
}

Address UnwindTable::next_start(Address address) const {
  const std::size_t row = rows_up_to(address);
  return row < rows_.size() / index_row_bytes ? cell(row, 0) : UINT64_MAX;
}

std::optional<UnwindEntry> UnwindTable::preceding(Address address) const {
  const std::size_t rows = rows_up_to(address);
  if (rows == 0) return std::nullopt;

  const Bytes frames = file_.at(frames_address_);
  Elf_Data data{.d_buf = const_cast<std::uint8_t*>(frames.data()), .d_size = frames.size()};
  const auto read = [&](Dwarf_Off offset, Dwarf_CFI_Entry& entry) {
    Dwarf_Off next = 0;
    return offset < frames.size() &&
           dwarf_next_cfi(file_.image().data(), &data, true, offset, &next, &entry) == 0;
  };
  Dwarf_CFI_Entry frame;
  Dwarf_CFI_Entry common;
  if (!read(cell(rows - 1, 1) - frames_address_, frame) || dwarf_cfi_cie_p(&frame) ||
      !read(frame.fde.CIE_pointer, common) || !dwarf_cfi_cie_p(&common) || frame.fde.end < frame.fde.start) {
    return std::nullopt;
  }

  const Bytes body(frame.fde.start, frame.fde.end);
  const std::size_t width = frame_address_bytes(common.cie);
  const Address start = cell(rows - 1, 0);
  const std::uint32_t size = width == 2 ? load<std::uint16_t>(body, width) : load<std::uint32_t>(body, width);
  std::size_t instructions = 2 * width;
  if (common.cie.augmentation[0] == 'z') instructions += 1 + load<std::uint8_t>(body, instructions);
  return UnwindEntry{{start, start + size}, opens_with_frame_rule(slice(body, instructions))};
}

}  // namespace ov::symbols
