#include "symbols/resolve.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/share_jobs.h"
#include "symbols/describe.h"
#include "symbols/loops/hot_loops.h"

namespace ov::symbols {
namespace {

// With fewer, a thread costs more than it saves.
constexpr std::size_t addresses_per_thread = 16;

bool is_the_file_that_ran(const ElfFile& file, const profile::Module& module) {
  if (!module.build_id.empty()) return file.build_id() == module.build_id && !file.is_cut_short();
  if (module.role == ModuleRole::vdso) return true;
  const struct stat& status = file.status();
  return static_cast<std::uint64_t>(status.st_size) == module.size &&
         status.st_mtim.tv_sec * 1'000'000'000ULL + status.st_mtim.tv_nsec == module.modified_ns;
}

void drop_named_addresses(Request& request, FunctionMap& functions) {
  std::map<Address, std::vector<Address>> by_function;
  Part part;
  std::vector<Address>* group = nullptr;
  for (const Address address : std::exchange(request.addresses, {})) {
    if (group == nullptr || !part.range.contains(address)) {
      part = functions.part_at(address);
      group = &by_function[functions.owner(part).range.start];
    }
    group->push_back(address);
  }
  for (const auto& [start, addresses] : by_function) {
    const bool is_hot = request.models != nullptr && request.models->is_hot(addresses);
    std::ranges::copy_if(addresses, std::back_inserter(request.addresses), [&](Address address) {
      return is_hot || !std::ranges::binary_search(request.named, address);
    });
  }
  std::ranges::sort(request.addresses);
}

profile::ModuleNames resolve_module(Request& request, const Directories& directories, Cores cores) {
  const profile::Module& module = request.module;
  profile::ModuleNames names{.module = module};
  auto file = module.role == ModuleRole::vdso
                  ? ElfFile::own_vdso()
                  : ElfFile::open(request.path.empty() ? module.path : request.path);
  if (!file || !is_the_file_that_ran(*file, module)) {
    names.state = file ? profile::BinaryState::changed : profile::BinaryState::missing;
    return names;
  }
  std::vector<Address>& addresses = request.addresses;
  if (addresses.empty()) return names;
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  Binary binary(std::move(file), module.path, directories);
  if (!request.named.empty()) drop_named_addresses(request, binary.functions());
  if (cores == Cores::all) binary.read_units(addresses);
  describe(binary, addresses, names, request.models);
  return names;
}

}  // namespace

std::vector<profile::ModuleNames> resolve(std::vector<Request> requests, Cores cores) {
  const Directories directories = debug_directories();
  std::vector<std::size_t> largest_first;
  std::size_t addresses = 0;
  for (const Request& request : requests) {
    largest_first.push_back(largest_first.size());
    addresses += request.addresses.size();
  }
  std::ranges::sort(largest_first, std::greater(),
                    [&](std::size_t i) { return requests[i].addresses.size(); });

  std::vector<profile::ModuleNames> results(requests.size());
  const std::size_t threads = std::min<std::size_t>(
      {std::thread::hardware_concurrency(), requests.size(), addresses / addresses_per_thread});
  share_jobs(requests.size(), cores == Cores::one ? 1 : threads, [&](std::size_t, std::size_t position) {
    results[largest_first[position]] = resolve_module(requests[largest_first[position]], directories, cores);
  });
  return results;
}

std::uint64_t plain_debug_bytes(const std::string& path) {
  const auto file = ElfFile::open(path);
  const Section* entries = file ? file->section(".debug_info") : nullptr;
  return entries != nullptr && (entries->header.sh_flags & SHF_COMPRESSED) == 0
             ? file->contents(*entries).size()
             : 0;
}

}  // namespace ov::symbols
