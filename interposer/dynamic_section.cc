#include "interposer/dynamic_section.h"

namespace ov::interposer {

std::uint64_t DynamicSection::value(int tag) const {
  for (auto* entry = static_cast<const Elf64_Dyn*>(object_.dynamic); entry && entry->d_tag != DT_NULL;
       ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

const Elf64_Sym* DynamicSection::symbol(std::string_view name) const {
  // The symbols to look at: those in the name's bucket, or all that the older kind of table counts.
  std::uint32_t first = 0, end = 0;
  if (const auto* const hashes = table<std::uint32_t>(DT_GNU_HASH); hashes != nullptr && hashes[0] != 0) {
    const std::uint32_t bucket_count = hashes[0], first_hashed = hashes[1], filter_words = hashes[2];
    const std::uint32_t* const buckets = hashes + 4 + std::size_t{2} * filter_words;
    std::uint32_t hash = 5381;
    for (const unsigned char letter : name) hash = hash * 33 + letter;
    first = end = buckets[hash % bucket_count];
    // An odd word ends a chain.
    while (first != 0 && buckets[bucket_count + end++ - first_hashed] % 2 == 0) continue;
  } else if (const auto* const counts = table<std::uint32_t>(DT_HASH)) {
    end = counts[1];
  }
  for (std::uint32_t index = first; index < end; ++index) {
    const Elf64_Sym& symbol = table<Elf64_Sym>(DT_SYMTAB)[index];
    if (symbol.st_shndx != SHN_UNDEF && symbol_name(index) == name) return &symbol;
  }
  return nullptr;
}

}  // namespace ov::interposer
