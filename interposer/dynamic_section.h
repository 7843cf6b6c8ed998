// A loaded object's dynamic tables, read in place. Unlike dlsym this takes no lock, so it is safe in a thread
// that a constructor waits for.
#pragma once

#include <elf.h>

#include <span>
#include <string_view>
#include <utility>

#include "interposer/loader.h"

namespace ov::interposer {

class DynamicSection {
 public:
  explicit DynamicSection(const LoadedObject& object) : object_(object) {}

  // Of the object's references to names with this prefix, the target of the first that `accept(name, target)`
  // takes, or null. A lazy call that has not been made yet leads into the object itself.
  template <class Accept>
  const void* find_binding(std::string_view prefix, Accept accept) const {
    for (const auto& [tag, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
      for (const Elf64_Rela& entry : std::span(table<Elf64_Rela>(tag), value(size) / sizeof(Elf64_Rela))) {
        if (ELF64_R_SYM(entry.r_info) == 0) continue;
        const std::string_view name = symbol_name(ELF64_R_SYM(entry.r_info));
        if (!name.starts_with(prefix)) continue;
        const void* const target = *reinterpret_cast<void* const*>(object_.bias + entry.r_offset);
        if (accept(name, target)) return target;
      }
    }
    return nullptr;
  }

  // Null unless the object itself defines it.
  void* function(std::string_view name) const;

 private:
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
