#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>

namespace ov::symbols {
namespace {

void start_libelf() {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  start_libelf();
  std::unique_ptr<ElfFile> file(new ElfFile);
  // Checked before it is opened: opening a device or a FIFO has effects of its own.
  if (stat(path.c_str(), &file->status_) != 0 || !S_ISREG(file->status_.st_mode)) return nullptr;
  file->descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file->descriptor_ < 0 || fstat(file->descriptor_, &file->status_) != 0) return nullptr;
  file->path_ = path;
  file->elf_ = elf_begin(file->descriptor_, ELF_C_READ_MMAP, nullptr);
  file->read_headers();
  return file;
}

std::unique_ptr<ElfFile> ElfFile::from_image(std::vector<char> image) {
  start_libelf();
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->owned_image_ = std::move(image);
  file->elf_ = elf_memory(file->owned_image_.data(), file->owned_image_.size());
  file->read_headers();
  return file;
}

std::unique_ptr<ElfFile> ElfFile::own_vdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return nullptr;
  // The kernel maps the whole file, which ends with its section headers.
  const auto* start = reinterpret_cast<const char*>(header);
  return from_image({start, start + header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize});
}

ElfFile::~ElfFile() {
  elf_end(elf_);
  if (descriptor_ >= 0) close(descriptor_);
}

void ElfFile::read_headers() {
  GElf_Ehdr header;
  if (gelf_getehdr(elf_, &header) == nullptr) return;
  std::size_t size = 0;
  const char* start = elf_rawfile(elf_, &size);
  if (start == nullptr) return;
  image_ = {reinterpret_cast<const std::uint8_t*>(start), size};
  if (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB) {
    machine_ = header.e_machine;
  }

  GElf_Phdr segment;
  for (int i = 0; i < header.e_phnum && gelf_getphdr(elf_, i, &segment) != nullptr; ++i) {
    segments_.push_back(segment);
  }
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return;
  sections_.emplace_back();  // So that a section's index is its position.
  for (Elf_Scn* handle = nullptr; (handle = elf_nextscn(elf_, handle)) != nullptr;) {
    Section& section = sections_.emplace_back();
    if (gelf_getshdr(handle, &section.header) == nullptr) continue;
    section.handle = handle;
    if (const char* name = elf_strptr(elf_, names, section.header.sh_name)) section.name = name;
  }
}

std::string ElfFile::build_id() const {
  const void* id = nullptr;
  const ssize_t size = image_.empty() ? 0 : dwelf_elf_gnu_build_id(elf_, &id);
  return size > 0 ? hexadecimal({static_cast<const std::uint8_t*>(id), static_cast<std::size_t>(size)}) : "";
}

// Linkers put the section headers last.
bool ElfFile::is_cut_short() const {
  GElf_Ehdr header;
  return gelf_getehdr(elf_, &header) != nullptr &&
         slice(image_, header.e_shoff).size() < std::size_t{header.e_shnum} * header.e_shentsize;
}

const Section* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() || found->header.sh_type == SHT_NOBITS ? nullptr : &*found;
}

const Section* ElfFile::code_section_at(Address address) const {
  for (const Section& section : sections_) {
    if ((section.header.sh_flags & SHF_EXECINSTR) != 0 && section.range().contains(address)) return &section;
  }
  return nullptr;
}

Bytes ElfFile::contents(const Section& section) const {
  if (section.header.sh_type == SHT_NOBITS) return {};
  return slice(image_, section.header.sh_offset, section.header.sh_size);
}

Bytes ElfFile::at(Address address) const {
  for (const GElf_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
      return slice(slice(image_, segment.p_offset, segment.p_filesz), address - segment.p_vaddr);
    }
  }
  return {};
}

std::string hexadecimal(Bytes bytes) {
  std::string text;
  for (const std::uint8_t byte : bytes) {
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text;
}

std::string_view c_string(Bytes bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::size_t end = text.find('\0');
  return end == std::string_view::npos ? std::string_view() : text.substr(0, end);
}

}  // namespace ov::symbols
