#include "collector/binaries.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "symbols/loops/resolve_with_loops.h"

namespace ov::collector {
namespace {

// Through the process's own root, and by the name that the kernel has for the mapping: a link in a container
// would lead out of it.
Descriptor open_binary(const profile::Module& module, const ProcessFolder& process, std::uint64_t mapped_at) {
  const auto open = [](const std::string& path) {
    return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  };
  // The address of a library that was unloaded may be another's by now.
  const std::string mapped = mapped_at != 0 ? process.file_at(mapped_at) : "";
  if (mapped.ends_with(" (deleted)")) {
    if (module.role == ModuleRole::executable) return open(process.path() + "exe");
    // Whatever is at the path now is another file, and without a build id nothing would show that.
    if (module.build_id.empty()) return Descriptor();
  }
  Descriptor file;
  if (!mapped.empty()) file = open(process.path() + "root" + mapped);
  if (!file && !process.path().empty()) file = open(process.path() + "root" + module.path);
  return file ? std::move(file) : open(module.path);
}

}  // namespace

void Binaries::hold(profile::Module& module, const ProcessFolder& process, std::uint64_t mapped_at) {
  if (!module.build_id.empty() && binaries_.contains(module.key())) return;
  Descriptor file;
  if (module.role != ModuleRole::vdso) file = open_binary(module, process, mapped_at);
  struct stat status {};
  if (module.build_id.empty() && ::fstat(file.get(), &status) == 0) {
    module.size = status.st_size;
    module.modified_ns =
        static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec;
  }
  if (is_scarce(file)) file = Descriptor();
  binaries_.try_emplace(module.key(), Binary{module, std::move(file), {}});
}

void Binaries::add_addresses(const profile::Process& process) {
  std::vector<std::vector<std::uint64_t>> addresses(process.modules.size());
  const auto add = [&](const auto& row) {
    if (row.module != profile::none) addresses[row.module].push_back(row.address);
  };
  std::ranges::for_each(process.contexts, add);
  std::ranges::for_each(process.regions, add);
  for (const profile::Context& context : process.contexts) {
    if (context.kind != ContextKind::named) continue;
    const profile::NamedFrame& frame = process.named_frames[context.named_frame];
    named_lines_.try_emplace({frame.kind, frame.address() + context.line},
                             profile::NamedLine{frame, context.line});
  }
  for (std::size_t module = 0; module < addresses.size(); ++module) {
    std::vector<std::uint64_t>& all = binaries_.at(process.modules[module].key()).addresses;
    const auto added = all.insert(all.end(), addresses[module].begin(), addresses[module].end());
    std::sort(added, all.end());
    std::inplace_merge(all.begin(), added, all.end());
    all.erase(std::unique(all.begin(), all.end()), all.end());
  }
}

void Binaries::resolve(profile::Collection& collection) const {
  std::map<std::string, std::uint32_t> numbers;
  std::vector<symbols::Request> requests;
  for (const auto& [key, binary] : binaries_) {
    if (binary.addresses.empty()) continue;
    const std::string path = binary.file ? "/proc/self/fd/" + std::to_string(binary.file.get()) : "";
    numbers[key] = requests.size();
    requests.push_back({binary.module, ::access(path.c_str(), R_OK) == 0 ? path : "", binary.addresses});
  }
  auto [names, loops] = symbols::resolve_with_loops(std::move(requests), {});
  if (!loops.empty()) collection.loops = {registers_.processor(), std::move(loops)};
  // A report that lacked these would have to read every process's file twice.
  std::vector<profile::NamedLine> lines;
  lines.reserve(named_lines_.size());
  for (const auto& [key, line] : named_lines_) lines.push_back(line);
  std::ranges::move(names_of(lines), std::back_inserter(names));
  collection.names = std::move(names);
}

}  // namespace ov::collector
