#include "interposer/mpi/linked_in.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cstring>
#include <span>

#include "interposer/mpi/library.h"
#include "interposer/redirect.h"

namespace ov::interposer::mpi {
namespace {

using sampler::system_call;

constexpr std::uint64_t smallest_executable_with_mpi = 256 << 10;

// The executable's file, mapped for as long as this lives. Every offset in it is checked.
class ExecutableFile {
 public:
  ExecutableFile() {
    const long fd = system_call(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    const long size = system_call(SYS_lseek, fd, 0, SEEK_END);
    const long address = system_call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd, 0);
    system_call(SYS_close, fd);
    if (address >= 0) bytes_ = {reinterpret_cast<const char*>(address), static_cast<std::size_t>(size)};
  }
  ExecutableFile(const ExecutableFile&) = delete;
  ~ExecutableFile() {
    if (!bytes_.empty()) system_call(SYS_munmap, bytes_.data(), bytes_.size());
  }

  std::span<const Elf64_Shdr> sections() const {
    const auto header = rows<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
    if (header.empty()) return {};
    return rows<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  }

  template <class Row>
  std::span<const Row> content(const Elf64_Shdr& section) const {
    return rows<Row>(section.sh_offset, section.sh_size);
  }

 private:
  template <class Row>
  std::span<const Row> rows(std::uint64_t offset, std::uint64_t size) const {
    if (offset > bytes_.size() || size > bytes_.size() - offset) return {};
    return {reinterpret_cast<const Row*>(bytes_.data() + offset), size / sizeof(Row)};
  }

  std::string_view bytes_;
};

// Returns false if the file has no symbol table.
bool watch_symbols(const ExecutableFile& file, sampler::mpi::LinkedMpi& linked) {
  const std::span<const Elf64_Shdr> sections = file.sections();
  const auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return false;
  const std::span<const char> names = file.content<char>(sections[table->sh_link]);
  if (names.empty() || names.back() != '\0') return false;
  // Local symbols come first, and are most of them.
  const std::span<const Elf64_Sym> symbols = file.content<Elf64_Sym>(*table);
  for (const Elf64_Sym& symbol : symbols.subspan(std::min<std::size_t>(table->sh_info, symbols.size()))) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names.size() || names[symbol.st_name] != 'P')
      continue;
    for (const Call& call : call_list.calls) {
      if (call.operation >= Operation::pcontrol) break;
      if (call.name() == &names[symbol.st_name])
        linked.watch_function(symbol.st_value, symbol.st_size, call.operation <= Operation::session_init);
    }
  }
  return true;
}

// Every MPI gives its world that name.
bool has_mpi_text(const ExecutableFile& file) {
  constexpr std::string_view name = "MPI_COMM_WORLD";
  return std::ranges::any_of(file.sections(), [&](const Elf64_Shdr& section) {
    const bool is_constant = (section.sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)) == SHF_ALLOC;
    const std::span<const char> text = file.content<char>(section);
    return is_constant && section.sh_type == SHT_PROGBITS && !text.empty() &&
           ::memmem(text.data(), text.size(), name.data(), name.size()) != nullptr;
  });
}

// MPI's start and end may be too short to be sampled, but both close files. So the stack is looked at there
// too.
int close_and_look(int descriptor) {
  sampler::Thread* const thread = sampler::current_thread();
  // A child of vfork runs on its parent's Thread.
  if (thread != nullptr && system_call(SYS_gettid) == thread->slot->facts.tid) {
    const sampler::SignalsBlocked blocked;
    sampler::arch::Registers here{};
    sampler::arch::capture(here);
    thread->on_work_stack(blocked, [&] {
      const std::uint32_t node =
          thread->locate(here, reinterpret_cast<std::uint64_t>(&close_and_look), blocked);
      thread->process->linked_mpi.notice(thread->process->segment, thread->slot->facts.serial, node,
                                         sampler::now());
    });
  }
  return ::close(descriptor);
}

}  // namespace

void look_for_linked_mpi(sampler::Process& process) {
  const LoadedObject executable = object_at(reinterpret_cast<void*>(getauxval(AT_ENTRY)));
  if (has_library() || !process.sampled || executable.high - executable.low < smallest_executable_with_mpi)
    return;
  const ExecutableFile file;
  sampler::Header& header = process.segment.header();
  const bool has_symbols = watch_symbols(file, process.linked_mpi);
  if (process.linked_mpi.is_watched()) rebind(executable, "close", reinterpret_cast<void*>(&close_and_look));
  header.has_linked_mpi =
      process.linked_mpi.is_watched() || (!has_symbols && header.rank >= 0 && has_mpi_text(file));
}

}  // namespace ov::interposer::mpi
