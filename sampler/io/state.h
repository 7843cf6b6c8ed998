// What counting I/O keeps in a Process and in a Thread. Both start as zeroed memory.
#pragma once

#include <atomic>
#include <cstdint>

#include "sampler/io/temporary_names.h"
#include "sampler/pauses.h"

namespace ov::sampler {
class CallSites;
}

namespace ov::sampler::io {

struct Entry;

struct ProcessState {
  static constexpr std::uint32_t descriptor_count = 8192;

  Entry* entries;  // Null unless I/O is counted.
  std::uint32_t capacity;
  std::atomic<std::uint32_t> calls_without_path;  // As in FileEntry, for all files.
  std::atomic<std::uint32_t> file_root, name_root, calls_root;
  std::atomic<std::uint32_t> file_count, name_count, path_bytes;
  std::atomic<std::uint32_t> descriptors_used;   // One more than the highest slot that has had a descriptor.
  std::atomic<std::uint64_t> recent_paths[128];  // See descriptors.h for these two.
  std::atomic<std::uint64_t> descriptors[descriptor_count];
  TemporaryNames temporary_names;
};

struct ThreadState {
  // The last blocked time that was recorded, and its call path.
  Nanos last_wait;
  std::uint32_t last_wait_node;
  // The call path that the wrapper with this stack pointer has found before its call. 0 for none.
  std::uint32_t entered_node;
  std::uint64_t entered_at;
  std::uint64_t checked_at;  // In ticks: when a descriptor was last compared with the kernel's.
  CallSites* sites;          // Null until the first call whose path is wanted.
  std::atomic<std::uint32_t> calls_roots[64];
};

}  // namespace ov::sampler::io
