#include "sampler/modules.h"

#include <link.h>

#include <cstring>

namespace ov::sampler {
namespace {

constexpr std::size_t max_program_headers = 48;
constexpr Nanos absence_lifetime = 100'000'000;

struct Image {
  LoadedModule module;
  std::size_t build_id_size;
  char build_id[64];
};

void read_build_id(const Elf64_Phdr& header, Image& image) {
  const std::uint64_t padding = header.p_align == 8 ? 7 : 3;
  std::uint64_t at = image.module.bias + header.p_vaddr;
  const std::uint64_t end = at + header.p_memsz;
  struct {
    Elf64_Nhdr header;
    char name[4];
  } note;
  while (at + sizeof note <= end && copy_safely(&note, at, sizeof note)) {
    const std::uint64_t payload = (at + sizeof note.header + note.header.n_namesz + padding) & ~padding;
    const std::size_t size = note.header.n_descsz;
    if (note.header.n_type == NT_GNU_BUILD_ID && std::string_view(note.name, 3) == "GNU" &&
        size <= sizeof image.build_id && copy_safely(image.build_id, payload, size)) {
      image.build_id_size = size;
      image.module.fingerprint_at = payload;
      return;
    }
    at = (payload + size + padding) & ~padding;
  }
}

bool read_image(std::uint64_t bias, std::uint64_t headers_at, std::size_t count, Image& image) {
  Elf64_Phdr headers[max_program_headers];
  if (count > max_program_headers || !copy_safely(headers, headers_at, count * sizeof *headers)) return false;
  LoadedModule& module = image.module;
  image = {.module = {.low = ~std::uint64_t{0}, .bias = bias}};
  for (std::size_t i = 0; i < count; ++i) {
    if (headers[i].p_type == PT_GNU_EH_FRAME) module.eh_frame_hdr = bias + headers[i].p_vaddr;
    if (headers[i].p_type == PT_NOTE && image.build_id_size == 0) read_build_id(headers[i], image);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (headers[i].p_type != PT_LOAD) continue;
    const std::uint64_t low = bias + headers[i].p_vaddr;
    const std::uint64_t high = low + headers[i].p_memsz;
    if ((headers[i].p_flags & PF_X) != 0) {
      module.low = std::min(module.low, low);
      module.high = std::max(module.high, high);
    }
    if (module.eh_frame_hdr >= low && module.eh_frame_hdr < high) {
      module.tables_low = low;
      module.tables_high = high;
    }
  }
  if (module.fingerprint_at == 0)
    module.fingerprint_at = module.eh_frame_hdr ? module.eh_frame_hdr : headers_at;
  if (!arch::vdso_table_is_right && bias != 0 && bias == loader.vdso_base) module.eh_frame_hdr = 0;
  module.is_loader = bias != 0 && bias == loader.loader_base;
  return copy_safely(module.fingerprint, module.fingerprint_at, sizeof module.fingerprint);
}

bool read_library(std::uint64_t base, Image& image) {
  Elf64_Ehdr header;
  return copy_safely(&header, base, sizeof header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
         read_image(base, base + header.e_phoff, header.e_phnum, image);
}

// Copies a string in pieces that cross no page. Returns its length, or 0.
std::size_t read_string(std::uint64_t from, char* to, std::size_t capacity) {
  for (std::size_t size = 0; size + 256 <= capacity;) {
    const std::size_t end = size + 256 - (from + size) % 256;
    if (!copy_safely(to + size, from + size, end - size)) return 0;
    for (; size < end; ++size) {
      if (to[size] == '\0') return size;
    }
  }
  return 0;
}

// The loader keeps a path as it was given, which may be relative.
template <std::size_t capacity>
std::string_view read_path(std::uint64_t name, char (&buffer)[capacity]) {
  const long directory = std::max(0L, system_call(SYS_getcwd, buffer, capacity / 2));
  const std::size_t size = read_string(name, buffer + directory, capacity / 2);
  if (size == 0 || directory == 0 || buffer[directory] == '/') return {buffer + directory, size};
  buffer[directory - 1] = '/';
  return {buffer, directory + size};
}

// False once the loader has taken the entry off its list.
bool read_link_map(std::uint64_t at, link_map& map) {
  link_map before;
  return copy_safely(&map, at, sizeof map) &&
         (at == loader.first_link_map ||
          (copy_safely(&before, reinterpret_cast<std::uint64_t>(map.l_prev), sizeof before) &&
           reinterpret_cast<std::uint64_t>(before.l_next) == at));
}

bool covers(const LoadedModule& module, std::uint64_t address) {
  return address >= module.low && address < module.high;
}

}  // namespace

LoaderFacts loader;

bool LoadedModule::is_present() const {
  std::uint64_t words[2];
  return copy_safely(words, fingerprint_at, sizeof words) && words[0] == fingerprint[0] &&
         words[1] == fingerprint[1];
}

std::uint32_t ModuleTable::known(std::uint64_t address) const {
  for (std::uint32_t index = 0; index < size_; ++index) {
    if (covers(modules_[index], address)) return index;
  }
  return CodeLocation::no_module;
}

std::uint32_t ModuleTable::discover(std::uint64_t address, Segment& segment, const Mutex::Held&) {
  const std::uint64_t page = address / 4096;
  Absence& absence = absences_[page % std::size(absences_)];
  const Nanos time = now();
  if (absence.page == page && time < absence.until) return CodeLocation::no_module;
  const std::uint32_t found = search(address, segment);
  if (found == CodeLocation::no_module) absence = {page, time + absence_lifetime};
  return found;
}

std::uint64_t ModuleTable::nearest_listed(std::uint64_t address) {
  link_map map;
  std::uint64_t next = loader.first_link_map;
  if (listed_count_ > 0 && read_link_map(listed_[listed_count_ - 1].link_map, map)) {
    next = reinterpret_cast<std::uint64_t>(map.l_next);
  } else {
    listed_count_ = 0;
  }
  while (next != 0 && listed_count_ < std::size(listed_) && copy_safely(&map, next, sizeof map)) {
    listed_[listed_count_++] = {map.l_addr, next};
    next = reinterpret_cast<std::uint64_t>(map.l_next);
  }
  Listed nearest{};
  for (std::uint32_t i = 1; i < listed_count_; ++i) {
    if (listed_[i].base <= address && listed_[i].base >= nearest.base) nearest = listed_[i];
  }
  return nearest.link_map;
}

std::uint32_t ModuleTable::search(std::uint64_t address, Segment& segment) {
  link_map map;
  Image image;
  if (!copy_safely(&map, loader.first_link_map, sizeof map)) return CodeLocation::no_module;
  if (read_image(map.l_addr, loader.program_headers, loader.program_header_count, image) &&
      covers(image.module, address)) {
    return add(image.module, segment.text(segment.header().executable), {image.build_id, image.build_id_size},
               ModuleRole::executable, segment);
  }

  link_map nearest;
  const auto find_library = [&] {
    return read_link_map(nearest_listed(address), nearest) && read_library(nearest.l_addr, image) &&
           covers(image.module, address);
  };
  // What was listed earlier may have been unloaded since.
  const bool had_list = listed_count_ > 0;
  if (!find_library()) {
    listed_count_ = 0;
    if (!had_list || !find_library()) return CodeLocation::no_module;
  }

  const std::string_view build_id(image.build_id, image.build_id_size);
  if (nearest.l_addr == loader.vdso_base)
    return add(image.module, "[vdso]", build_id, ModuleRole::vdso, segment);
  const bool is_ours = covers(image.module, reinterpret_cast<std::uint64_t>(&read_library));
  return add(image.module, read_path(reinterpret_cast<std::uint64_t>(nearest.l_name), path_), build_id,
             is_ours ? ModuleRole::profiler : ModuleRole::library, segment);
}

std::uint32_t ModuleTable::add(const LoadedModule& module, std::string_view path, std::string_view build_id,
                               ModuleRole role, Segment& segment) {
  ModuleRecord* const records = segment.modules();
  std::uint32_t index = 0;
  while (index < size_ &&
         (modules_[index].low != modules_[index].high || segment.text(records[index].path) != path ||
          segment.text(records[index].build_id) != build_id)) {
    ++index;
  }
  if (index == std::min(capacity, segment.geometry().modules)) return CodeLocation::no_module;
  modules_[index] = module;
  if (index == size_) {
    records[index] = {segment.add_text(path), segment.add_text(build_id), module.low, role};
    segment.header().modules_used.store(++size_, std::memory_order_release);
  }
  return index;
}

}  // namespace ov::sampler
