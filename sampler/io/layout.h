// The files' part of the shared memory: one table with entries of four kinds, in the order of their making.
// A short process so touches one page of it.
#pragma once

#include <atomic>

#include "base/io.h"
#include "sampler/records.h"

namespace ov::sampler::io {

using ov::io::FileKind;
using ov::io::Operation;

// Entries are numbered from 1.
inline constexpr std::uint32_t no_entry = 0;

enum class EntryKind : std::uint8_t { unused, file, folder, name, calls };

// The files whose paths differ only by their numbers.
struct FileEntry {
  Text path;                         // Of the first.
  std::uint64_t varied_numbers;      // See differing_numbers.
  std::uint32_t names;               // How many NameEntry it has.
  std::uint32_t calls_without_path;  // This many more calls are counted with no call path.
  FileKind kind;
  std::uint8_t lacks_names;  // Not 0 if the table had no room for one.
};

// The files of one folder with one extension.
struct FolderEntry {
  std::uint32_t patterns;  // How many FileEntry it has.
};

// One of the files of a FileEntry. The entry's key is the hash of its path.
struct NameEntry {
  std::uint32_t file;
};

// The calls of one kind and size on one file, from one call path.
struct CallsEntry {
  std::uint32_t file;
  std::uint32_t node;  // The function, under its call path. 0 if that is unknown.
  Operation operation;
  std::uint8_t size_class;
  Phase phase;
  std::uint64_t calls, bytes, ticks;
};

struct alignas(64) Entry {
  std::uint64_t key;
  std::atomic<std::uint32_t> children[2];  // Entries form binary tries on their keys.
  std::atomic<EntryKind> kind;             // Stored last.
  union {
    FileEntry file;
    FolderEntry folder;
    NameEntry name;
    CallsEntry calls;
  };
};
static_assert(sizeof(Entry) == Geometry::io_entry_size);

// Follows the AmountRecord of time that was blocked in a call on a file.
struct WaitRecord {
  static constexpr RecordKind kind = RecordKind::file_wait;

  std::uint32_t node;
  std::uint32_t file;
  Operation operation;
  Phase phase;
  std::uint64_t micros;
};

}  // namespace ov::sampler::io
