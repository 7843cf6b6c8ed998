#include "sampler/unwind/link_maps.h"

#include <link.h>

#include <cstring>
#include <span>
#include <string_view>

#include "sampler/unwind/memory.h"

namespace ov::sampler {
namespace {

constexpr std::size_t max_program_headers = 64;
constexpr int max_list_length = 1 << 16;  // A list that changes as it is read could seem to have no end.

std::uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uint64_t>(pointer);
}

void read_build_id(const Elf64_Phdr& header, FoundObject& found) {
  const std::uint64_t padding = header.p_align == 8 ? 7 : 3;
  std::uint64_t at = found.image.bias + header.p_vaddr;
  const std::uint64_t end = at + header.p_memsz;
  struct {
    Elf64_Nhdr header;
    char name[4];
  } note;
  while (at + sizeof note <= end && copy_unloadable(&note, at, sizeof note)) {
    const std::uint64_t payload = (at + sizeof note.header + note.header.n_namesz + padding) & ~padding;
    const std::size_t size = note.header.n_descsz;
    if (note.header.n_type == NT_GNU_BUILD_ID && std::string_view(note.name, 3) == "GNU" &&
        size <= sizeof found.build_id && copy_unloadable(found.build_id, payload, size)) {
      found.build_id_size = size;
      found.image.fingerprint_at = payload;
      return;
    }
    at = (payload + size + padding) & ~padding;
  }
}

// Fills in `found` from an object's program headers, if they are that object's and its code holds `address`.
bool read_image(const link_map& map, std::uint64_t headers_at, std::size_t count, std::uint64_t address,
                FoundObject& found) {
  Elf64_Phdr all[max_program_headers];
  if (count > max_program_headers || !copy_unloadable(all, headers_at, count * sizeof *all)) return false;
  const std::span<const Elf64_Phdr> headers(all, count);
  found = {.image = {.low = ~std::uint64_t{0}, .bias = map.l_addr}, .name = address_of(map.l_name)};
  ElfImage& image = found.image;
  for (const Elf64_Phdr& header : headers) {
    const std::uint64_t start = image.bias + header.p_vaddr;
    if (header.p_type == PT_GNU_EH_FRAME) image.eh_frame_hdr = start;
    if (header.p_type == PT_DYNAMIC) image.dynamic = start;
    if (header.p_type == PT_LOAD && header.p_offset == 0 && image.header == 0) image.header = start;
    if (header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0) {
      image.low = std::min(image.low, start);
      image.high = std::max(image.high, start + header.p_memsz);
    }
  }
  if (image.dynamic != address_of(map.l_ld) || !image.covers(address)) return false;
  for (const Elf64_Phdr& header : headers) {
    if (header.p_type == PT_NOTE && found.build_id_size == 0) read_build_id(header, found);
  }
  if (image.fingerprint_at == 0) image.fingerprint_at = image.eh_frame_hdr ? image.eh_frame_hdr : headers_at;
  return copy_unloadable(image.fingerprint, image.fingerprint_at, sizeof image.fingerprint);
}

bool read_elf_header(std::uint64_t at, Elf64_Ehdr& header) {
  return copy_unloadable(&header, at, sizeof header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
}

// The address of an object's dynamic symbols, which linkers put just after its headers. 0 if it is unknown.
std::uint64_t symbol_table_of(const link_map& map) {
  MemoryReader memory;
  Elf64_Dyn entry{};
  for (std::uint64_t at = address_of(map.l_ld); memory.read(at, entry) && entry.d_tag != DT_NULL;
       at += sizeof entry) {
    if (entry.d_tag == DT_SYMTAB) return entry.d_un.d_ptr;
  }
  return 0;
}

bool read_library(const link_map& map, std::uint64_t address, FoundObject& found) {
  Elf64_Ehdr header;
  const auto holds_address = [&](std::uint64_t at) {
    return read_image(map, at + header.e_phoff, header.e_phnum, address, found);
  };
  // Most libraries are linked at address 0, so that their header is at their bias.
  const bool is_at_bias = read_elf_header(map.l_addr, header);
  if (is_at_bias && holds_address(map.l_addr)) return true;
  if (is_at_bias && found.image.dynamic == address_of(map.l_ld)) return false;
  // One that was linked elsewhere has its header on one of the pages before its symbols.
  constexpr int max_pages = 4096;
  std::uint64_t page = symbol_table_of(map) & ~std::uint64_t{4095};
  for (int count = 0; count < max_pages && copy_unloadable(&header, page, sizeof header);
       ++count, page -= 4096) {
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) return holds_address(page);
  }
  return false;
}

// False once the loader has taken the entry off its list.
bool read_listed(std::uint64_t at, link_map& map) {
  link_map before;
  return at != 0 && copy_safely(&map, at, sizeof map) &&
         (map.l_prev == nullptr ||
          (copy_safely(&before, address_of(map.l_prev), sizeof before) && address_of(before.l_next) == at));
}

// Calls visit(entry's address, entry) on a list from `at` on.
template <class Visit>
void for_each_link_map(std::uint64_t at, Visit visit) {
  link_map map;
  for (int count = 0; at != 0 && count < max_list_length && copy_safely(&map, at, sizeof map); ++count) {
    visit(at, map);
    at = address_of(map.l_next);
  }
}

// Calls visit(head) for the list of each namespace that dlmopen has made. Only glibc 2.35 and later publish
// these lists, and the size of a namespace's record differs between versions. But in all, the record starts
// with the list's head and its length.
template <class Visit>
void for_each_other_namespace(Visit visit) {
  std::uint64_t words[16 * 20];
  if (loader.namespaces == 0 || !copy_safely(words, loader.namespaces, sizeof words)) return;
  for (std::size_t i = 1; i + 1 < std::size(words); ++i) {
    link_map head;
    const bool could_be_head = words[i] >= 4096 && words[i] != loader.first_link_map && words[i + 1] > 0 &&
                               words[i + 1] < max_list_length;
    if (could_be_head && copy_safely(&head, words[i], sizeof head) && head.l_prev == nullptr) visit(words[i]);
  }
}

// The kernel maps the loader, and leaves the gap between its code and its data free. On AArch64 that gap is
// wide enough for the vDSO, whose dynamic section is then nearer to the loader's code than the loader's own.
bool find_in_loader(std::uint64_t address, FoundObject& found) {
  constexpr std::uint64_t most_code = 1 << 20;
  if (address - loader.loader_base >= most_code) return false;
  bool is_found = false;
  for_each_link_map(loader.first_link_map, [&](std::uint64_t, const link_map& map) {
    is_found = is_found || (map.l_addr == loader.loader_base && read_library(map, address, found));
  });
  return is_found;
}

}  // namespace

LoaderFacts loader;

// Objects that the loader maps don't overlap. So the one that holds an address has either the nearest dynamic
// section above that address, or the nearest below.
class LinkMaps::Neighbours {
 public:
  explicit Neighbours(std::uint64_t address) : address_(address) {}

  void consider(Listed object) {
    if (object.dynamic >= address_ && object.dynamic < above_.dynamic) above_ = object;
    if (object.dynamic < address_ && object.dynamic > below_.dynamic) below_ = object;
  }
  Neighbours& consider_list(std::uint64_t head) {
    for_each_link_map(head, [&](std::uint64_t at, const link_map& map) {
      consider({address_of(map.l_ld), at});
    });
    return *this;
  }

  bool read(FoundObject& found) const {
    for (const std::uint64_t at : {above_.link_map, below_.link_map}) {
      link_map map;
      if (at != loader.first_link_map && read_listed(at, map) && read_library(map, address_, found))
        return true;
    }
    return false;
  }

 private:
  std::uint64_t address_;
  Listed above_{~std::uint64_t{0}, 0}, below_{0, 0};
};

bool ElfImage::is_present() const {
  std::uint64_t words[2];
  return copy_unloadable(words, fingerprint_at, sizeof words) && words[0] == fingerprint[0] &&
         words[1] == fingerprint[1];
}

bool LinkMaps::find_in_first_namespace(std::uint64_t address, FoundObject& found) {
  // glibc unloads some libraries of its own without calling dlclose, so the copy is not trusted for long.
  constexpr Nanos copy_lifetime = 250'000'000;
  for (;;) {
    // The loader adds objects at the end of its list.
    link_map last;
    const bool goes_on = listed_count_ > 0 && read_listed(listed_[listed_count_ - 1].link_map, last) &&
                         address_of(last.l_ld) == listed_[listed_count_ - 1].dynamic;
    if (!goes_on) {
      listed_count_ = 0;
      listed_at_ = now();
    }
    Neighbours neighbours(address);
    for (const Listed& object : std::span(listed_, listed_count_)) neighbours.consider(object);
    for_each_link_map(goes_on ? address_of(last.l_next) : loader.first_link_map,
                      [&](std::uint64_t at, const link_map& map) {
                        neighbours.consider({address_of(map.l_ld), at});
                        if (listed_count_ < std::size(listed_))
                          listed_[listed_count_++] = {address_of(map.l_ld), at};
                      });
    if (neighbours.read(found)) return true;
    if (!goes_on || now() - listed_at_ < copy_lifetime) return false;
    listed_count_ = 0;
  }
}

bool LinkMaps::find(std::uint64_t address, FoundObject& found) {
  link_map first;
  if (!copy_safely(&first, loader.first_link_map, sizeof first)) return false;
  if (read_image(first, loader.program_headers, loader.program_header_count, address, found))
    return found.is_executable = true;

  bool is_found = false;
  if (is_in_use_.exchange(true, std::memory_order_acquire)) {
    is_found = Neighbours(address).consider_list(loader.first_link_map).read(found);
  } else {
    is_found = find_in_first_namespace(address, found);
    is_in_use_.store(false, std::memory_order_release);
  }
  if (is_found || find_in_loader(address, found)) return true;
  Neighbours others(address);
  for_each_other_namespace([&](std::uint64_t head) { others.consider_list(head); });
  return others.read(found);
}

}  // namespace ov::sampler
