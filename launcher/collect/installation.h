// Where the other parts of ovcollect are. A build tree and an installed tree have one shape, and can be
// moved.
#pragma once

#include <filesystem>

namespace ov::launcher {

inline constexpr const char* library_name = "libovcollect.so";

// The folder that holds the library.
std::filesystem::path library_folder();

// One of the programs that users don't run themselves.
inline std::filesystem::path private_program(const char* name, const std::filesystem::path& folder) {
  return folder / "ovcollect" / name;
}

// A path to a folder with no character that LD_PRELOAD, Open MPI or a remote shell would split on or expand:
// the folder's own if that will do, and else a symbolic link.
class PlainPath {
 public:
  explicit PlainPath(const std::filesystem::path& folder);
  PlainPath(const PlainPath&) = delete;
  PlainPath& operator=(const PlainPath&) = delete;
  ~PlainPath();

  const std::filesystem::path& get() const { return path_; }
  // True where the user has no lasting place for the link, so that it goes with this object.
  bool temporary() const { return temporary_; }

 private:
  std::filesystem::path path_;
  bool temporary_ = false;
};

}  // namespace ov::launcher
