// Finds the loaded object that holds an address, without the loader's lock and on any glibc.
//
// The loader keeps a list of `link_map`s for each namespace. A list can change while it is read, so it is
// read through the kernel, and an object counts only if its own program headers cover the address.
#pragma once

#include <elf.h>

#include <atomic>
#include <optional>

#include "sampler/system.h"

namespace ov::sampler {

// Where the loader keeps things. Set once, outside any handler.
struct LoaderFacts {
  std::uint64_t first_link_map;
  std::uint64_t program_headers, program_header_count;  // The executable's.
  std::uint64_t loader_base, vdso_base;
  std::uint64_t namespaces;  // glibc's _rtld_global, which starts with an array that has each list's head.
  std::uint64_t entry_point;
};
extern LoaderFacts loader;

// Where one ELF file lies in memory.
struct ElfImage {
  std::uint64_t low, high;  // Its code.
  std::uint64_t bias;       // What the loader added to the file's addresses.
  std::uint64_t header, dynamic;
  std::uint64_t eh_frame_hdr;  // 0 if it has none.
  // 16 bytes of its build id, or of something else that is likely to differ between files, and their
  // position.
  std::uint64_t fingerprint_at, fingerprint[2];

  bool covers(std::uint64_t address) const { return address >= low && address < high; }
  // Whether the same file is still mapped there.
  bool is_present() const;
};

struct FoundObject {
  ElfImage image;
  bool is_executable;
  std::uint64_t name;  // The address of the path that the loader opened.
  std::size_t build_id_size;
  char build_id[64];
};

// Lives in zeroed memory.
class LinkMaps {
 public:
  // False for generated code, and for an address that is no code at all.
  bool find(std::uint64_t address, FoundObject& found);
  void note_unload() { listed_at_ = 0; }

 private:
  struct Listed {
    std::uint64_t dynamic;  // The object's dynamic section: the one address in it that the list gives.
    std::uint64_t link_map;
  };
  class Neighbours;

  bool find_in_first_namespace(std::uint64_t address, FoundObject& found);

  // A copy of the first namespace's list, since each entry takes a system call to read and a process may have
  // thousands. One thread uses it at a time. Another reads the loader's list instead of waiting.
  std::atomic<bool> is_in_use_;
  std::atomic<Nanos> listed_at_;
  std::uint32_t listed_count_;
  Listed listed_[8192];
};

}  // namespace ov::sampler
