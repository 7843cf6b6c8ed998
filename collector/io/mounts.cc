#include "collector/io/mounts.h"

#include <algorithm>

#include "base/text.h"
#include "collector/procfs.h"

namespace ov::collector {
namespace {

constexpr std::string_view local_file_systems[] = {
    "ext2",  "ext3",   "ext4",     "xfs",    "btrfs",     "zfs",     "f2fs",     "vfat",  "tmpfs",
    "ramfs", "rootfs", "devtmpfs", "devpts", "hugetlbfs", "overlay", "squashfs", "erofs", "mqueue"};

// The kernel writes a space, for one, as \040.
std::string without_octal_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '\\' && i + 3 < text.size();
    plain += is_escape
                 ? static_cast<char>((text[i + 1] & 7) << 6 | (text[i + 2] & 7) << 3 | (text[i + 3] & 7))
                 : text[i];
    if (is_escape) i += 3;
  }
  return plain;
}

}  // namespace

Mounts::Mounts(std::string_view mount_info) {
  while (!mount_info.empty()) {
    const std::string_view line = take_until(mount_info, '\n');
    const std::size_t separator = line.find(" - ");
    if (separator == std::string_view::npos) continue;
    const std::string point = without_octal_escapes(word_at(line, 4));
    const std::string_view type = word_at(line.substr(separator), 1);
    is_local_[point == "/" ? "" : point] = std::ranges::count(local_file_systems, type) > 0;
  }
}

bool Mounts::is_local(std::string_view path) const {
  for (;; path = path.substr(0, path.rfind('/'))) {
    if (const auto mount = is_local_.find(path); mount != is_local_.end()) return mount->second;
    if (!path.starts_with('/')) return false;
  }
}

}  // namespace ov::collector
