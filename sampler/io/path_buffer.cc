#include "sampler/io/path_buffer.h"

#include <fcntl.h>

#include <cerrno>

#include "sampler/names/table.h"
#include "sampler/system.h"

namespace ov::sampler::io {

std::uint64_t hash_path(std::string_view path) {
  std::uint64_t hash = hash_word(0, path.size());
  for (std::size_t done = 0; done < path.size(); done += 8) {
    std::uint64_t word = 0;
    __builtin_memcpy(&word, path.data() + done, sizeof word);
    hash = hash_word(hash, word << 8 * (8 - std::min<std::size_t>(8, path.size() - done)));
  }
  return hash_word(hash, 0);
}

PathBuffer::~PathBuffer() {
  if (data_ != small_) system_call(SYS_munmap, data_, mapped_size);
}

bool PathBuffer::grow() {
  char* const mapped = data_ == small_ ? map_private(mapped_size) : nullptr;
  if (mapped == nullptr) return false;
  std::copy_n(small_, length_, mapped);
  data_ = mapped;
  capacity_ = mapped_size - spare;
  return true;
}

bool PathBuffer::read_descriptor(int descriptor) {
  // /proc/self has no descriptors once the main thread has ended.
  char link[40] = "/proc/thread-self/fd/";
  char* end = link + std::string_view("/proc/thread-self/fd/").size();
  for (int rest = descriptor; rest >= 10; rest /= 10) ++end;
  for (int rest = descriptor; end[0] != '/'; rest /= 10) *end-- = static_cast<char>('0' + rest % 10);
  length_ = 0;
  for (;;) {
    const long length = system_call(SYS_readlinkat, AT_FDCWD, link, data_, capacity_);
    if (length <= 0) return false;
    if (static_cast<std::size_t>(length) < capacity_) return length_ = length, true;
    if (!grow()) return false;
  }
}

bool PathBuffer::read_working_folder() {
  length_ = 0;
  for (;;) {
    const long size = system_call(SYS_getcwd, data_, capacity_);
    if (size > 0) return length_ = size - 1, text().starts_with('/');
    if (size != -ERANGE || !grow()) return false;
  }
}

bool PathBuffer::resolve(int folder, std::string_view path) {
  return (path.starts_with('/') || (folder == AT_FDCWD ? read_working_folder() : read_descriptor(folder))) &&
         follow(path);
}

bool PathBuffer::follow(std::string_view path) {
  if (path.starts_with('/') || text() == "/") length_ = 0;
  while (!path.empty()) {
    const std::string_view step(path.data(), std::ranges::find(path, '/') - path.begin());
    path.remove_prefix(std::min(step.size() + 1, path.size()));
    if (step == "..") {
      length_ = text().starts_with('/') ? text().rfind('/') : 0;
    } else if (!step.empty() && step != ".") {
      if (length_ + 1 + step.size() > capacity_ && (!grow() || length_ + 1 + step.size() > capacity_))
        return false;
      data_[length_] = '/';
      std::ranges::copy(step, data_ + length_ + 1);
      length_ += 1 + step.size();
    }
  }
  if (length_ == 0) data_[length_++] = '/';
  return true;
}

}  // namespace ov::sampler::io
