#include "interposer/message.h"

#include <sys/stat.h>
#include <sys/uio.h>

#include <csignal>

#include "sampler/system.h"

namespace ov::interposer {
namespace {

using sampler::system_call;

struct FileIdentity {
  dev_t device = 0;
  ino_t inode = 0;
  bool operator==(const FileIdentity&) const = default;
} first_standard_error;

FileIdentity standard_error_now() {
  struct stat status {};
  system_call(SYS_fstat, STDERR_FILENO, &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace

void remember_standard_error() {
  first_standard_error = standard_error_now();
}

bool can_print() {
  return first_standard_error != FileIdentity() && standard_error_now() == first_standard_error;
}

void print_warning(std::initializer_list<std::string_view> pieces) {
  if (!can_print()) return;
  char line[1400];
  std::size_t size = 0;
  const auto add = [&](std::string_view text) {
    for (const char c : text) {
      if (size < sizeof line - 1) line[size++] = static_cast<unsigned char>(c) < ' ' || c == 0x7f ? '?' : c;
    }
  };
  add("ovcollect: warning: ");
  for (const std::string_view piece : pieces) add(piece);
  line[size++] = '\n';

  const sampler::SignalsBlocked blocked;
  if (system_call(SYS_write, STDERR_FILENO, line, size) >= 0) return;
  const std::uint64_t raised = std::uint64_t{1} << (SIGPIPE - 1) | std::uint64_t{1} << (SIGXFSZ - 1);
  const timespec no_wait{};
  system_call(SYS_rt_sigtimedwait, &raised, 0, &no_wait, sizeof raised);
}

}  // namespace ov::interposer
