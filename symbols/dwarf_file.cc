// libdw inflates every compressed section as it opens a file, with zlib, and before 0.189 knows no zstd. So
// the sections that say nothing about code are hidden from it first, and it is handed the others already
// inflated.
#include "symbols/dwarf_file.h"

#include <dwarf.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

namespace ov::symbols {
namespace {

constexpr std::uint32_t zstd_compression = 2;  // ELFCOMPRESS_ZSTD, which older <elf.h> lacks.
// Deflate can do no better, so a header that claims more is damaged.
constexpr std::uint64_t max_compression_ratio = 1032;

bool is_unneeded_dwarf(std::string_view name) {
  for (const std::string_view prefix :
       {".debug_loc", ".debug_mac", ".debug_pub", ".debug_frame", ".debug_aranges"}) {
    if (name.starts_with(prefix)) return true;
  }
  // We follow this link ourselves: libdw would not check that the file matches.
  return name == ".gnu_debugaltlink";
}

bool inflate_into(std::uint32_t method, Bytes packed, std::uint8_t* out, std::size_t size) {
  if (method == zstd_compression) return ZSTD_decompress(out, size, packed.data(), packed.size()) == size;
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return method == ELFCOMPRESS_ZLIB && decompressor &&
         libdeflate_zlib_decompress(decompressor.get(), packed.data(), packed.size(), out, size, nullptr) ==
             LIBDEFLATE_SUCCESS;
}

// Makes libelf return the inflated contents, which the caller keeps. Null if the section is damaged.
std::unique_ptr<std::uint8_t[]> inflate_section(const ElfFile& file, const Section& section) {
  GElf_Chdr compression;
  Elf_Data* data = elf_getdata(section.handle, nullptr);
  const Bytes packed = slice(file.contents(section), gelf_fsize(file.handle(), ELF_T_CHDR, 1, EV_CURRENT));
  if (data == nullptr || gelf_getchdr(section.handle, &compression) == nullptr ||
      compression.ch_size / max_compression_ratio > packed.size()) {
    return nullptr;
  }
  std::unique_ptr<std::uint8_t[]> contents(new (std::nothrow) std::uint8_t[compression.ch_size]);
  if (!contents || !inflate_into(compression.ch_type, packed, contents.get(), compression.ch_size))
    return nullptr;
  data->d_buf = contents.get();
  data->d_size = compression.ch_size;
  data->d_type = ELF_T_BYTE;
  return contents;
}

// As libdw has them, so inflated.
Bytes line_tables(const ElfFile& file) {
  for (const char* name : {".debug_line", ".zdebug_line"}) {
    const Section* section = file.section(name);
    const Elf_Data* data = section == nullptr ? nullptr : elf_getdata(section->handle, nullptr);
    if (data != nullptr && data->d_buf != nullptr)
      return {static_cast<const std::uint8_t*>(data->d_buf), data->d_size};
  }
  return {};
}

// libelf maps a file privately, but only for reading.
void overwrite_in_memory(std::uint8_t* byte, std::uint8_t value) {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(byte) % getpagesize();
  if (mprotect(byte - offset, offset + 1, PROT_READ | PROT_WRITE) == 0) *byte = value;
}

}  // namespace

DwarfFile::DwarfFile(ElfFile& file, const Directories& directories)
    : file_(file), shared_file_(find_shared_debug_file(file, directories)) {
  if (shared_file_) prepare_sections(*shared_file_);
  prepare_sections(file);
}

Dwarf* DwarfFile::open() {
  Dwarf* dwarf = begin(file_);
  if (dwarf != nullptr && shared_file_) dwarf_setalt(dwarf, begin(*shared_file_));
  return dwarf;
}

Dwarf* DwarfFile::begin(ElfFile& file) {
  return handles_.emplace_back(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr), dwarf_end).get();
}

// Linkers leave the rows of such code in the table, from address 0 on. libdw sorts all rows together, so
// those of a long function would mix with those of the first real ones. They are moved far above all code.
void DwarfFile::hide_discarded_lines(Dwarf_Die& unit) {
  constexpr std::uint8_t set_address_to_zero[11] = {0, 9, DW_LNE_set_address};
  Dwarf_Attribute attribute;
  Dwarf_Word offset = 0;
  if (dwarf_formudata(dwarf_attr(&unit, DW_AT_stmt_list, &attribute), &offset) != 0) return;
  const Bytes tables = line_tables(file_);
  const auto length = load<std::uint32_t>(tables, offset);
  const Bytes table = length == DWARF3_LENGTH_64_BIT
                          ? slice(tables, offset + 12, load<std::uint64_t>(tables, offset + 4))
                          : slice(tables, offset + 4, length);
  for (Bytes rest = table; !rest.empty();) {
    auto* found = static_cast<std::uint8_t*>(
        memmem(rest.data(), rest.size(), set_address_to_zero, sizeof set_address_to_zero));
    if (found == nullptr) break;
    overwrite_in_memory(found + sizeof set_address_to_zero - 1, 0x40);
    rest = slice(rest, found - rest.data() + sizeof set_address_to_zero);
  }
}

void DwarfFile::prepare_sections(ElfFile& file) {
  for (const Section& section : file.sections()) {
    GElf_Shdr header = section.header;
    if (is_unneeded_dwarf(section.name)) {
      header.sh_type = SHT_NOBITS;
    } else if (section.name.starts_with(".debug_") && (header.sh_flags & SHF_COMPRESSED) != 0) {
      if (!inflated_.emplace_back(inflate_section(file, section))) header.sh_type = SHT_NOBITS;
      header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
    } else {
      continue;
    }
    gelf_update_shdr(section.handle, &header);
  }
}

}  // namespace ov::symbols
