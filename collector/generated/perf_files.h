// The two files in which run-time systems describe generated code to perf. Linux specifies them in
// tools/perf/Documentation: jit-interface.txt and jitdump-specification.txt. Both only grow.
#pragma once

#include <string_view>

#include "collector/generated/code_map.h"

namespace ov::collector {

// Each `read` takes what has not been used so far, and returns how many bytes it used. It leaves a line or a
// record that is not whole yet.

// /tmp/perf-PID.map has lines of `START SIZE name`, in hexadecimal.
class PerfMapReader {
 public:
  std::size_t read(std::string_view bytes, CodeMap& code);
};

// jit-PID.dump has binary records, with source lines too.
class JitDumpReader {
 public:
  std::size_t read(std::string_view bytes, CodeMap& code);

 private:
  void read_lines(std::string_view body);

  bool has_header_ = false;
  // A function's lines come just before its code.
  std::uint64_t described_address_ = 0;
  GeneratedFunction described_;
};

}  // namespace ov::collector
