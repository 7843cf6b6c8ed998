#include "collector/memory/page_map.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <filesystem>

#include "base/text.h"
#include "collector/procfs.h"

namespace ov::collector {

std::uint64_t page_bytes() {
  static const std::uint64_t bytes = ::getpagesize();
  return bytes;
}

PageMap::PageMap(const std::string& process_folder)
    : file_(process_folder.empty() ? -1
                                   : ::open((process_folder + "pagemap").c_str(), O_RDONLY | O_CLOEXEC)) {}

bool PageMap::read(std::uint64_t address, std::span<Page> pages) const {
  const auto offset = static_cast<off_t>(address / page_bytes() * sizeof(Page));
  std::ranges::fill(pages, Page{});
  return ::pread(file_.get(), pages.data(), pages.size_bytes(), offset) > 0;
}

NumaNodes::NumaNodes(const std::string& folder) {
  constexpr std::uint32_t most_nodes = 1024;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const auto node = name.starts_with("node") ? parse_integer<std::uint32_t>(name.substr(4)) : std::nullopt;
    if (!node || *node >= most_nodes) continue;
    const std::string cpus = read_proc_file(entry->path() / "cpulist");
    if (first_cpus_.size() <= *node) first_cpus_.resize(*node + 1, profile::none);
    first_cpus_[*node] =
        parse_integer<std::uint32_t>(cpus.substr(0, cpus.find_first_of("-,\n"))).value_or(profile::none);
  }
}

// With no target nodes, move_pages moves nothing, and only says where each page is.
std::vector<std::uint32_t> NumaNodes::cpus_near(int pid, const std::vector<std::uint64_t>& addresses) const {
  std::vector<int> nodes(addresses.size());
  if (::syscall(SYS_move_pages, pid, addresses.size(), addresses.data(), nullptr, nodes.data(), 0) != 0)
    return {};
  std::vector<std::uint32_t> cpus;
  cpus.reserve(nodes.size());
  for (const int node : nodes)
    cpus.push_back(node >= 0 && node < std::ssize(first_cpus_) ? first_cpus_[node] : profile::none);
  return cpus;
}

}  // namespace ov::collector
