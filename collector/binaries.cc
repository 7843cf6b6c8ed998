#include "collector/binaries.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "collector/loops/in_child.h"
#include "profile/codec.h"
#include "symbols/loops/resolve_with_loops.h"

namespace ov::collector {
namespace {

constexpr std::string_view deleted_mark = " (deleted)";
// Names and loops take well under a second. After this long, the analysis of a loop is taken to be stuck.
constexpr unsigned longest_analysis_s = 60;
// With less, all of a binary is named in under a tenth of a second.
constexpr std::uint64_t large_debug_bytes = 8 << 20;

bool has_large_debug_information(const Descriptor& file) {
  struct stat status {};
  return ::fstat(file.get(), &status) == 0 &&
         static_cast<std::uint64_t>(status.st_size) >= large_debug_bytes &&
         symbols::plain_debug_bytes(path_through(file)) >= large_debug_bytes;
}

Descriptor open_to_read(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

// Through the process's own root, and by `mapped`, the name that the kernel has for the mapping: a link in a
// container would lead out of it.
Descriptor open_binary(const profile::Module& module, const ProcessFolder& process,
                       const std::string& mapped) {
  if (mapped.ends_with(deleted_mark)) {
    if (module.role == ModuleRole::executable) return open_to_read(process.path() + "exe");
    // Whatever is at the path now is another file, and without a build id nothing would show that.
    if (module.build_id.empty()) return Descriptor();
  }
  Descriptor file;
  if (!mapped.empty()) file = open_to_read(process.path() + "root" + mapped);
  // To us, such a path would name one of our own descriptors.
  if (!file && (module.path.starts_with("/proc/self/") || module.path.starts_with("/dev/fd/"))) return file;
  if (!file && !process.path().empty()) file = open_to_read(process.path() + "root" + module.path);
  return file ? std::move(file) : open_to_read(module.path);
}

// The loader's name for a library is preferred, since users know `libm.so.6` rather than `libm-2.28.so`. But
// it may be relative to a directory that the process has left, or be that of a descriptor.
void correct_path(profile::Module& module, const ProcessFolder& process, std::string_view mapped) {
  if (mapped.empty() || module.role != ModuleRole::library) return;
  struct stat link {};
  const bool names_descriptor = module.path.starts_with("/proc/") || module.path.starts_with("/dev/fd/");
  if (!names_descriptor && ::lstat((process.path() + "root" + module.path).c_str(), &link) == 0) return;
  if (mapped.ends_with(deleted_mark)) mapped.remove_suffix(deleted_mark.size());
  module.path = mapped;
}

// The loop analysis follows whatever machine code a job has. Should it fail, the names must still be found.
symbols::NamesAndLoops find_names_and_loops(const std::vector<symbols::Request>& requests,
                                            const symbols::RegisterSamples& samples,
                                            std::vector<std::string>& warnings) {
  if (symbols::can_show_loops(samples)) {
    std::vector<symbols::ModuleModels> models;
    const std::optional<std::string> answer =
        run_in_child([&] { return profile::encode(symbols::resolve_with_loops(requests, samples, models)); },
                     longest_analysis_s);
    if (answer) {
      symbols::NamesAndLoops found;
      profile::decode(*answer, found);
      return found;
    }
    warnings.emplace_back(
        "The analysis of hot loops failed, so their code, counts and rates are unknown. Please report this.");
  }
  return {symbols::resolve(requests)};
}

}  // namespace

void Binaries::offer(Descriptor file) {
  std::string build_id = build_id_of(file);
  // The library's first sample may have been noticed first.
  if (const auto held = binaries_.find(build_id); held != binaries_.end()) {
    if (!held->second.file && !is_scarce(file)) held->second.file = std::move(file);
    return;
  }
  offered_.add(std::move(file), std::move(build_id));
}

void Binaries::hold(profile::Module& module, const ProcessFolder& process, std::uint64_t mapped_at) {
  if (!module.build_id.empty() && binaries_.contains(module.key())) return;
  Descriptor file;
  if (module.role != ModuleRole::vdso) {
    // The address of a library that was unloaded may be another's by now, so `mapped_at` is then 0.
    const std::string mapped = mapped_at != 0 ? process.file_at(mapped_at) : "";
    correct_path(module, process, mapped);
    // Without a build id, a file that is still in its place is the better guess.
    if (module.build_id.empty()) file = open_binary(module, process, mapped);
    if (!file) file = offered_.find(module.build_id, module.path);
    if (!file) file = open_binary(module, process, mapped);
  }
  struct stat status {};
  if (module.build_id.empty() && ::fstat(file.get(), &status) == 0) {
    module.size = status.st_size;
    module.modified_ns =
        static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec;
  }
  if (is_scarce(file)) file = Descriptor();
  const auto [entry, is_new] = binaries_.try_emplace(module.key(), Binary{module, std::move(file), {}});
  if (is_new && has_large_debug_information(entry->second.file))
    entry->second.is_large = has_large_one_ = true;
}

void Binaries::add_addresses(const profile::Process& process) {
  add_addresses(process.modules, process.contexts);
  add_addresses(process.modules, process.regions);
  for (const profile::Context& context : process.contexts) {
    if (context.kind != ContextKind::named) continue;
    const profile::NamedFrame& frame = process.named_frames[context.named_frame];
    named_lines_.try_emplace({frame.kind, frame.address() + context.line},
                             profile::NamedLine{frame, context.line});
  }
}

template <class Row>
void Binaries::add_addresses(const std::vector<profile::Module>& modules, const profile::Table<Row>& rows) {
  std::vector<std::vector<std::uint64_t>> addresses(modules.size());
  for (const Row& row : rows) {
    if (row.module != profile::none) addresses[row.module].push_back(row.address);
  }
  for (std::size_t module = 0; module < addresses.size(); ++module) {
    if (addresses[module].empty()) continue;
    std::vector<std::uint64_t>& all = binaries_.at(modules[module].key()).addresses;
    const auto added = all.insert(all.end(), addresses[module].begin(), addresses[module].end());
    std::sort(added, all.end());
    std::inplace_merge(all.begin(), added, all.end());
    all.erase(std::unique(all.begin(), all.end()), all.end());
  }
}

template void Binaries::add_addresses(const std::vector<profile::Module>&,
                                      const profile::Table<profile::Context>&);

symbols::Request Binaries::request_for(const Binary& binary) {
  const std::string path = binary.file ? path_through(binary.file) : "";
  return {binary.module, ::access(path.c_str(), R_OK) == 0 ? path : "", binary.addresses};
}

void Binaries::start_early_names() {
  std::vector<symbols::Request> requests;
  for (const auto& [key, binary] : binaries_) {
    if (binary.is_large) requests.push_back(request_for(binary));
  }
  early_names_.start(std::move(requests));
}

void Binaries::resolve(profile::Collection& collection) const {
  std::map<std::string, std::uint32_t> numbers;
  std::vector<symbols::Request> requests;
  for (const auto& [key, binary] : binaries_) {
    if (binary.addresses.empty()) continue;
    numbers[key] = requests.size();
    requests.push_back(request_for(binary));
    requests.back().named = early_names_.named_in(binary.module);
  }
  auto [names, loops] = find_names_and_loops(requests, registers_.samples(numbers), collection.warnings);
  if (!loops.empty()) collection.loops = {registers_.processor(), std::move(loops)};
  names.insert(names.begin(), early_names_.names().begin(), early_names_.names().end());
  // A report that lacked these would have to read every process's file twice.
  std::vector<profile::NamedLine> lines;
  lines.reserve(named_lines_.size());
  for (const auto& [key, line] : named_lines_) lines.push_back(line);
  std::ranges::move(names_of(lines), std::back_inserter(names));
  collection.names = std::move(names);
}

}  // namespace ov::collector
