// Gathers one process's counts of calls on files into checkpoints.
#pragma once

#include "collector/contexts.h"
#include "sampler/io/layout.h"

namespace ov::collector {

class IoRecorder {
 public:
  IoRecorder();

  // False if the record makes no sense.
  bool take_wait(const sampler::io::WaitRecord& record, std::uint32_t thread, Contexts& contexts,
                 const SharedView& view);

  // What has been counted since the last call. Adds the entries that make no sense to `damaged`.
  profile::IoCounts take(Contexts& contexts, const SharedView& view, std::uint64_t& damaged);

 private:
  struct File {
    profile::FilePattern pattern;
    bool has_changed = true;
  };
  // What was last read of an entry.
  struct Taken {
    std::uint32_t file = profile::none;  // For a FileEntry: into files_.
    bool is_done = false;                // It is a name, or is damaged.
    std::uint64_t calls = 0, bytes = 0, ticks = 0;
  };

  // `none` if the entry is no file.
  std::uint32_t file_of_entry(std::uint32_t entry, const SharedView& view);
  bool take_name(const sampler::io::Entry& entry, const SharedView& view);
  bool take_calls(sampler::io::CallsEntry counts, Taken& before, Contexts& contexts, const SharedView& view,
                  profile::IoCounts& result);
  void take_files(const SharedView& view, profile::IoCounts& result);

  std::vector<Taken> taken_;  // By entry, from 0.
  std::vector<File> files_;
  profile::Table<profile::IoWait> waits_;
};

}  // namespace ov::collector
