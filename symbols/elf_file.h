#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/bytes.h"

namespace ov::symbols {

struct Section {
  std::string_view name;
  GElf_Shdr header{};
  Elf_Scn* handle = nullptr;

  Range range() const { return {header.sh_addr, header.sh_addr + header.sh_size}; }
};

// An ELF file in memory. Whatever lies outside the file reads as empty, so damage needs no handling
// elsewhere.
class ElfFile {
 public:
  // Null unless it is a regular file that can be read. One that is no ELF file has no sections or segments.
  static std::unique_ptr<ElfFile> open(const std::string& path);
  static std::unique_ptr<ElfFile> from_image(std::vector<char> image);
  static std::unique_ptr<ElfFile> own_vdso();

  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  Elf* handle() const { return elf_; }
  const std::string& path() const { return path_; }
  const struct stat& status() const { return status_; }
  Bytes image() const { return image_; }
  // EM_NONE unless it is 64-bit and little-endian, the only form whose code and unwind tables we read.
  unsigned machine() const { return machine_; }
  std::string build_id() const;
  // The build id is near the start, so a file that was copied only in part still has it.
  bool is_cut_short() const;

  const std::vector<Section>& sections() const { return sections_; }
  const Section* section(std::string_view name) const;
  const Section* code_section_at(Address address) const;
  Bytes contents(const Section& section) const;

  const std::vector<GElf_Phdr>& segments() const { return segments_; }
  // What is loaded from this address to the end of its segment.
  Bytes at(Address address) const;

 private:
  ElfFile() = default;
  void read_headers();

  int descriptor_ = -1;
  std::string path_;
  struct stat status_ {};
  std::vector<char> owned_image_;
  Elf* elf_ = nullptr;
  Bytes image_;
  unsigned machine_ = EM_NONE;
  std::vector<Section> sections_;
  std::vector<GElf_Phdr> segments_;
};

std::string hexadecimal(Bytes bytes);

// The text before the first NUL, or nothing if there is no NUL.
std::string_view c_string(Bytes bytes);

}  // namespace ov::symbols
