// Reading and writing the files of an experiment. docs/format.md specifies them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "profile/host.h"
#include "profile/manifest.h"
#include "profile/process.h"

namespace ov::profile {

inline constexpr std::uint32_t format_version = 2;

// Ends the name of a file that replace_file has not put in place yet.
inline constexpr const char* draft_extension = ".tmp";

// Record is Manifest, Process, Topology or Collection.
template <class Record>
struct Loaded {
  Record record;
  std::string warning;  // Not empty if only the start of the file was valid.
};

// Every index in the result is in range. Throws Error if the file has no valid part.
template <class Record>
Loaded<Record> read_file(const std::filesystem::path& path);

// The same, but quicker: a detailed timeline comes without its cells, which are about half of a file.
Loaded<Process> read_totals(const std::filesystem::path& path);

// read_file from memory; `name` stands for the file in messages.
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

// The file of a running process: a snapshot, then checkpoints. A call that throws Error changes nothing.
class ProcessFile {
 public:
  explicit ProcessFile(std::filesystem::path path);

  // The first checkpoint is the snapshot.
  void append(const Process& checkpoint);
  // Replaces all that was written with one snapshot.
  void rewrite(const Process& total);

  // Gives up its descriptor until the next write.
  void close() { file_ = Descriptor(); }

  bool written() const { return snapshot_size_ > 0; }
  bool outgrown() const { return checkpoints_size_ > snapshot_size_; }

 private:
  std::filesystem::path path_;
  Descriptor file_;
  std::size_t snapshot_size_ = 0;
  std::size_t checkpoints_size_ = 0;
};

}  // namespace ov::profile
