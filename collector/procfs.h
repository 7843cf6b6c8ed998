// What /proc says of a process that is still there. Whatever can't be read is left unknown.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "collector/clock.h"
#include "profile/process.h"

namespace ov::collector {

// Empty if it can't be read.
std::string read_proc_file(const std::string& path);
// Words are counted from 0.
std::string_view word_at(std::string_view text, int index);
std::optional<std::uint64_t> number_at(std::string_view text, int index);
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label);
std::optional<std::uint64_t> read_number(const std::string& path);

// How far this time namespace's CLOCK_MONOTONIC is ahead of the kernel's, modulo 2^64.
Nanos read_clock_offset();

// Whether a new descriptor is one too many to hold on to: half of `ulimit -n` is kept for the experiment's
// files.
bool is_scarce(const Descriptor& descriptor);

// The CPU time of all of a process's threads. It can be read until the parent has waited for the process.
std::optional<Nanos> read_process_clock(int pid);

// 0 if it is unknown.
int parent_of(int pid);

struct ThreadClocks {
  Nanos cpu = 0;
  Nanos preempted = 0;
};

class ProcessFolder {
 public:
  explicit ProcessFolder(int pid);

  const std::string& path() const { return path_; }

  struct Summary {
    std::uint64_t threads = 0;
    bool is_dead = false;  // Its parent has not waited for it yet.
  };
  // Also brings the memory, fault and I/O figures up to date.
  Summary read_summary(profile::Status& status) const;
  std::vector<std::uint32_t> thread_ids() const;
  // The file that is mapped at an address, as the process would name it. Empty if there is none.
  // The mappings are read once, until they are forgotten: a process may bring hundreds of libraries at a
  // time.
  std::string file_at(std::uint64_t address) const;
  std::string mappings() const { return read("maps"); }
  void forget_mappings() const { mappings_.reset(); }

  std::optional<ThreadClocks> thread_clocks(std::uint32_t tid) const;
  // The letter of proc(5), or 0.
  char thread_state(std::uint32_t tid) const;
  std::uint64_t thread_count() const;
  std::string thread_name(std::uint32_t tid) const;
  std::optional<Nanos> thread_start(std::uint32_t tid) const;

  // For what each checkpoint reads. Opening takes longer than reading, so the file stays open until a round,
  // which read_summary begins, goes by without it.
  std::string read_again(const std::string& name) const;

 private:
  std::string read(const std::string& name) const;

  mutable std::optional<std::string> mappings_;
  mutable std::map<std::string, Descriptor> this_round_, last_round_;
  std::string path_;  // Empty where /proc is that of another PID namespace.
};

}  // namespace ov::collector
