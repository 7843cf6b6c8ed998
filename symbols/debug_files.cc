#include "symbols/debug_files.h"

#include <libdeflate.h>
#include <lzma.h>

#include <sstream>

namespace ov::symbols {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_mini_debug_bytes = 256 << 20;

std::vector<fs::path> build_id_paths(const std::string& id, const Directories& directories) {
  std::vector<fs::path> paths;
  if (id.size() <= 2) return paths;
  for (const fs::path& directory : directories) {
    paths.push_back(directory / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
  }
  return paths;
}

// Links are relative to the file itself, which build-id folders and library folders reach by symbolic links.
fs::path real_folder(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return (error ? path : real).parent_path();
}

Bytes section_contents(const ElfFile& file, std::string_view name) {
  const Section* section = file.section(name);
  return section == nullptr ? Bytes() : file.contents(*section);
}

template <class Matches>
std::unique_ptr<ElfFile> first_matching_file(const std::vector<fs::path>& paths, Matches matches) {
  for (const fs::path& path : paths) {
    if (auto file = ElfFile::open(path); file && matches(*file)) return file;
  }
  return nullptr;
}

}  // namespace

Directories debug_directories() {
  Directories directories;
  const char* setting = std::getenv("OVCOLLECT_DEBUG_DIRS");
  std::istringstream list(setting == nullptr ? "" : setting);
  for (std::string directory; std::getline(list, directory, ':');) {
    if (!directory.empty()) directories.emplace_back(directory);
  }
  directories.emplace_back("/usr/lib/debug");
  return directories;
}

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& binary, const fs::path& path,
                                         const Directories& directories) {
  const std::string id = binary.build_id();
  std::vector<fs::path> paths = build_id_paths(id, directories);
  const Bytes link = section_contents(binary, ".gnu_debuglink");
  const std::string_view name = c_string(link);
  if (!name.empty()) {
    const fs::path folder = real_folder(path);
    paths.push_back(folder / name);
    paths.push_back(folder / ".debug" / name);
    for (const fs::path& directory : directories) {
      paths.push_back(directory / folder.relative_path() / name);
      paths.push_back(directory / name);
    }
  }
  return first_matching_file(paths, [&](const ElfFile& file) {
    // A debug file often has the name of its binary, which is then a candidate itself.
    if (file.status().st_ino == binary.status().st_ino && file.status().st_dev == binary.status().st_dev) {
      return false;
    }
    if (!id.empty()) return file.build_id() == id;
    return libdeflate_crc32(0, file.image().data(), file.image().size()) ==
           load<std::uint32_t>(link, (name.size() + 4) / 4 * 4);
  });
}

std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& debug_file, const Directories& directories) {
  const Bytes link = section_contents(debug_file, ".gnu_debugaltlink");
  const fs::path name = c_string(link);
  if (name.empty()) return nullptr;
  const std::string id = hexadecimal(link.subspan(name.native().size() + 1));
  std::vector<fs::path> paths = build_id_paths(id, directories);
  paths.push_back(real_folder(debug_file.path()) / name);
  // A package that was unpacked elsewhere still names the system's folder.
  for (const fs::path& directory : directories)
    paths.push_back(directory / name.lexically_relative("/usr/lib/debug"));
  return first_matching_file(paths, [&](const ElfFile& file) { return file.build_id() == id; });
}

std::unique_ptr<ElfFile> mini_debug_info(const ElfFile& binary) {
  const Bytes packed = section_contents(binary, ".gnu_debugdata");
  if (packed.empty()) return nullptr;
  for (std::size_t capacity = packed.size() * 8; capacity <= max_mini_debug_bytes; capacity *= 2) {
    std::vector<char> image(capacity);
    std::uint64_t memory_limit = max_mini_debug_bytes;
    std::size_t consumed = 0;
    std::size_t produced = 0;
    const lzma_ret result =
        lzma_stream_buffer_decode(&memory_limit, 0, nullptr, packed.data(), &consumed, packed.size(),
                                  reinterpret_cast<std::uint8_t*>(image.data()), &produced, capacity);
    image.resize(produced);
    if (result == LZMA_OK) return ElfFile::from_image(std::move(image));
    if (result != LZMA_BUF_ERROR) break;
  }
  return nullptr;
}

}  // namespace ov::symbols
