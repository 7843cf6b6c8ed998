#include "symbols/resolve.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

#include "symbols/readable_name.h"
#include "symbols/symbol_table.h"
#include "symbols/unwind_table.h"

namespace ov::symbols {
namespace {

bool is_the_file_that_ran(const ElfFile& file, const profile::Module& module) {
  if (!module.build_id.empty()) return file.build_id() == module.build_id;
  if (module.role == profile::ModuleRole::vdso) return true;
  const struct stat& status = file.status();
  return static_cast<std::uint64_t>(status.st_size) == module.size &&
         status.st_mtim.tv_sec * 1'000'000'000ULL + status.st_mtim.tv_nsec == module.modified_ns;
}

profile::ModuleNames resolve_module(Request& request) {
  profile::ModuleNames names{.module = request.module};
  const auto file = request.module.role == profile::ModuleRole::vdso
                        ? ElfFile::own_vdso()
                        : ElfFile::open(request.path.empty() ? request.module.path : request.path);
  if (!file || !is_the_file_that_ran(*file, request.module)) {
    names.state = file ? profile::BinaryState::changed : profile::BinaryState::missing;
    return names;
  }
  std::ranges::sort(request.addresses);
  request.addresses.erase(std::unique(request.addresses.begin(), request.addresses.end()), request.addresses.end());
  const SymbolTable symbols({file.get()});
  const UnwindTable unwind(*file);
  for (const Address address : request.addresses) {
    profile::Function function{.start = address};
    if (const auto symbol = symbols.covering(address)) {
      function.start = symbol->range.start;
      function.name = readable_name(symbol->name);
      if (const auto outlined = parse_outlined(symbol->name)) {
        function.kind = profile::FunctionKind::outlined;
        function.name = outlined_name(readable_name(outlined->parent), *outlined);
      }
    } else {
      const auto entry = unwind.preceding(address);
      if (entry && entry->range.contains(address)) function.start = entry->range.start;
      std::ostringstream name;
      name << std::filesystem::path(request.module.path).filename().string() << "+0x" << std::hex << function.start;
      function.name = name.str();
      function.kind = profile::FunctionKind::unnamed;
    }
    if (names.functions.empty() || names.functions.back() != function) names.functions.push_back(function);
    names.sites.push_back({address, static_cast<std::uint32_t>(names.functions.size() - 1)});
  }
  return names;
}

}  // namespace

std::vector<profile::ModuleNames> resolve(std::vector<Request> requests) {
  std::vector<profile::ModuleNames> results;
  for (Request& request : requests) results.push_back(resolve_module(request));
  return results;
}

}  // namespace ov::symbols
