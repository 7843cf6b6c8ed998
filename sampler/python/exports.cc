#include "sampler/python/exports.h"

#include <elf.h>

#include <span>

#include "sampler/system.h"

namespace ov::sampler::python {
namespace {

constexpr int longest_chain = 256;

template <class Value>
Value copy_or_zero(std::uint64_t address) {
  Value value{};
  return copy_safely(&value, address, sizeof value) ? value : Value{};
}

}  // namespace

Exports::Exports(const ElfImage& image) {
  // The section's length is not known here, so the copy stops at the end of each page.
  constexpr std::uint64_t page = 4096, longest_section = 4 * page;
  Elf64_Dyn room[page / sizeof(Elf64_Dyn)];
  for (std::uint64_t at = image.dynamic; at - image.dynamic < longest_section;) {
    const std::span entries(room, std::max<std::size_t>(1, (page - at % page) / sizeof(Elf64_Dyn)));
    if (!copy_safely(room, at, entries.size_bytes())) return;
    at += entries.size_bytes();
    for (const Elf64_Dyn& entry : entries) {
      // The loader has added the bias, unless the section is read-only.
      const std::uint64_t table = entry.d_un.d_ptr + (entry.d_un.d_ptr < image.header ? image.bias : 0);
      if (entry.d_tag == DT_NULL) return;
      if (entry.d_tag == DT_SYMTAB) symbols_ = table;
      if (entry.d_tag == DT_STRTAB) strings_ = table;
      if (entry.d_tag == DT_GNU_HASH) gnu_hash_ = table;
      if (entry.d_tag == DT_HASH) old_hash_ = table;
    }
  }
}

std::uint64_t Exports::find(std::string_view name) const {
  if (gnu_hash_ != 0) return find_by_gnu_hash(name);
  return old_hash_ != 0 ? find_by_old_hash(name) : 0;
}

std::uint64_t Exports::value_if_named(std::uint32_t symbol, std::string_view name) const {
  const auto entry = copy_or_zero<Elf64_Sym>(symbols_ + symbol * sizeof(Elf64_Sym));
  char found[64];
  const bool matches = entry.st_shndx != SHN_UNDEF && name.size() < sizeof found &&
                       copy_safely(found, strings_ + entry.st_name, name.size() + 1) &&
                       found[name.size()] == '\0' && std::string_view(found, name.size()) == name;
  return matches ? entry.st_value : 0;
}

std::uint64_t Exports::find_by_gnu_hash(std::string_view name) const {
  struct Table {
    std::uint32_t buckets, first_symbol, filter_words, filter_shift;
  };
  const auto table = copy_or_zero<Table>(gnu_hash_);
  if (table.buckets == 0) return 0;
  std::uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  const std::uint64_t buckets = gnu_hash_ + sizeof table + std::uint64_t{8} * table.filter_words;
  const std::uint64_t chains = buckets + std::uint64_t{4} * table.buckets;
  auto symbol = copy_or_zero<std::uint32_t>(buckets + std::uint64_t{4} * (hash % table.buckets));
  for (int tried = 0; symbol != 0 && symbol >= table.first_symbol && tried < longest_chain;
       ++tried, ++symbol) {
    // The lowest bit marks the end of the chain.
    const auto link = copy_or_zero<std::uint32_t>(chains + std::uint64_t{4} * (symbol - table.first_symbol));
    if (const std::uint64_t value = (link | 1) == (hash | 1) ? value_if_named(symbol, name) : 0) return value;
    if (link % 2 != 0) break;
  }
  return 0;
}

std::uint64_t Exports::find_by_old_hash(std::string_view name) const {
  const auto bucket_count = copy_or_zero<std::uint32_t>(old_hash_);
  if (bucket_count == 0) return 0;
  std::uint32_t hash = 0;
  for (const unsigned char letter : name) {
    hash = (hash << 4) + letter;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  const std::uint64_t buckets = old_hash_ + 8;
  auto symbol = copy_or_zero<std::uint32_t>(buckets + std::uint64_t{4} * (hash % bucket_count));
  for (int tried = 0; symbol != 0 && tried < longest_chain; ++tried) {
    if (const std::uint64_t value = value_if_named(symbol, name)) return value;
    symbol = copy_or_zero<std::uint32_t>(buckets + 4 * (std::uint64_t{bucket_count} + symbol));
  }
  return 0;
}

}  // namespace ov::sampler::python
