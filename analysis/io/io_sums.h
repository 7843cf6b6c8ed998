// What the processes' counts of calls on files add up to.
#pragma once

#include <span>

#include "analysis/aggregate/row_index.h"
#include "analysis/io/io_model.h"
#include "profile/process.h"

namespace ov::analysis {

// A run of ranks that have used a file.
struct FileUsers {
  static constexpr std::uint64_t any_file = 0;

  std::uint64_t name_hash = any_file;
  std::uint64_t host = 0;        // A hash of its name, for a file on the host's own disk. Else 0.
  std::uint32_t first_rank = 0;  // `none` for processes that are no ranks.
  std::uint32_t last_rank = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.name_hash);
    field(2, self.first_rank);
    field(3, self.last_rank);
    field(4, self.host);
  }
  auto operator<=>(const FileUsers&) const = default;
};

struct FileSums {
  profile::FilePattern pattern;
  profile::Table<FileUsers> users;
  std::uint64_t joined_users = 0;  // The size of `users` after the last join_users().

  static void fields(auto& self, auto&& field) {
    field(1, self.pattern);
    field(2, self.users);
  }

  // Orders and joins the runs, and drops those of names that the pattern no longer keeps.
  void join_users();
};

// The tables are those of a process, with paths in place of contexts, and with no threads or phases.
struct IoSums {
  std::uint32_t counted_processes = 0;
  std::uint32_t uncounted_processes = 0;
  std::vector<FileSums> files;
  profile::Table<profile::IoCalls> calls;
  profile::Table<profile::IoWait> waits;
  std::optional<std::uint32_t> most_names;  // As given to fold_crowded_folders, if that has been needed.

  static void fields(auto& self, auto&& field) {
    field(1, self.counted_processes);
    field(2, self.uncounted_processes);
    field(3, self.files);
    field(4, self.calls);
    field(5, self.waits);
    field(6, self.most_names);
  }

  bool fits(std::size_t paths) const;
};

// Adds to an aggregate's IoSums. In both functions, `paths` gives the aggregate's number for each context or
// path of what is added.
class IoAdder {
 public:
  void add(IoSums& sums, const profile::Process& process, const std::vector<std::uint32_t>& paths);
  void merge(IoSums& sums, IoSums other, const std::vector<std::uint32_t>& paths);
  // Folds crowded folders, if the job has many rows. The other two do that only now and then.
  void fold(IoSums& sums);

 private:
  void add_all(IoSums& sums, IoSums other, const std::vector<std::uint32_t>& paths);
  void fold_if_due(IoSums& sums);
  std::uint32_t add_file(IoSums& sums, FileSums file);
  void add_rows(IoSums& sums, const profile::Table<profile::IoCalls>& calls,
                const profile::Table<profile::IoWait>& waits, const std::vector<std::uint32_t>& files,
                const std::vector<std::uint32_t>& paths);

  RowIndex<std::uint64_t, NumberHash> files_, calls_, waits_;
  std::size_t rows_at_fold_ = 0;
};

// With no figures yet.
IoFile file_of_sums(FileSums sums);

// Whether such calls move so little that gathering them in a buffer would save most of their time. A small
// read from a pipe is the writer's choice, and a small write to one may be a request that needs an answer.
bool is_small_transfer(const profile::IoCalls& calls, const profile::FilePattern& file);

ProcessIo time_in_io(const profile::Process& process, Phase window);

// The rows of one thread.
std::span<const profile::IoWait> waits_of_thread(const profile::IoCounts& counts, std::uint32_t serial);

// A thread's time blocked on files and devices, in one phase.
Micros blocked_on_storage(const profile::IoCounts& counts, std::uint32_t serial, Phase phase);

}  // namespace ov::analysis
