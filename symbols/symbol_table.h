#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "symbols/elf_file.h"

namespace ov::symbols {

struct Symbol {
  Range range;  // Empty where hand-written assembly gave no size.
  std::string_view name;
  std::uint32_t object = 0;  // Which object file a local symbol came from. Zero if it is global.
};

// The code symbols of a module by address. Among aliases it answers with the name that programs call.
class SymbolTable {
 public:
  // The files outlive the table. Null ones are skipped.
  explicit SymbolTable(std::initializer_list<const ElfFile*> files);

  // The symbol whose size covers the address.
  std::optional<Symbol> covering(Address address) const;
  // The last symbol that starts at or before the address, whether or not it covers it.
  std::optional<Symbol> preceding(Address address) const;
  // The names of the symbols that have exactly this range, the best name first.
  std::vector<std::string_view> names_of(Range range) const;
  Address next_start(Address address) const;
  // The symbol that `name` means in the given object file.
  std::optional<Symbol> named(std::string_view name, std::uint32_t object) const;
  void for_each_name(const auto& visit) const {
    for (const Entry& entry : entries_) visit(entry.name);
  }

 private:
  // Names are looked at only when asked for: most of a string table is then never paged in.
  struct Entry {
    Address start;
    std::uint32_t size;
    std::uint32_t object;
    const char* name;
  };

  void add(const ElfFile& file, const Section& table);

  std::vector<Entry> entries_;
};

}  // namespace ov::symbols
