// What the sampler, the file format and the analysis agree on about files. docs/io.md has the rules.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "base/text.h"

namespace ov::io {

// The order of these two is part of the file format.
enum class FileKind : std::uint8_t {
  file,  // Or a folder.
  device,
  pipe,
  socket,
  terminal,
  kernel,  // Under /proc or /sys, or with no name at all, such as an eventfd.
  failed,  // Stands for the paths of calls that failed.
};
enum class Operation : std::uint8_t { read, write, open, close, stat, seek, sync, lock, change };

inline constexpr std::array<std::string_view, 7> file_kind_names{"file",     "device", "pipe",  "socket",
                                                                 "terminal", "kernel", "failed"};
inline constexpr std::size_t operation_count = 9;

constexpr bool is_transfer(Operation operation) {
  return operation <= Operation::write;
}

// A wait for these is a wait for a device or a file system, and never for another process's output.
constexpr bool is_storage(FileKind kind) {
  return kind == FileKind::file || kind == FileKind::device || kind == FileKind::failed;
}

// The files in a row are counted exactly up to this many. It is the number of their names' hashes that are
// kept: the smallest, from whose spacing a larger count is estimated.
inline constexpr std::size_t kept_name_hashes = 1000;

// Where the files go for which a table has no room.
inline constexpr std::string_view other_files = "[other files]";

// Whether a row's name stands for many files, as "[socket]" and "/proc/*" do, so that none are told apart.
constexpr bool is_label(std::string_view name) {
  return !name.starts_with('/') || name == "/proc/*" || name == "/sys/*";
}

// With its dot. Empty if there is none, or only one that is too long to be a file's type.
inline std::string_view extension_of(std::string_view path) {
  constexpr std::size_t longest = 5;
  const std::string_view name = base_name(path);
  const std::size_t dot = name.rfind('.');
  return {dot != name.npos && name.size() - dot <= longest ? name.begin() + dot : name.end(), name.end()};
}

// Removes and returns the digits that the text starts with, or else all up to the first digit.
constexpr std::string_view take_run(std::string_view& text, bool is_number) {
  std::size_t length = 0;
  while (length < text.size() && (text[length] >= '0' && text[length] <= '9') == is_number) ++length;
  const std::string_view run(text.data(), length);
  text.remove_prefix(length);
  return run;
}

// The same for all paths that differ only by their numbers.
inline std::uint64_t pattern_of(std::string_view path, FileKind kind) {
  auto hash = static_cast<std::uint64_t>(kind) + 0xcbf29ce484222325;
  for (;;) {
    hash = hash_text(take_run(path, false), hash);
    if (take_run(path, true).empty()) return hash;
  }
}

// A set of a path's numbers has one bit for each, from the left. The last bit stands for all further ones.
constexpr std::uint64_t bit_of_number(int position) {
  return std::uint64_t{1} << std::min(position, 63);
}

// The numbers in which two paths of one pattern differ.
constexpr std::uint64_t differing_numbers(std::string_view first, std::string_view second) {
  std::uint64_t numbers = 0;
  for (int position = 0; !first.empty() && !second.empty(); ++position) {
    take_run(first, false);
    take_run(second, false);
    if (take_run(first, true) != take_run(second, true)) numbers |= bit_of_number(position);
  }
  return numbers;
}

}  // namespace ov::io
