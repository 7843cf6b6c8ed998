// Turns the locations of a process's tree that are in no binary into the profile's named frames: the records
// of the shared table of names, and generated code whose name is published.
#pragma once

#include <map>
#include <unordered_map>

#include "collector/generated/generated_code.h"
#include "collector/python/line_table.h"
#include "collector/python/scopes.h"
#include "collector/shared_view.h"

namespace ov::collector {

class FrameNames {
 public:
  struct Line {
    std::uint32_t frame;  // Into Process::named_frames.
    std::uint32_t line;
  };

  FrameNames(const SharedView& view, const ProcessFolder& process);

  // Call it before each batch of samples is turned into contexts.
  void begin_batch() { generated_.mark_stale(); }
  // Nothing for a location that has no name.
  std::optional<Line> at(sampler::CodeLocation location);

  // Those added since the last call.
  std::vector<profile::NamedFrame> take_new() { return std::exchange(new_, {}); }

 private:
  struct Decoded {
    std::uint32_t frame;
    std::optional<PythonLines> lines;  // Without them a position is a line.
  };

  Decoded decode(std::uint32_t record);
  std::string qualified_name(const profile::NamedFrame& frame);
  std::uint32_t number(profile::NamedFrame frame);

  const SharedView& view_;
  const ProcessFolder& process_;
  GeneratedCode generated_;
  std::unordered_map<std::uint32_t, Decoded> records_;
  std::map<std::string, PythonScopes> scopes_;  // By file.
  std::map<std::tuple<NamedFrameKind, std::string, std::string, std::uint32_t>, std::uint32_t> numbers_;
  std::vector<profile::NamedFrame> new_;
};

}  // namespace ov::collector
