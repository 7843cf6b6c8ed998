#include "interposer/kokkos/executable_symbols.h"

#include <elf.h>
#include <fcntl.h>

#include <cstring>
#include <span>

#include "sampler/system.h"

namespace ov::interposer::kokkos {
namespace {

using sampler::system_call;

// Empty unless they all lie in the file.
template <class Row>
std::span<const Row> rows_at(std::span<const char> file, std::uint64_t offset, std::uint64_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset) return {};
  return {reinterpret_cast<const Row*>(file.data() + offset), bytes / sizeof(Row)};
}

// Its address in the file, or 0.
std::uint64_t find_function(std::span<const char> file, std::string_view name) {
  const auto header = rows_at<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return 0;
  const auto sections = rows_at<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections.size()) continue;
    const auto names =
        rows_at<char>(file, sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    for (const Elf64_Sym& symbol : rows_at<Elf64_Sym>(file, section.sh_offset, section.sh_size)) {
      const std::size_t end = symbol.st_name + name.size();
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && end < names.size() &&
          names[end] == '\0' && std::memcmp(&names[symbol.st_name], name.data(), name.size()) == 0)
        return symbol.st_value;
    }
  }
  return 0;
}

}  // namespace

void* unexported_function(const LoadedObject& executable, std::string_view name) {
  const long descriptor = system_call(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  const long size = system_call(SYS_lseek, descriptor, 0, SEEK_END);
  const long mapping = system_call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  system_call(SYS_close, descriptor);
  if (mapping < 0) return nullptr;
  const std::uint64_t address =
      find_function({reinterpret_cast<const char*>(mapping), static_cast<std::size_t>(size)}, name);
  system_call(SYS_munmap, mapping, size);
  return address != 0 ? reinterpret_cast<void*>(executable.bias + address) : nullptr;
}

}  // namespace ov::interposer::kokkos
