#include "sampler/unwind/debug_frame.h"

#include <elf.h>
#include <fcntl.h>

#include <climits>
#include <cstring>

namespace ov::sampler {

// The head of one mapping. The section and its index follow.
struct DebugFrames::Copy {
  std::uint64_t mapped_size = 0;
  UnwindTable table;  // With the file's own addresses.
};

namespace {

class ModuleFile {
 public:
  explicit ModuleFile(std::string_view path) {
    // Such a path may name another of the application's files by now, and closing one releases its locks.
    if (path.size() >= PATH_MAX || path.starts_with("/proc/") || path.starts_with("/dev/fd/")) return;
    char name[PATH_MAX];
    std::memcpy(name, path.data(), path.size());
    name[path.size()] = '\0';
    fd_ = system_call(SYS_openat, AT_FDCWD, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  }
  ModuleFile(const ModuleFile&) = delete;
  ~ModuleFile() {
    if (fd_ >= 0) system_call(SYS_close, fd_);
  }

  bool read(void* to, std::uint64_t offset, std::size_t size) const {
    return fd_ >= 0 && system_call(SYS_pread64, fd_, to, size, offset) == static_cast<long>(size);
  }

  // A file starts with its headers and its build id, and those are loaded unchanged.
  bool is_loaded_at(std::uint64_t header) const {
    char in_file[1024], in_memory[sizeof in_file];
    return read(in_file, 0, sizeof in_file) && copy_safely(in_memory, header, sizeof in_memory) &&
           std::memcmp(in_file, in_memory, sizeof in_file) == 0;
  }

  // Its size is 0 if there is none that we can use.
  Elf64_Shdr debug_frame() const {
    Elf64_Ehdr header;
    Elf64_Shdr names, section, found{};
    const auto read_section = [&](std::size_t index, Elf64_Shdr& into) {
      return read(&into, header.e_shoff + index * sizeof into, sizeof into);
    };
    if (!read(&header, 0, sizeof header) || !read_section(header.e_shstrndx, names)) return {};
    for (std::size_t index = 1; index < header.e_shnum && read_section(index, section); ++index) {
      char name[24] = {};
      if ((section.sh_flags & SHF_WRITE) != 0 ||
          !read(name, names.sh_offset + section.sh_name, sizeof name - 1))
        continue;
      // Go's tables don't describe its switches between stacks. Its frame pointers do.
      if (std::string_view(name) == ".note.go.buildid" || std::string_view(name) == ".gopclntab") return {};
      if (std::string_view(name) == ".debug_frame" && (section.sh_flags & SHF_COMPRESSED) == 0)
        found = section;
    }
    return found;
  }

 private:
  long fd_ = -1;
};

// `index` has room for every entry that the section could hold.
std::size_t build_index(const UnwindTable& table, std::uint64_t size, const LoadedModule& module,
                        UnwindTable::IndexEntry* index) {
  MemoryReader memory;
  std::size_t count = 0;
  for (std::uint64_t at = table.entry_base; at - table.entry_base < size;) {
    const EntrySummary entry = summarise_entry(table, at, memory);
    // The entries of functions that the linker discarded stay, with the address 0.
    if (entry.function != 0 && module.covers(entry.function + module.bias)) {
      index[count++] = {static_cast<std::int32_t>(entry.function - table.code_base),
                        static_cast<std::int32_t>(at - table.entry_base)};
    }
    at = entry.next;
  }
  // A heap sort needs no stack.
  std::ranges::make_heap(index, index + count, {}, &UnwindTable::IndexEntry::start);
  std::ranges::sort_heap(index, index + count, {}, &UnwindTable::IndexEntry::start);
  return count;
}

}  // namespace

const DebugFrames::Copy* DebugFrames::copy_from_file(const LoadedModule& module, const Segment& segment) {
  constexpr std::uint64_t largest_section = 256 << 20, smallest_entry = 8;
  const ModuleFile file(segment.text(segment.modules()[module.number].path));
  const Elf64_Shdr section = file.is_loaded_at(module.header) ? file.debug_frame() : Elf64_Shdr{};
  if (section.sh_size == 0 || section.sh_size > largest_section) return nullptr;
  const std::size_t index_offset = sizeof(Copy) + (section.sh_size + 7) / 8 * 8;
  const std::size_t size =
      index_offset + (section.sh_size / smallest_entry + 1) * sizeof(UnwindTable::IndexEntry);
  char* const memory = map_private(size);
  if (memory == nullptr) return nullptr;
  system_call(SYS_madvise, memory, size, MADV_DONTFORK);

  Copy& copy = *reinterpret_cast<Copy*>(memory);
  copy = {size,
          {.index = reinterpret_cast<std::uint64_t>(memory + index_offset),
           .code_base = module.low - module.bias,
           .entry_base = reinterpret_cast<std::uint64_t>(&copy + 1),
           .is_debug_frame = true}};
  if (file.read(&copy + 1, section.sh_offset, section.sh_size)) {
    copy.table.count = build_index(copy.table, section.sh_size, module,
                                   reinterpret_cast<UnwindTable::IndexEntry*>(memory + index_offset));
  }
  return &copy;
}

UnwindTable DebugFrames::table_of(const LoadedModule& module, const Segment& segment) {
  static constexpr Copy none{};
  const Copy* copy = copies_[module.number].load(std::memory_order_acquire);
  if (copy == nullptr) {
    // Two threads may both get here. Neither waits: the later one discards its copy.
    const Copy* const made = copy_from_file(module, segment);
    if (copies_[module.number].compare_exchange_strong(copy, made != nullptr ? made : &none)) {
      copy = made != nullptr ? made : &none;
    } else if (made != nullptr) {
      system_call(SYS_munmap, made, made->mapped_size);
    }
  }
  UnwindTable table = copy->table;
  table.code_base += module.bias;
  table.bias = module.bias;
  return table;
}

}  // namespace ov::sampler
