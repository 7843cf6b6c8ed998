// A libFuzzer target for the readers of every kind of file. scripts/fuzz builds and runs it.
//
// Random bytes would never pass a checksum, so the input is also tried as the payloads of right frames.
#include <cstdlib>

#include "analysis/aggregate/scale_to_clocks.h"
#include "profile/file.h"
#include "profile/frames.h"

namespace ov::profile {
namespace {

void check(Process& process) {
  analysis::scale_to_clocks(process);
  for (const Thread& thread : process.threads) {
    Micros time = 0;
    for (const Cell& cell : thread.cells) {
      time += is_cpu_time(cell.metric) ? cell.amount : 0;
      for (std::uint32_t context = cell.context; context != 0;) context = process.contexts.at(context).parent;
    }
    if (time != thread.cpu) std::abort();
  }
}

void check(auto&) {}

template <class Record>
void read_as(FileKind kind, std::string_view input) {
  // Two zero bytes part a snapshot from its checkpoint.
  const std::size_t split = std::min(input.find(std::string_view("\0\0", 2)), input.size());
  std::string framed = header_bytes(kind) + frame_bytes(input.substr(0, split));
  if (split < input.size()) framed += frame_bytes(input.substr(split + 2));
  for (const std::string& bytes : {framed, header_bytes(kind) + std::string(input)}) {
    try {
      Record record = parse_file<Record>(bytes, "input").record;
      if (parse_file<Record>(file_bytes(record), "copy").record != record) std::abort();
      check(record);
    } catch (const Error&) {
      continue;
    }
  }
}

}  // namespace
}  // namespace ov::profile

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace ov::profile;
  const std::string_view input(data, size);
  read_as<Process>(FileKind::process, input);
  read_as<Manifest>(FileKind::manifest, input);
  read_as<Topology>(FileKind::topology, input);
  read_as<Collection>(FileKind::collection, input);
  return 0;
}
