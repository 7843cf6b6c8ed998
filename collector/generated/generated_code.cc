#include "collector/generated/generated_code.h"

#include <sys/stat.h>

#include "base/text.h"
#include "collector/names/process_file.h"
#include "symbols/readable_name.h"

namespace ov::collector {
namespace {

// A jitdump holds the code too, and can be huge. It is read in pieces, and no record is larger than one.
constexpr std::size_t largest_jit_piece = 64 << 20;

// A run-time system maps its jitdump, so that perf learns where it is.
std::string mapped_jit_dump(std::string_view mappings) {
  while (!mappings.empty()) {
    const std::string_view line = take_until(mappings, '\n');
    if (base_name(line).starts_with("jit-") && line.ends_with(".dump") && line.find('/') != line.npos) {
      return std::string(line.substr(line.find('/')));
    }
  }
  return {};
}

// Numba's symbols have tags that hold a version and a hash of the compiler's flags: kernel[abi:v1][abi:c8tJ].
std::string without_abi_tags(std::string name) {
  for (std::size_t start = 0; (start = name.find("[abi:", start)) != name.npos;) {
    name.erase(start, std::min(name.find(']', start), name.size()) - start + 1);
  }
  return name;
}

}  // namespace

template <class Reader>
void GeneratedCode::follow(Followed<Reader>& followed, const std::string& path) {
  if (!followed.file && !path.empty()) followed.file = open_process_file(process_, path);
  struct stat status {};
  // /tmp may hold the file of an earlier process with the same number, or another user's. A file's time can
  // lag by a tick, or on some file systems by a second.
  if (!followed.file || ::fstat(followed.file.get(), &status) != 0 || status.st_uid != ::geteuid() ||
      static_cast<Nanos>(status.st_mtim.tv_sec) + 1 < start_unix_ / 1'000'000'000) {
    followed.file = Descriptor();
    return;
  }
  while (const std::size_t used =
             followed.reader.read(read_from(followed.file, followed.offset, largest_jit_piece), code_)) {
    followed.offset += used;
  }
}

// Later sources replace earlier ones, and a jitdump says most.
void GeneratedCode::refresh() {
  is_stale_ = false;
  const std::string mappings = process_.mappings();
  gdb_.read(process_, mappings, code_);
  follow(perf_map_, "/tmp/perf-" + std::to_string(own_pid_) + ".map");
  follow(jit_dump_, mapped_jit_dump(mappings));
}

std::optional<profile::NamedLine> GeneratedCode::at(std::uint64_t address) {
  if (is_stale_) refresh();
  const CodeMap::Entry* const entry = code_.at(address);
  if (entry == nullptr) return std::nullopt;
  const auto& [start, function] = *entry;
  const bool is_mangled = function.symbol.starts_with("_Z");
  profile::NamedLine named{
      {NamedFrameKind::generated,
       is_mangled ? without_abi_tags(symbols::readable_name(function.symbol)) : function.symbol,
       function.file, function.lines.empty() ? 0 : function.lines.begin()->second}};
  if (const auto after = function.lines.upper_bound(address - start); after != function.lines.begin()) {
    named.line = std::prev(after)->second;
  }
  return named;
}

}  // namespace ov::collector
