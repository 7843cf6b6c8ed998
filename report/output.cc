#include "report/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

#include "profile/schema.h"

namespace ov::report {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const std::string& name) {
  if (errno == EPIPE) throw ClosedPipe{};
  const bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  throw profile::Error(fmt::format("cannot write {}: {}; {}give -o a file in a folder that you can write to",
                                   name, std::strerror(errno), full ? "free some space, or " : ""));
}

// An open file. If it is a draft, it is removed unless it was renamed first.
struct OpenFile {
  int descriptor;
  fs::path draft;

  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
    if (!draft.empty()) unlink(draft.c_str());
  }
};

void write_through(Output::Sink sink, const Writer& writer) {
  Output output(std::move(sink));
  writer(output);
  output.flush();
}

}  // namespace

std::string write_to_string(const Writer& writer) {
  std::string text;
  write_through([&](std::string_view piece) { text += piece; }, writer);
  return text;
}

void write_to_descriptor(int descriptor, const std::string& name, const Writer& writer) {
  const auto sink = [&](std::string_view piece) {
    while (!piece.empty()) {
      const ssize_t written = ::write(descriptor, piece.data(), piece.size());
      if (written >= 0) {
        piece.remove_prefix(written);
      } else if (errno == EAGAIN) {  // MPI launchers leave the streams that they shared non-blocking.
        pollfd writable{descriptor, POLLOUT};
        poll(&writable, 1, -1);
      } else if (errno != EINTR) {
        fail_to_write(name);
      }
    }
  };
  write_through(sink, writer);
}

void write_to_file(const fs::path& path, const Writer& writer) {
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {  // A device or a pipe: there is nothing to lose, or to rename over.
    const OpenFile file{open(path.c_str(), O_WRONLY | O_CLOEXEC)};
    if (file.descriptor < 0) fail_to_write(path);
    return write_to_descriptor(file.descriptor, path, writer);
  }
  if (exists && access(path.c_str(), W_OK) != 0) fail_to_write(path);

  const fs::path target = exists ? fs::canonical(path) : path;  // A link stays a link.
  const fs::path draft = target.parent_path() / fmt::format(".ovcollect-{:08x}", std::random_device{}());
  OpenFile file{open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
  if (file.descriptor < 0) fail_to_write(path);
  file.draft = draft;
  if (exists) fchmod(file.descriptor, old.st_mode & 0777);
  write_to_descriptor(file.descriptor, path, writer);
  // Network file systems report a full disk only on close.
  if (close(std::exchange(file.descriptor, -1)) != 0 || rename(draft.c_str(), target.c_str()) != 0) {
    fail_to_write(path);
  }
  file.draft.clear();
}

}  // namespace ov::report
