// Finding what was stripped from a binary. Only local files are read, and only ones proven to match.
#pragma once

#include <filesystem>

#include "symbols/elf_file.h"

namespace ov::symbols {

using Directories = std::vector<std::filesystem::path>;

// Those in OVCOLLECT_DEBUG_DIRS, then /usr/lib/debug.
Directories debug_directories();

// By build id, then by .gnu_debuglink. `path` is where the binary was when it ran.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::filesystem::path& path,
                                         const Directories& directories);

// The file into which dwz moved what several debug files had in common.
std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& debug_file, const Directories& directories);

// The compressed symbol table that Fedora and RHEL leave in stripped binaries.
std::unique_ptr<ElfFile> mini_debug_info(const ElfFile& binary);

}  // namespace ov::symbols
