// Finds and adds the entries of the shared table. Nothing here takes a lock or blocks a signal, so any thread
// may use it, also from a handler.
#pragma once

#include "sampler/io/layout.h"
#include "sampler/process.h"

namespace ov::sampler::io {

// How full the table may be for one more entry, in eighths. What matters most has the last of the room.
enum class Room : std::uint8_t {
  for_own_calls = 4,
  for_call_paths = 5,
  for_files = 6,
  for_calls = 7,
  all = 8
};

class Table {
 public:
  explicit Table(Process& process) : process_(process) {}

  // `is_tool` says that the process is one of the system's commands, whose call paths are seldom wanted.
  void start(bool is_tool) const;

  Entry& operator[](std::uint32_t number) const { return process_.io.entries[number - 1]; }

  // The program may have overwritten any link.
  [[gnu::always_inline]] std::uint32_t find(const std::atomic<std::uint32_t>& root, std::uint64_t key) const {
    std::uint32_t number = root.load(std::memory_order_acquire);
    for (int bit = 63; bit >= 0 && number - 1 < process_.io.capacity; --bit) {
      const Entry& entry = (*this)[number];
      if (entry.key == key) return number;
      number = entry.children[key >> bit & 1].load(std::memory_order_acquire);
    }
    return no_entry;
  }

  // `fill` completes a new entry, and returns its kind. If another thread adds the same key first, the result
  // is that thread's entry. no_entry if there is no room.
  template <class Fill>
  std::uint32_t find_or_add(std::atomic<std::uint32_t>& root, std::uint64_t key, Room room, Fill fill) const {
    if (const std::uint32_t known = find(root, key); known != no_entry) return known;
    const std::uint32_t number = take(room);
    if (number == no_entry) return no_entry;
    Entry& entry = (*this)[number];
    entry.key = key;
    entry.kind.store(fill(entry), std::memory_order_release);
    return link(root, key, number);
  }

  bool has(Room room) const {
    return process_.segment.header().io_entries_used.load(std::memory_order_relaxed) <
           process_.io.capacity / 8 * static_cast<std::uint32_t>(room);
  }

  // The entry for a file with this absolute path, or for a label. `path` has room for 8 more bytes, and may
  // be overwritten.
  std::uint32_t file_at(char* path, std::size_t length, FileKind kind) const;
  std::uint32_t file_labelled(std::string_view label, FileKind kind) const;

 private:
  std::uint32_t take(Room room) const;
  std::uint32_t link(std::atomic<std::uint32_t>& root, std::uint64_t key, std::uint32_t number) const;
  std::uint32_t find_or_add_file(std::string_view path, FileKind kind, std::uint32_t most_files) const;
  bool folder_has_room(std::string_view path) const;
  void note_name(std::uint32_t file, std::uint64_t hash) const;

  Process& process_;
};

}  // namespace ov::sampler::io
