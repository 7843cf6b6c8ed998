// Reading and writing the files of an experiment. docs/format.md specifies them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "profile/host.h"
#include "profile/manifest.h"
#include "profile/process.h"

namespace ov::profile {

inline constexpr std::uint32_t format_version = 1;

// Record is Manifest, Process, Topology or Collection.
template <class Record>
struct Loaded {
  Record record;
  std::string warning;  // Not empty if only the start of the file was valid.
};

// Every index in the result is in range. Throws Error if the file has no valid part.
template <class Record>
Loaded<Record> read_file(const std::filesystem::path& path);

// The same from memory; `name` stands for the file in messages.
template <class Record>
Loaded<Record> parse_file(std::string_view bytes, const std::string& name);

// A whole file that holds `record`.
template <class Record>
std::string file_bytes(const Record& record);

// A frame to append to a process's file.
std::string checkpoint_bytes(const Process& checkpoint);

// Puts a file in place by rename, so that a reader sees the old one or the new one. Throws Error.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

template <class Record>
void write_file(const std::filesystem::path& path, const Record& record) {
  replace_file(path, file_bytes(record));
}

}  // namespace ov::profile
