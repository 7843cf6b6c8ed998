#include "sampler/io/descriptors.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

namespace ov::sampler::io {
namespace {

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

// Of the folder that holds a path. It differs from the hash of that folder's own path.
std::uint64_t hash_of_folder(std::string_view path) {
  return ~hash_path(folder_of(path));
}

std::uint32_t unnamed_file(const Table& table, FileKind kind, int descriptor) {
  constexpr std::string_view standard_pipes[] = {"[pipe: standard input]", "[pipe: standard output]",
                                                 "[pipe: standard error]"};
  if (kind == FileKind::pipe)
    return table.file_labelled(descriptor < 3 ? standard_pipes[descriptor] : "[pipe]", kind);
  return table.file_labelled(kind == FileKind::socket   ? "[socket]"
                             : kind == FileKind::kernel ? "[kernel object]"
                                                        : "[unnamed]",
                             kind);
}

// `descriptor` is -1 for a file that is not open.
std::uint32_t file_named(const Table& table, PathBuffer& buffer, int descriptor) {
  using enum FileKind;
  const std::string_view path = buffer.text();
  if (!path.starts_with('/') || path.starts_with("/memfd:"))
    return unnamed_file(table,
                        path.starts_with("pipe:")     ? pipe
                        : path.starts_with("socket:") ? socket
                                                      : kernel,
                        descriptor);
  if (is_within(path, "/proc")) return table.file_labelled("/proc/*", kernel);
  if (is_within(path, "/sys")) return table.file_labelled("/sys/*", kernel);
  if (path.ends_with(".py") || path.ends_with(".pyc")) return table.file_labelled("[Python modules]", file);
  // An MPI library looks at a hundred of these in every rank.
  if (path.ends_with(".so") || path.starts_with("/usr/lib") || is_within(path, "/lib") ||
      is_within(path, "/lib64"))
    return table.file_labelled("[libraries]", file);
  FileKind kind = file;
  if (path.starts_with("/dev/pts/") || path.starts_with("/dev/tty") || path == "/dev/ptmx" ||
      path == "/dev/console") {
    kind = terminal;
  } else if (descriptor >= 0 && system_call(SYS_fcntl, descriptor, F_GETPIPE_SZ) > 0) {
    kind = pipe;
  } else if (path.starts_with("/dev/") && !is_within(path, "/dev/shm") &&
             !is_within(path, "/dev/hugepages")) {
    kind = device;
  }
  return table.file_at(buffer.data(), path.size(), kind);
}

// For a host or a container with no /proc.
std::uint32_t file_of_unknown_name(const Table& table, int descriptor) {
  using enum FileKind;
  struct stat status {};
  if (system_call(SYS_fstat, descriptor, &status) != 0) return no_entry;
  const mode_t mode = status.st_mode;
  return unnamed_file(table,
                      S_ISFIFO(mode)   ? pipe
                      : S_ISSOCK(mode) ? socket
                      : S_ISCHR(mode)  ? device
                                       : file,
                      descriptor);
}

}  // namespace

std::uint32_t Descriptors::identify(int descriptor) const {
  if (descriptor < 0) return no_entry;
  PathBuffer path;
  const bool has_name = path.read_descriptor(descriptor);
  path.drop_suffix(" (deleted)");
  const std::uint64_t hash = hash_path(path.text());
  const std::uint32_t known = known_file(descriptor);
  if (known != no_entry &&
      slot_of(descriptor).load(std::memory_order_relaxed) >> hash_shift == hash >> hash_shift)
    return known;
  if (has_name) return adopt(descriptor, path, hash);
  const std::uint32_t file = file_of_unknown_name(Table(process_), descriptor);
  if (file != no_entry) remember(descriptor, hash, file);
  return file;
}

std::uint32_t Descriptors::adopt(int descriptor, PathBuffer& name, std::uint64_t hash) const {
  const Table table(process_);
  const std::uint64_t folder_hash = hash_of_folder(name.text());
  const std::uint32_t file = file_named(table, name, descriptor);
  if (file == no_entry) return file;
  if (table[file].file.kind == FileKind::file) {
    for (const std::uint64_t each : {hash, folder_hash})
      recent_slot(each).store(recent_word(each, Named::by_kernel, file), std::memory_order_relaxed);
  }
  remember(descriptor, hash, file);
  return file;
}

std::uint32_t Descriptors::identify_opened(int descriptor, const char* path, bool was_quick) const {
  const std::string_view text = path != nullptr ? path : "";
  // The text doesn't say where ".." leads from a symbolic link.
  const auto are_dots = [](char first, char second) { return first == '.' && second == '.'; };
  if (PathBuffer whole; !text.empty() && std::ranges::adjacent_find(text, are_dots) == text.end() &&
                        whole.resolve(AT_FDCWD, text)) {
    const std::uint64_t hash = hash_path(whole.text());
    if (const std::uint32_t file = recent_file(hash, Named::by_kernel); file != no_entry)
      return remember(descriptor, hash, file), file;
    const bool is_in_known_folder =
        was_quick && recent_file(hash_of_folder(whole.text()), Named::by_kernel) != no_entry;
    char target = 0;
    if (is_in_known_folder && base_name(text) == base_name(whole.text()) &&
        system_call(SYS_readlinkat, AT_FDCWD, path, &target, 1) == -EINVAL)
      return adopt(descriptor, whole, hash);
  }
  return identify(descriptor);
}

std::uint32_t Descriptors::recent_file(std::uint64_t hash, Named named) const {
  const std::uint64_t file = recent_slot(hash).load(std::memory_order_relaxed) ^ recent_word(hash, named, 0);
  return file >> file_bits == 0 ? file : no_entry;
}

void Descriptors::remember(int descriptor, std::uint64_t hash, std::uint32_t file) const {
  // A child of vfork shares our memory, and has descriptors of its own.
  if (system_call(SYS_getpid) != process_.segment.header().pid) return;
  std::atomic<std::uint32_t>& used = process_.io.descriptors_used;
  for (std::uint32_t seen = used;
       seen <= index_of(descriptor) && !used.compare_exchange_weak(seen, index_of(descriptor) + 1);) {
  }
  slot_of(descriptor)
      .store(hash >> hash_shift << hash_shift | std::uint64_t{tag_of(descriptor)} << file_bits | file,
             std::memory_order_relaxed);
}

void Descriptors::forget(int descriptor) const {
  if (index_of(descriptor) < process_.io.descriptors_used.load(std::memory_order_relaxed))
    slot_of(descriptor).store(0, std::memory_order_relaxed);
}

void Descriptors::forget_all() const {
  for (std::uint32_t index = 0; index < process_.io.descriptors_used; ++index)
    forget(static_cast<int>(index));
}

std::uint32_t Descriptors::file_at(int folder, const char* path, bool has_changed) const {
  const std::string_view text = path != nullptr ? path : "";
  if (text.empty() && folder != AT_FDCWD) {
    const std::uint32_t known = known_file(folder);
    return known != no_entry ? known : identify(folder);
  }
  PathBuffer whole;
  const Table table(process_);
  if (!whole.resolve(folder, text)) return unnamed_file(table, FileKind::file, -1);
  const std::uint64_t hash = hash_path(whole.text());
  std::uint32_t file = recent_file(hash, Named::by_kernel);
  if (file != no_entry && !has_changed) return file;
  if (file == no_entry) file = recent_file(hash, Named::by_text);
  if (file == no_entry) file = file_named(table, whole, -1);
  recent_slot(hash).store(recent_word(hash, Named::by_text, file), std::memory_order_relaxed);
  return file;
}

}  // namespace ov::sampler::io
