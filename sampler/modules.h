// Which loaded file holds an address, found without the loader's lock and on any glibc.
//
// The loader's list of objects can change while it is read, so it is read through the kernel, and an object
// counts only if its own program headers cover the address.
#pragma once

#include <elf.h>

#include "sampler/segment.h"
#include "sampler/system.h"

namespace ov::sampler {

struct LoadedModule {
  std::uint64_t low, high;  // Equal once it is unloaded.
  std::uint64_t bias;
  std::uint64_t eh_frame_hdr;             // 0 if it has none.
  std::uint64_t tables_low, tables_high;  // The segment that holds it.
  std::uint64_t fingerprint_at, fingerprint[2];
  bool is_loader;

  // Whether the same file is still mapped there.
  bool is_present() const;
};

// Where the loader keeps things. Set once, outside any handler.
struct LoaderFacts {
  std::uint64_t first_link_map;
  std::uint64_t program_headers, program_header_count;  // The executable's.
  std::uint64_t loader_base, vdso_base;
};
extern LoaderFacts loader;

class ModuleTable {
 public:
  static constexpr std::uint32_t capacity = 2048;

  const LoadedModule& operator[](std::uint32_t index) const { return modules_[index]; }
  std::uint32_t size() const { return size_; }

  // A module already known to hold the address, or CodeLocation::no_module.
  std::uint32_t known(std::uint64_t address) const;
  // Looks among the loader's objects. A file that is loaded again gets its old number.
  std::uint32_t discover(std::uint64_t address, Segment& segment, const Mutex::Held&);
  void forget(std::uint32_t index, Segment& segment, const Mutex::Held&) {
    modules_[index].high = modules_[index].low;
    segment.modules()[index].mapped_at = 0;
  }

 private:
  // Generated code is in no module, and looking for it is slow.
  struct Absence {
    std::uint64_t page;
    Nanos until;
  };

  // An entry of the loader's list. Each takes a system call to read, and a process may have hundreds.
  struct Listed {
    std::uint64_t base;
    std::uint64_t link_map;
  };

  std::uint32_t add(const LoadedModule& module, std::string_view path, std::string_view build_id,
                    ModuleRole role, Segment& segment);
  std::uint32_t search(std::uint64_t address, Segment& segment);
  // Goes on from where the last call stopped, if it can. Returns the link map of the nearest object below.
  std::uint64_t nearest_listed(std::uint64_t address);

  std::uint32_t size_;
  std::uint32_t listed_count_;
  Absence absences_[64];
  char path_[8192];
  LoadedModule modules_[capacity];
  Listed listed_[4 * capacity];
};

}  // namespace ov::sampler
