#include "sampler/io/table.h"

#include "sampler/io/path_buffer.h"

namespace ov::sampler::io {
namespace {

// Past these, a file shares a row with the others of its folder and extension; then with all others.
constexpr std::uint32_t most_patterns_in_folder = 256;
constexpr std::uint32_t most_own_rows = 2048;
constexpr std::uint32_t most_folder_rows = 4096;
constexpr std::uint32_t most_rows = ~std::uint32_t{0};

// A row takes the hash of every name until it has twice this many. After each such number, it takes those
// of half the range. It so keeps well over kept_name_hashes of the smallest.
constexpr std::uint32_t names_in_step = ov::io::kept_name_hashes * 6 / 5;

// Runtimes make many calls as they start, each on another path. Unwinding them all would slow every process
// down and fill its profile, so these get call paths only once they are many.
constexpr std::uint32_t incidental_calls = 10'000;
constexpr std::uint32_t tool_calls = 100;

bool is_incidental(std::string_view path, FileKind kind) {
  constexpr std::string_view installed[] = {"/etc/", "/usr/share/", "[libraries]", "[Python modules]"};
  return kind == FileKind::kernel || kind == FileKind::socket || kind == FileKind::failed ||
         std::ranges::any_of(installed, [&](std::string_view start) { return path.starts_with(start); });
}

// Overwrites "/folder/name.ext" with "/folder/*.ext".
std::string_view without_stem(char* path, std::size_t length) {
  const std::string_view extension = ov::io::extension_of({path, length});
  char* const start = path + folder_of({path, length}).size();
  __builtin_memmove(start + 1, extension.data(), extension.size());
  *start = '*';
  return {path, start + 1 + extension.size()};
}

}  // namespace

void Table::start(bool is_tool) const {
  const Segment& segment = process_.segment;
  process_.io.capacity = segment.geometry().io_entries;
  process_.io.calls_without_path = is_tool ? tool_calls : 0;
  process_.io.entries = reinterpret_cast<Entry*>(reinterpret_cast<char*>(&segment.header()) +
                                                 segment.geometry().io_entries_offset());
  segment.header().counts_io = 1;
}

std::uint32_t Table::take(Room room) const {
  if (!has(room)) return no_entry;
  const std::uint32_t index =
      process_.segment.header().io_entries_used.fetch_add(1, std::memory_order_relaxed);
  return index < process_.io.capacity ? index + 1 : no_entry;
}

std::uint32_t Table::link(std::atomic<std::uint32_t>& root, std::uint64_t key, std::uint32_t number) const {
  std::atomic<std::uint32_t>* slot = &root;
  for (int bit = 63; bit >= 0; --bit) {
    std::uint32_t other = no_entry;
    if (slot->compare_exchange_strong(other, number, std::memory_order_acq_rel)) return number;
    if (other > process_.io.capacity) break;
    if ((*this)[other].key == key) return other;
    slot = &(*this)[other].children[key >> bit & 1];
  }
  return no_entry;
}

std::uint32_t Table::find_or_add_file(std::string_view path, FileKind kind, std::uint32_t most_files) const {
  ProcessState& state = process_.io;
  Segment& segment = process_.segment;
  const std::uint64_t key = mix(ov::io::pattern_of(path, kind));
  std::uint32_t number = find(state.file_root, key);
  if (number == no_entry) {
    // Most of the text table is kept for the paths of libraries.
    const bool has_room =
        state.file_count < most_files && state.path_bytes < segment.geometry().text_bytes / 4;
    const bool is_label = most_files == most_rows;
    const Room room = is_label ? Room::all : Room::for_files;
    const Text text = (has_room || is_label) && has(room) ? segment.add_text(path) : Text{};
    if (text.size == 0) return no_entry;
    ++state.file_count;
    state.path_bytes += text.size;
    number = find_or_add(state.file_root, key, room, [&](Entry& entry) {
      entry.file = {
          .path = text, .calls_without_path = is_incidental(path, kind) ? incidental_calls : 0, .kind = kind};
      return EntryKind::file;
    });
    if (number == no_entry) return no_entry;
  }
  FileEntry& file = (*this)[number].file;
  if (const std::uint64_t varied = ov::io::differing_numbers(segment.text(file.path), path); varied != 0)
    std::atomic_ref(file.varied_numbers).fetch_or(varied, std::memory_order_relaxed);
  return number;
}

// For one more pattern with this extension. Takes that room.
bool Table::folder_has_room(std::string_view path) const {
  if (process_.io.file_count >= most_own_rows) return false;
  const std::uint32_t number = find_or_add(
      process_.io.file_root,
      mix(hash_text(ov::io::extension_of(path), ~ov::io::pattern_of(folder_of(path), FileKind::file))),
      Room::for_files, [](Entry&) { return EntryKind::folder; });
  return number != no_entry &&
         std::atomic_ref((*this)[number].folder.patterns).fetch_add(1, std::memory_order_relaxed) <
             most_patterns_in_folder;
}

void Table::note_name(std::uint32_t number, std::uint64_t hash) const {
  FileEntry& file = (*this)[number].file;
  const std::atomic_ref names(file.names);
  const std::uint32_t halvings =
      std::clamp(names.load(std::memory_order_relaxed) / names_in_step, 1U, 64U) - 1;
  if (hash > ~std::uint64_t{0} >> halvings || find(process_.io.name_root, hash) != no_entry) return;
  const auto fill = [&](Entry& entry) {
    entry.name = {number};
    ++names;
    return EntryKind::name;
  };
  if (process_.io.name_count >= process_.io.capacity / 4 ||
      find_or_add(process_.io.name_root, hash, Room::for_files, fill) == no_entry) {
    std::atomic_ref(file.lacks_names).store(1, std::memory_order_relaxed);
  } else {
    ++process_.io.name_count;
  }
}

std::uint32_t Table::file_labelled(std::string_view label, FileKind kind) const {
  return find_or_add_file(label, kind, most_rows);
}

std::uint32_t Table::file_at(char* path, std::size_t length, FileKind kind) const {
  const std::uint64_t hash = mix(hash_path({path, length}) + static_cast<int>(kind));
  length = process_.io.temporary_names.fold(path, length);
  const std::string_view whole(path, length);
  std::uint32_t number = find_or_add_file(whole, kind, 0);
  if (number == no_entry && folder_has_room(whole)) number = find_or_add_file(whole, kind, most_own_rows);
  if (number == no_entry) number = find_or_add_file(without_stem(path, length), kind, most_folder_rows);
  if (number == no_entry) return file_labelled(ov::io::other_files, kind);
  note_name(number, hash);
  return number;
}

}  // namespace ov::sampler::io
