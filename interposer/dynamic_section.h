// A loaded object's dynamic tables, read in place. Unlike dlsym this takes no lock, so it is safe in a thread
// that a constructor waits for.
#pragma once

#include <elf.h>

#include <string_view>

#include "interposer/loader.h"

namespace ov::interposer {

class DynamicSection {
 public:
  explicit DynamicSection(const LoadedObject& object) : object_(object) {}

  // Call `visit(name, slot)` for each word that the loader fills in with a symbol's address. A lazy call
  // that has not been made yet leads into the object itself.
  template <class Visit>
  void for_each_reference(Visit visit) const {
    for_each_call(visit);
    for_each_relocation(DT_RELA, DT_RELASZ, value(DT_RELACOUNT), visit);
  }
  template <class Visit>
  void for_each_call(Visit visit) const {
    for_each_relocation(DT_JMPREL, DT_PLTRELSZ, 0, visit);
  }

  // Of the object's references to names with this prefix, the target of the first that `accept(name, target)`
  // takes, or null.
  template <class Accept>
  const void* find_binding(std::string_view prefix, Accept accept) const {
    const void* found = nullptr;
    for_each_reference([&](std::string_view name, const void* const* slot) {
      if (found == nullptr && name.starts_with(prefix) && accept(name, *slot)) found = *slot;
    });
    return found;
  }

  // Null unless the object itself defines it.
  const Elf64_Sym* symbol(std::string_view name) const;
  void* function(std::string_view name) const {
    const Elf64_Sym* const found = symbol(name);
    return found != nullptr && ELF64_ST_TYPE(found->st_info) == STT_FUNC ? address_of(found) : nullptr;
  }
  void* address_of(const Elf64_Sym* symbol) const {
    return symbol != nullptr ? reinterpret_cast<void*>(object_.bias + symbol->st_value) : nullptr;
  }

 private:
  // The first `relative` entries name no symbol, and are most of a large library's.
  template <class Visit>
  void for_each_relocation(int tag, int size_tag, std::size_t relative, Visit visit) const {
    const Elf64_Rela* const entries = table<Elf64_Rela>(tag);
    const Elf64_Sym* const symbols = table<Elf64_Sym>(DT_SYMTAB);
    const char* const names = table<char>(DT_STRTAB);
    for (std::size_t index = relative, count = value(size_tag) / sizeof *entries; index < count; ++index) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(entries[index].r_info)];
      // A copied variable may be smaller than a word.
      if (symbol.st_name == 0 || entries[index].r_offset % sizeof(void*) != 0) continue;
      visit(names + symbol.st_name,
            reinterpret_cast<const void* const*>(object_.bias + entries[index].r_offset));
    }
  }

  std::uint64_t value(int tag) const;
  std::string_view symbol_name(std::size_t index) const {
    return table<char>(DT_STRTAB) + table<Elf64_Sym>(DT_SYMTAB)[index].st_name;
  }

  // The loader has added the bias, unless the section is read-only.
  template <class Row>
  const Row* table(int tag) const {
    const std::uint64_t at = value(tag);
    return reinterpret_cast<const Row*>(at != 0 && at < object_.low ? at + object_.bias : at);
  }

  LoadedObject object_;
};

}  // namespace ov::interposer
