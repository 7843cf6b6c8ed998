#include "symbols/lookup.h"

#include <algorithm>
#include <cstring>

#include "symbols/elf_file.h"

namespace ov::symbols {
namespace {

// Calls `visit(symbol, name)` for each defined symbol in the tables whose strings `is_worthwhile` accepts.
void for_each_defined(const ElfFile& file, auto is_worthwhile, auto visit) {
  for (const Section& table : file.sections()) {
    if (table.header.sh_type != SHT_SYMTAB && table.header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* const symbols = elf_getdata(table.handle, nullptr);
    const Elf_Data* const strings = elf_getdata(elf_getscn(file.handle(), table.header.sh_link), nullptr);
    if (symbols == nullptr || strings == nullptr || strings->d_buf == nullptr) continue;
    const Bytes names(static_cast<const std::uint8_t*>(strings->d_buf), strings->d_size);
    if (!is_worthwhile(names)) continue;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(symbols, index, &symbol) != nullptr; ++index) {
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names.size()) continue;
      visit(symbol, c_string(names.subspan(symbol.st_name)));
    }
  }
}

}  // namespace

SymbolLookup::SymbolLookup(const std::string& path) : file_(ElfFile::open(path)) {}

SymbolLookup::~SymbolLookup() = default;

std::uint64_t SymbolLookup::find(std::string_view name) const {
  std::uint64_t address = 0;
  if (file_ == nullptr) return address;
  for_each_defined(
      *file_,
      [&](Bytes names) { return ::memmem(names.data(), names.size(), name.data(), name.size()) != nullptr; },
      [&](const GElf_Sym& symbol, std::string_view found) {
        if (found == name) address = symbol.st_value;
      });
  return address;
}

std::uint64_t SymbolLookup::base() const {
  if (file_ == nullptr) return 0;
  const auto first = std::ranges::find(file_->segments(), PT_LOAD, &GElf_Phdr::p_type);
  return first != file_->segments().end() ? first->p_vaddr - first->p_offset : 0;
}

std::vector<ImageFunction> functions_in_image(std::vector<char> image) {
  const std::unique_ptr<ElfFile> file = ElfFile::from_image(std::move(image));
  std::vector<ImageFunction> functions;
  GElf_Ehdr header;
  if (gelf_getehdr(file->handle(), &header) == nullptr) return functions;
  for_each_defined(
      *file, [](Bytes) { return true; },
      [&](const GElf_Sym& symbol, std::string_view name) {
        GElf_Shdr section;
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
            gelf_getshdr(elf_getscn(file->handle(), symbol.st_shndx), &section) == nullptr) {
          return;
        }
        const std::uint64_t address = symbol.st_value + (header.e_type == ET_REL ? section.sh_addr : 0);
        functions.push_back({address, symbol.st_size, std::string(name)});
      });
  return functions;
}

}  // namespace ov::symbols
