#include "symbols/symbol_table.h"

#include <algorithm>
#include <tuple>

namespace ov::symbols {
namespace {

// Assembly routines can have further entry points inside them, each with a size of its own.
constexpr int max_nested_symbols = 8;

std::string_view without_version(std::string_view name) {
  return name.substr(0, name.find('@'));
}

// Lowest for the public name: `read` before `__libc_read`, `MPI_Send` before `PMPI_Send`, `exp` before
// `expf64`.
auto alias_rank(const Symbol& symbol) {
  return std::tuple(symbol.name.empty(), symbol.range.size() == 0, symbol.object != 0,
                    symbol.name.find_first_not_of('_'), symbol.name.size(), symbol.name);
}

}  // namespace

SymbolTable::SymbolTable(std::initializer_list<const ElfFile*> files) {
  for (const ElfFile* file : files) {
    if (file == nullptr) continue;
    for (const Section& section : file->sections()) {
      if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM) add(*file, section);
    }
  }
  std::ranges::sort(entries_, {}, &Entry::start);
}

void SymbolTable::add(const ElfFile& file, const Section& table) {
  const std::vector<Section>& sections = file.sections();
  if (table.header.sh_link >= sections.size()) return;
  const Bytes names = file.contents(sections[table.header.sh_link]);
  if (names.empty() || names.back() != 0) return;

  Elf_Data* data = elf_getdata(table.handle, nullptr);
  std::uint32_t object = 1;
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    const unsigned type = GELF_ST_TYPE(symbol.st_info);
    const bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
    if (type == STT_FILE) ++object;
    // Other local labels are places inside a routine. The loader's entry point is the root of many stacks.
    const bool assembly_entry =
        type == STT_NOTYPE &&
        (!local || symbol.st_size != 0 || c_string(slice(names, symbol.st_name)) == "_start") &&
        symbol.st_shndx < sections.size() && (sections[symbol.st_shndx].header.sh_flags & SHF_EXECINSTR) != 0;
    if (type != STT_FUNC && type != STT_GNU_IFUNC && !assembly_entry) continue;
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names.size() || symbol.st_size > UINT32_MAX ||
        symbol.st_value + symbol.st_size < symbol.st_value) {
      continue;
    }
    entries_.push_back({symbol.st_value, static_cast<std::uint32_t>(symbol.st_size), local ? object : 0,
                        reinterpret_cast<const char*>(&names[symbol.st_name])});
  }
}

std::optional<Symbol> SymbolTable::preceding(Address address) const {
  std::optional<Symbol> best;
  for (auto entry = std::ranges::upper_bound(entries_, address, {}, &Entry::start);
       entry != entries_.begin();) {
    --entry;
    if (best && entry->start != best->range.start) break;
    const Symbol alias{
        {entry->start, entry->start + entry->size}, without_version(entry->name), entry->object};
    if (!best || alias_rank(alias) < alias_rank(*best)) best = alias;
  }
  return best;
}

std::optional<Symbol> SymbolTable::covering(Address address) const {
  auto entry = std::ranges::upper_bound(entries_, address, {}, &Entry::start);
  for (int starts = 0; entry != entries_.begin() && starts < max_nested_symbols;) {
    --entry;
    if (address - entry->start < entry->size) {
      std::optional<Symbol> symbol = preceding(entry->start);
      symbol->range.end = std::max(symbol->range.end, entry->start + entry->size);
      return symbol;
    }
    if (entry != entries_.begin() && std::prev(entry)->start != entry->start) ++starts;
  }
  return std::nullopt;
}

std::vector<std::string_view> SymbolTable::names_of(Range range) const {
  std::vector<Symbol> symbols;
  for (auto entry = std::ranges::lower_bound(entries_, range.start, {}, &Entry::start);
       entry != entries_.end() && entry->start == range.start; ++entry) {
    if (entry->size == range.size()) symbols.push_back({range, without_version(entry->name), entry->object});
  }
  std::ranges::sort(symbols, {}, alias_rank);
  std::vector<std::string_view> names;
  for (const Symbol& symbol : symbols) {
    if (names.empty() || names.back() != symbol.name) names.push_back(symbol.name);
  }
  return names;
}

Address SymbolTable::next_start(Address address) const {
  const auto next = std::ranges::upper_bound(entries_, address, {}, &Entry::start);
  return next == entries_.end() ? UINT64_MAX : next->start;
}

std::optional<Symbol> SymbolTable::named(std::string_view name, std::uint32_t object) const {
  // The linker makes hidden functions local, and lists them after every object file's own.
  const auto distance = [&](const Entry& entry) {
    return std::tuple(entry.object != object, entry.object != 0, ~entry.object);
  };
  const Entry* best = nullptr;
  for (const Entry& entry : entries_) {
    if (std::strncmp(entry.name, name.data(), name.size()) != 0 || without_version(entry.name) != name)
      continue;
    if (best == nullptr || distance(entry) < distance(*best)) best = &entry;
  }
  return best == nullptr ? std::nullopt : preceding(best->start);
}

}  // namespace ov::symbols
