// A folder is claimed by creating its manifest with O_EXCL, and the manifest is changed only under a lock
// that mkdir takes. Both are atomic on NFS and Lustre, where flock may be missing. A process that joins only
// reads the manifest.
//
// A job can be replaced while it runs, and none of its files may then stay. So the new job first takes the
// manifest away from the old one, and only then lists and removes files. The old job's collectors read the
// manifest after they create a file, and remove the file if the folder is no longer theirs.
#include "profile/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <optional>
#include <thread>
#include <utility>

#include "profile/file.h"

namespace ov::profile {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view host_prefix = "host-";
constexpr std::string_view lock_name = ".lock";

[[noreturn]] void throw_unwritable(const fs::path& folder, int error) {
  throw Error("can't write to " + folder.string() + ": " + std::strerror(error) +
              ". Choose another folder with -o");
}

// Sleeps a little longer each time, so that many waiting ranks don't swamp a file server.
class Backoff {
 public:
  explicit Backoff(std::chrono::milliseconds total) : left_(total) {}

  bool wait() {
    if (left_ <= 0ms) return false;
    std::this_thread::sleep_for(next_);
    left_ -= next_;
    next_ = std::min(next_ * 2, 500ms);
    return true;
  }

 private:
  std::chrono::milliseconds left_;
  std::chrono::milliseconds next_ = 1ms;
};

std::vector<fs::directory_entry> sorted_entries(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    entries.push_back(*entry);
  }
  if (error)
    throw Error("can't read " + folder.string() + ": " + error.message() + ". Check its path and mode");
  std::sort(entries.begin(), entries.end());
  return entries;
}

bool is_host_folder(const fs::directory_entry& entry) {
  std::error_code ignored;
  return entry.path().filename().native().starts_with(host_prefix) && entry.is_directory(ignored);
}

// Also true of what replace_file leaves when its process is killed.
bool is_host_file(const fs::path& path) {
  const fs::path whole = path.extension() == draft_extension ? path.stem().stem() : path.filename();
  return whole == topology_name || whole.extension() == process_extension ||
         whole.extension() == collection_extension || whole.extension() == now_extension;
}

// False if another process was first.
bool create_manifest(const fs::path& folder, const Manifest& manifest) {
  const std::string bytes = file_bytes(manifest);
  const fs::path path = folder / manifest_name;
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0 && errno == EEXIST) return false;
  if (descriptor < 0) throw_unwritable(folder, errno);
  errno = ENOSPC;  // The reason for a short write, which sets none.
  const bool written = write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes);
  if (close(descriptor) == 0 && written) return true;
  const int error = errno;
  unlink(path.c_str());
  throw_unwritable(folder, error);
}

bool holds_manifest(const std::vector<fs::directory_entry>& entries) {
  return std::any_of(entries.begin(), entries.end(), [](const fs::directory_entry& entry) {
    return entry.path().filename() == manifest_name;
  });
}

// Held while the manifest changes. The holder renews its modification time as it works, so a lock whose time
// stands still was left by a killed job, and is removed.
class FolderLock {
 public:
  // Stops waiting, without the lock, once `is_needless` returns true.
  FolderLock(const fs::path& folder, const auto& is_needless) : path_(folder / lock_name) {
    fs::file_time_type renewed;
    auto last_change = std::chrono::steady_clock::now();
    for (Backoff backoff(5min); mkdir(path_.c_str(), 0777) != 0;) {
      if (errno != EEXIST) throw_unwritable(folder, errno);
      if (!backoff.wait()) throw_unwritable(folder, ETIMEDOUT);
      if (is_needless()) return;
      std::error_code gone;
      const auto time = fs::last_write_time(path_, gone);
      const auto now = std::chrono::steady_clock::now();
      if (std::exchange(renewed, time) != time) last_change = now;
      if (now - last_change > abandoned_after) rmdir(path_.c_str());
    }
    is_held_ = true;
  }
  FolderLock(const FolderLock&) = delete;
  ~FolderLock() {
    if (is_held_) rmdir(path_.c_str());
  }

  void renew() const { utimensat(AT_FDCWD, path_.c_str(), nullptr, 0); }

 private:
  static constexpr auto abandoned_after = 10s;

  fs::path path_;
  bool is_held_ = false;
};

// Leaves whatever the user has put there, and the manifest.
void remove_host_files(const fs::path& folder, const FolderLock& lock) {
  for (const fs::directory_entry& host : sorted_entries(folder)) {
    if (!is_host_folder(host)) continue;
    if (host.is_symlink()) {  // What it points to is not this experiment's to delete.
      if (unlink(host.path().c_str()) != 0) throw_unwritable(folder, errno);
      continue;
    }
    for (const fs::directory_entry& file : sorted_entries(host.path())) {
      lock.renew();
      if (is_host_file(file.path()) && unlink(file.path().c_str()) != 0 && errno != ENOENT) {
        throw_unwritable(host.path(), errno);
      }
    }
    rmdir(host.path().c_str());
  }
}

Claim replace_experiment(const fs::path& folder, const Manifest& manifest) {
  bool is_ours = false;
  const FolderLock lock(folder, [&] { return is_ours = owner_of(folder) == manifest.job; });
  if (is_ours || owner_of(folder) == manifest.job) return Claim::joined;
  // While the files are removed, the folder belongs to neither job.
  Manifest nobodys = manifest;
  nobodys.job = ~manifest.job;
  write_file(folder / manifest_name, nobodys);
  remove_host_files(folder, lock);
  for (const char* const name : merged_names) unlink((folder / name).c_str());
  write_file(folder / manifest_name, manifest);
  return Claim::created;
}

}  // namespace

std::optional<std::uint64_t> owner_of(const fs::path& folder) {
  try {
    return read_file<Manifest>(folder / manifest_name).record.job;
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool update_manifest(const fs::path& folder, const Manifest& manifest) {
  const FolderLock lock(folder, [] { return false; });
  if (read_file<Manifest>(folder / manifest_name).record.job != manifest.job) return false;
  write_file(folder / manifest_name, manifest);
  return true;
}

fs::path host_folder(const fs::path& experiment, const std::string& host) {
  std::string name(host_prefix);
  for (const unsigned char c : host) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (letter || c == '-' || c == '.' || c == '_') {
      name += static_cast<char>(c);
    } else {
      name += {'%', "0123456789ABCDEF"[c >> 4], "0123456789ABCDEF"[c & 15]};
    }
  }
  return experiment / name;
}

ExperimentFiles list_experiment(const fs::path& folder) {
  const std::string remedy = ". Name the folder that ovcollect printed after the run, or that you gave to -o";
  std::error_code error;
  if (!fs::is_directory(folder, error)) {
    throw Error(folder.string() + " is no experiment: " + (error ? error.message() : "it is not a folder") +
                remedy);
  }
  const std::vector<fs::directory_entry> entries = sorted_entries(folder);
  if (!holds_manifest(entries)) {
    throw Error(folder.string() + " is no experiment: it has no " + manifest_name + remedy);
  }
  ExperimentFiles files{.manifest = folder / manifest_name};
  for (const fs::directory_entry& entry : entries) {
    if (!is_host_folder(entry)) continue;
    HostFiles& host = files.hosts.emplace_back(HostFiles{.folder = entry.path()});
    for (const fs::directory_entry& file : sorted_entries(host.folder)) {
      const fs::path& path = file.path();
      if (path.filename().native().starts_with('.'))
        continue;  // Such as the ._ files of a copy made on macOS.
      if (path.filename() == topology_name) host.topology = path;
      if (path.extension() == process_extension) host.processes.push_back(path);
      if (path.extension() == collection_extension) host.collections.push_back(path);
      if (path.extension() == now_extension) host.now.push_back(path);
    }
  }
  return files;
}

Claim claim_folder(const fs::path& folder, const Manifest& manifest, bool replace) {
  std::optional<std::uint64_t> owner = owner_of(folder);
  if (!owner) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (std::error_code ignored; error && !fs::is_directory(folder, ignored)) {
      if (fs::exists(folder, ignored)) return Claim::not_experiment;
      throw_unwritable(folder, error.value());
    }
    const std::vector<fs::directory_entry> entries = sorted_entries(folder);
    if (entries.empty()) {
      if (create_manifest(folder, manifest)) return Claim::created;
    } else if (!holds_manifest(entries) && !holds_manifest(sorted_entries(folder))) {
      // Listed twice, since a listing can miss a manifest and yet see what was made after it.
      return Claim::not_experiment;
    }
    // Its creator may still be writing it. One that stays unreadable is some other job's, damaged.
    for (Backoff backoff(3s); !(owner = owner_of(folder)) && backoff.wait();) {
    }
  }
  if (owner == manifest.job) return Claim::joined;
  return replace ? replace_experiment(folder, manifest) : Claim::occupied;
}

}  // namespace ov::profile
