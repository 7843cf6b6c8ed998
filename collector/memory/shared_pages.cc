#include "collector/memory/shared_pages.h"

#include <tsl/robin_set.h>

#include <bit>
#include <map>

#include "base/text.h"
#include "collector/memory/page_map.h"
#include "collector/procfs.h"

namespace ov::collector {
namespace {

// A file is looked at in up to this many places, but no closer than `least_stride`.
constexpr std::uint64_t most_probes_of_file = 256;
constexpr std::uint64_t least_stride = 1 << 20;
// Where a process maps many large files, as ranks do one another's buffers, each gets fewer.
constexpr std::uint64_t most_probes_of_process = 1024;

struct MappedRange {
  std::uint64_t start = 0, bytes = 0;
  std::uint64_t object = 0;  // A hash of the file's device and inode, or of the family.
  std::uint64_t offset = 0;  // In that object.
};

std::vector<MappedRange> sharable_ranges(const SharingProcess& process) {
  std::vector<MappedRange> ranges;
  const std::string maps = process.folder.empty() ? "" : read_proc_file(process.folder + "maps");
  for (std::string_view rest = maps; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const std::uint64_t start = parse_integer<std::uint64_t>(take_until(line, '-'), 16).value_or(0);
    const std::uint64_t end = parse_integer<std::uint64_t>(take_until(line, ' '), 16).value_or(0);
    if (end <= start || take_until(line, ' ').starts_with("---")) continue;
    const std::uint64_t offset = parse_integer<std::uint64_t>(take_until(line, ' '), 16).value_or(0);
    const std::string_view device = take_until(line, ' '), inode = take_until(line, ' ');
    if (device != "00:00") {
      ranges.push_back({start, end - start, hash_text(inode, hash_text(device)), offset});
    } else if (process.family != 0) {
      ranges.push_back({start, end - start, process.family, start});
    }
  }
  return ranges;
}

// By object: the distance between the pages that are looked at.
std::map<std::uint64_t, std::uint64_t> choose_strides(
    const std::vector<std::vector<MappedRange>>& processes) {
  std::map<std::uint64_t, std::uint64_t> strides;
  for (const std::vector<MappedRange>& ranges : processes) {
    std::map<std::uint64_t, std::uint64_t> sizes;
    for (const MappedRange& range : ranges) sizes[range.object] += range.bytes;
    const auto stride_for = [](std::uint64_t bytes) {
      return std::max(least_stride, std::bit_ceil(bytes / most_probes_of_file));
    };
    std::uint64_t probes = 0;
    for (const auto& [object, bytes] : sizes) probes += bytes / stride_for(bytes);
    const std::uint64_t factor = probes / most_probes_of_process + 1;
    for (const auto& [object, bytes] : sizes)
      strides[object] = std::max(strides[object], factor * stride_for(bytes));
  }
  return strides;
}

std::uint64_t scramble(std::uint64_t object, std::uint64_t number) {
  return hash_text({reinterpret_cast<const char*>(&number), sizeof number}, object);
}

}  // namespace

std::vector<std::uint64_t> find_repeated_bytes(const std::vector<SharingProcess>& processes) {
  std::vector<std::vector<MappedRange>> ranges;
  ranges.reserve(processes.size());
  for (const SharingProcess& process : processes) ranges.push_back(sharable_ranges(process));
  const std::map<std::uint64_t, std::uint64_t> strides = choose_strides(ranges);

  std::vector<std::uint64_t> repeated(processes.size());
  tsl::robin_set<std::uint64_t> seen;
  for (std::size_t i = 0; i < processes.size(); ++i) {
    const PageMap pages(processes[i].folder);
    for (const MappedRange& range : ranges[i]) {
      const std::uint64_t stride = strides.at(range.object);
      // One page of each stride is chosen at random, so that no layout of the data can hide from all of them.
      for (std::uint64_t part = range.offset / stride; part <= (range.offset + range.bytes - 1) / stride;
           ++part) {
        const std::uint64_t key = scramble(range.object, part);
        const std::uint64_t into_range = part * stride + key % stride - range.offset;
        Page page;
        if (into_range >= range.bytes || !pages.read(range.start + into_range, {&page, 1})) continue;
        if (page.is_resident() && !page.is_exclusive() && !seen.insert(key).second) repeated[i] += stride;
      }
    }
  }
  return repeated;
}

}  // namespace ov::collector
