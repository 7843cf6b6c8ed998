// What was counted of one process's calls on files.
#pragma once

#include <string>
#include <tuple>

#include "base/io.h"
#include "profile/cells.h"

namespace ov::profile {

// One file, or the files whose paths differ only by their numbers.
struct FilePattern {
  std::uint32_t number = 0;  // Its position in IoCounts::files of the whole process.
  io::FileKind kind = io::FileKind::file;
  std::string path;                  // Of one of them, or a label: see io::is_label.
  std::uint64_t varied_numbers = 0;  // See io::differing_numbers.
  // The smallest hashes of their paths, ascending: at most io::kept_name_hashes. Empty if they are unknown.
  std::vector<std::uint64_t> name_hashes;
  bool is_local =
      false;  // On a file system of the host's own, so the same path on another host is another file.

  static void fields(auto& self, auto&& field) {
    field(1, self.number);
    field(2, self.kind);
    field(3, self.path);
    field(4, self.varied_numbers);
    field(5, self.name_hashes);
    field(6, self.is_local);
  }
  bool operator==(const FilePattern&) const = default;

  std::uint64_t key() const { return io::pattern_of(path, kind); }
  // For one with the same key. The order of adding makes no difference.
  void add(const FilePattern& other);
  // The path, with * for each number that varies.
  std::string folded_path() const;
};

// The calls of one kind and size on one file from one call path, over all threads.
struct IoCalls {
  std::uint32_t file = 0;
  std::uint32_t context = 0;  // The function's own frame. 0 if the call path is unknown.
  io::Operation operation = io::Operation::read;
  std::uint8_t size_class = 0;  // Of the bytes that each moved: see mpi::class_of.
  Phase phase = Phase::startup;
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t nanos = 0;  // Wall time.

  static void fields(auto& self, auto&& field) {
    field(1, self.file, Differences{});
    field(2, self.context, Differences{});
    field(3, self.operation);
    field(4, self.size_class);
    field(5, self.phase);
    field(6, self.calls);
    field(7, self.bytes);
    field(8, self.nanos);
  }
  bool operator==(const IoCalls&) const = default;

  auto key() const { return std::tuple(file, context, operation, size_class, phase); }
  void add(const IoCalls& other) {
    calls += other.calls;
    bytes += other.bytes;
    nanos += other.nanos;
  }
};

// The part of a thread's cell of blocked time that was spent on one file.
struct IoWait {
  std::uint32_t thread = 0;  // Its serial.
  std::uint32_t context = 0;
  Phase phase = Phase::startup;
  std::uint32_t file = 0;
  io::Operation operation = io::Operation::read;
  Micros time = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.thread);
    field(2, self.context, Differences{});
    field(3, self.phase);
    field(4, self.file);
    field(5, self.operation);
    field(6, self.time);
  }
  bool operator==(const IoWait&) const = default;

  auto key() const { return std::tuple(thread, context, phase, file, operation); }
  void add(const IoWait& other) { time += other.time; }
};

// A checkpoint has the files that are new or have changed, and adds to the tables, which are ordered by key.
struct IoCounts {
  bool is_counted = false;
  std::vector<FilePattern> files;
  Table<IoCalls> calls;
  Table<IoWait> waits;

  static void fields(auto& self, auto&& field) {
    field(1, self.is_counted);
    field(2, self.files);
    field(3, self.calls);
    field(4, self.waits);
  }
  bool operator==(const IoCounts&) const = default;

  void add(IoCounts checkpoint);
  // Whether this checkpoint can be added to `total`.
  bool fits(const IoCounts& total, std::size_t contexts) const;
};

}  // namespace ov::profile
