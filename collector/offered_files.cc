#include "collector/offered_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "collector/procfs.h"
#include "symbols/elf_file.h"

namespace ov::collector {

std::string path_through(const Descriptor& file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

std::string build_id_of(const Descriptor& file) {
  const auto elf = symbols::ElfFile::open(path_through(file));
  return elf ? elf->build_id() : "";
}

void OfferedFiles::add(Descriptor file, std::string build_id) {
  constexpr std::size_t most_kept = 256;
  struct stat status {};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const std::pair<std::uint64_t, std::uint64_t> inode(status.st_dev, status.st_ino);
  std::erase_if(offers_, [&](const Offer& old) { return old.inode == inode; });
  if (!offers_.empty() && (offers_.size() == most_kept || is_scarce(file))) offers_.pop_front();
  offers_.push_back({std::move(file), std::move(build_id), inode});
}

Descriptor OfferedFiles::find(const std::string& build_id, const std::string& path) const {
  const auto matches = [&](const Offer& offer) {
    if (!build_id.empty() || !offer.build_id.empty()) return offer.build_id == build_id;
    std::error_code unreadable;
    return std::filesystem::read_symlink(path_through(offer.file), unreadable) == path + " (deleted)";
  };
  const auto found = std::ranges::find_if(offers_, matches);
  if (found == offers_.end() || (build_id.empty() && std::ranges::count_if(offers_, matches) > 1)) return {};
  return Descriptor(::fcntl(found->file.get(), F_DUPFD_CLOEXEC, 0));
}

}  // namespace ov::collector
