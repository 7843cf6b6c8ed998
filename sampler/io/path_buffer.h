// Room for a path. The stack of a handler or of a coroutine may be too small for PATH_MAX bytes, so the rare
// long path is in memory that is mapped for it.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/text.h"

namespace ov::sampler::io {

// With its last slash.
inline std::string_view folder_of(std::string_view path) {
  return {path.data(), path.size() - base_name(path).size()};
}

// Reads up to 7 bytes beyond the path.
std::uint64_t hash_path(std::string_view path);

class PathBuffer {
 public:
  PathBuffer() = default;
  PathBuffer(const PathBuffer&) = delete;
  ~PathBuffer();

  // These replace the content. They return false if there is no such path.
  bool read_descriptor(int descriptor);
  // `path` is relative to the descriptor `folder`, or to AT_FDCWD. See follow().
  bool resolve(int folder, std::string_view path);
  // Follows a path from here, as its text says: symbolic links are not looked at. False if it is too long.
  bool follow(std::string_view path);

  void drop_suffix(std::string_view suffix) { length_ -= text().ends_with(suffix) ? suffix.size() : 0; }
  std::string_view text() const { return {data_, length_}; }
  // At least 8 bytes follow the text.
  char* data() { return data_; }

 private:
  static constexpr std::size_t spare = 8;
  static constexpr std::size_t mapped_size = 3 * 4096;

  bool read_working_folder();
  bool grow();

  char small_[256];
  char* data_ = small_;
  std::size_t length_ = 0;
  std::size_t capacity_ = sizeof small_ - spare;
};

}  // namespace ov::sampler::io
