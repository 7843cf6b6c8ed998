// A loaded object's dynamic tables, read in place. Unlike dlsym this takes no lock, so it is safe in a thread
// that a constructor waits for.
#pragma once

#include <elf.h>

#include <span>
#include <string_view>

#include "interposer/loader.h"

namespace ov::interposer {

class DynamicSection {
 public:
  explicit DynamicSection(const LoadedObject& object) : object_(object) {}

  std::span<const Elf64_Rela> relocations(int table_tag, int size_tag) const {
    return {table<Elf64_Rela>(table_tag), value(size_tag) / sizeof(Elf64_Rela)};
  }
  std::string_view symbol_name(std::size_t index) const {
    return table<char>(DT_STRTAB) + table<Elf64_Sym>(DT_SYMTAB)[index].st_name;
  }
  // Null unless the object itself defines it.
  void* function(std::string_view name) const;

 private:
  std::uint64_t value(int tag) const;

  // The loader has added the bias, unless the section is read-only.
  template <class Row>
  const Row* table(int tag) const {
    const std::uint64_t at = value(tag);
    return reinterpret_cast<const Row*>(at != 0 && at < object_.low ? at + object_.bias : at);
  }

  LoadedObject object_;
};

}  // namespace ov::interposer
