#include "collector/generated/gdb_interface.h"

#include <fcntl.h>

#include "base/text.h"
#include "symbols/lookup.h"

namespace ov::collector {
namespace {

constexpr std::uint64_t largest_jit_image = 256 << 20;

struct JitEntry {
  std::uint64_t next, previous, image, size;
};

}  // namespace

void GdbInterface::find_descriptors(const ProcessFolder& process, std::string_view mappings) {
  while (!mappings.empty()) {
    const std::string_view line = take_until(mappings, '\n');
    std::string_view rest = line;
    const auto low = parse_integer<std::uint64_t>(take_until(rest, '-'), 16);
    take_until(rest, ' ');
    const bool is_private = take_until(rest, ' ').ends_with('p');
    const bool is_start = parse_integer<std::uint64_t>(take_until(rest, ' '), 16) == 0;
    const std::size_t path = rest.find('/');
    if (!low || !is_private || !is_start || path == rest.npos || !examined_.emplace(line).second) continue;
    const symbols::SymbolLookup file(process.path() + "root" + std::string(rest.substr(path)));
    if (const std::uint64_t address = file.find("__jit_debug_descriptor")) {
      descriptors_.push_back(*low - file.base() + address);
    }
  }
}

// The process runs on, so a list can change under us. What is missed now is found by the next call.
void GdbInterface::read(const ProcessFolder& process, std::string_view mappings, CodeMap& code) {
  const Descriptor memory(::open((process.path() + "mem").c_str(), O_RDONLY | O_CLOEXEC));
  if (!memory) return;
  const auto copy = [&](void* to, std::uint64_t from, std::size_t size) {
    return ::pread(memory.get(), to, size, static_cast<off_t>(from)) == static_cast<ssize_t>(size);
  };
  find_descriptors(process, mappings);

  std::set<std::pair<std::uint64_t, std::uint64_t>> listed;
  std::vector<JitEntry> added;  // The newest first.
  for (const std::uint64_t descriptor : descriptors_) {
    JitEntry entry{};
    if (!copy(&entry.next, descriptor + 16, sizeof entry.next)) continue;
    while (entry.next != 0 && copy(&entry, entry.next, sizeof entry) &&
           listed.emplace(entry.image, entry.size).second) {
      if (entry.size <= largest_jit_image && !images_.contains({entry.image, entry.size}))
        added.push_back(entry);
    }
  }
  images_ = std::move(listed);

  for (; !added.empty(); added.pop_back()) {
    std::vector<char> image(added.back().size);
    if (!copy(image.data(), added.back().image, image.size())) continue;
    for (symbols::ImageFunction& function : symbols::functions_in_image(std::move(image))) {
      code.add(function.address, {.size = function.size, .symbol = std::move(function.symbol)});
    }
  }
}

}  // namespace ov::collector
