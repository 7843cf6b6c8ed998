#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <cstring>

#include "base/descriptor.h"
#include "profile/file.h"
#include "profile/frames.h"

namespace ov::profile {
namespace {

[[noreturn]] void throw_write_error(const std::filesystem::path& path, int error) {
  const bool no_room = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw Error("cannot write " + path.string() + ": " + std::strerror(error) +
              (no_room ? "; make room, or choose another folder with -o"
                       : "; choose a folder that you can write with -o"));
}

// Returns 0 or an errno. A network file system may report a full disk only at close.
int write_and_close(Descriptor file, std::string_view bytes) {
  if (!file) return errno;
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) bytes.remove_prefix(written);
  }
  return ::close(file.release()) == 0 ? 0 : errno;
}

}  // namespace

std::string read_bytes(const std::filesystem::path& path) {
  const auto failure = [&](const std::string& cause) {
    return Error("cannot read " + path.string() + ": " + cause + "; check the path and its permissions");
  };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) throw failure(std::strerror(errno));
  if (!S_ISREG(status.st_mode)) throw failure("Not a regular file");
  std::string bytes(status.st_size, '\0');
  std::size_t size = 0;
  while (size < bytes.size()) {
    const ssize_t count = ::read(file.get(), bytes.data() + size, bytes.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw failure(std::strerror(errno));
    if (count > 0) size += count;
  }
  bytes.resize(size);
  return bytes;
}

void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  std::uint64_t unique = 0;
  if (::getrandom(&unique, sizeof unique, 0) < 0) unique = ::getpid();
  const std::string draft = path.string() + '.' + std::to_string(unique) + draft_extension;
  int error = write_and_close(
      Descriptor(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)), bytes);
  if (error == 0 && ::rename(draft.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  ::unlink(draft.c_str());
  throw_write_error(path, error);
}

ProcessFile::ProcessFile(std::filesystem::path path) : path_(std::move(path)) {}

void ProcessFile::append(const Process& checkpoint) {
  // If the file has been removed since its snapshot, a checkpoint alone must not take its place.
  const int creating = written() ? 0 : O_CREAT;
  if (!file_) file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | creating, 0666));
  if (!file_) throw_write_error(path_, errno);
  const std::string bytes = snapshot_size_ == 0 ? file_bytes(checkpoint) : checkpoint_bytes(checkpoint);
  // Closing a duplicate sends the bytes to a network file system's server, where other hosts can read them.
  if (const int error = write_and_close(Descriptor(::dup(file_.get())), bytes)) {
    if (snapshot_size_ == 0) {
      ::unlink(path_.c_str());
    } else if (::ftruncate(file_.get(), static_cast<off_t>(snapshot_size_ + checkpoints_size_)) != 0) {
      // The torn frame stays, and readers stop at it.
    }
    file_ = Descriptor();
    throw_write_error(path_, error);
  }
  (snapshot_size_ == 0 ? snapshot_size_ : checkpoints_size_) += bytes.size();
}

void ProcessFile::rewrite(const Process& total) {
  if (snapshot_size_ == 0) return append(total);
  const std::string bytes = file_bytes(total);
  replace_file(path_, bytes);
  file_ = Descriptor();
  snapshot_size_ = bytes.size();
  checkpoints_size_ = 0;
}

}  // namespace ov::profile
