// Which file each descriptor is.
//
// The kernel is asked when a descriptor is opened, or else at its first use, so it makes no difference
// whether it was inherited, duplicated or made by a call that we don't see. Wrappers only have to forget a
// descriptor that is closed. In case they miss that, each thread asks again about once a millisecond.
//
// We ask through /proc, since fstat makes NFS write a file's dirty pages and Lustre call its servers. That
// takes three times as long as an open from the cache. So a path is taken as it is if it has just proved to
// be the kernel's own name for a file, or if its folder has and its last step is no symbolic link.
#pragma once

#include "sampler/io/path_buffer.h"
#include "sampler/io/table.h"

namespace ov::sampler::io {

class Descriptors {
 public:
  explicit Descriptors(Process& process) : process_(process) {}

  // no_entry if the descriptor has not been looked at.
  [[gnu::always_inline]] std::uint32_t known_file(int descriptor) const {
    const std::uint64_t word = slot_of(descriptor).load(std::memory_order_relaxed);
    return (word >> file_bits & tag_mask) == tag_of(descriptor) ? word & ((1 << file_bits) - 1) : no_entry;
  }
  // Asks the kernel. no_entry if the descriptor is not open.
  std::uint32_t identify(int descriptor) const;
  // The same for one that has just been opened. `path` is absolute or starts in the working folder, or is
  // null.
  // An open that `was_quick` has asked no server, and so neither will another look at its path.
  std::uint32_t identify_opened(int descriptor, const char* path, bool was_quick) const;
  void forget(int descriptor) const;
  void forget_all() const;

  // For a path that the kernel has accepted. It is relative to the descriptor `folder`, or to AT_FDCWD.
  // After a call that `has_changed` what the path leads to, the kernel is asked about it again.
  std::uint32_t file_at(int folder, const char* path, bool has_changed) const;

 private:
  // A slot holds, from its top: a hash of the kernel's name for the file, a tag, and the file's entry.
  static constexpr int file_bits = 18;
  static constexpr std::uint32_t tag_mask = (1 << 19) - 1;
  static constexpr int hash_shift = 37;
  static_assert(Geometry::most_io_entries < 1 << file_bits);

  static std::uint32_t tag_of(int descriptor) {
    return static_cast<std::uint32_t>(descriptor) / ProcessState::descriptor_count;
  }
  static std::uint32_t index_of(int descriptor) {
    return static_cast<std::uint32_t>(descriptor) % ProcessState::descriptor_count;
  }
  std::atomic<std::uint64_t>& slot_of(int descriptor) const {
    return process_.io.descriptors[index_of(descriptor)];
  }
  // `name` is the kernel's, and may be overwritten.
  std::uint32_t adopt(int descriptor, PathBuffer& name, std::uint64_t hash) const;
  void remember(int descriptor, std::uint64_t hash, std::uint32_t file) const;

  // A recent path holds, from its top: its hash, whether it is the kernel's name for a file, and the entry.
  enum class Named : bool { by_text, by_kernel };
  std::atomic<std::uint64_t>& recent_slot(std::uint64_t hash) const {
    return process_.io.recent_paths[hash % std::size(process_.io.recent_paths)];
  }
  static std::uint64_t recent_word(std::uint64_t hash, Named named, std::uint32_t file) {
    return (hash >> (file_bits + 1) << 1 | static_cast<int>(named)) << file_bits | file;
  }
  std::uint32_t recent_file(std::uint64_t hash, Named named) const;

  Process& process_;
};

}  // namespace ov::sampler::io
