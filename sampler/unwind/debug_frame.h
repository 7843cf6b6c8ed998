// The unwind tables of code that was built with -g -fno-asynchronous-unwind-tables. They are in .debug_frame,
// which the loader doesn't map and which has no index. So the first frame of a module that .eh_frame doesn't
// cover has the section copied from the module's file, and indexed.
#pragma once

#include <atomic>

#include "sampler/unwind/cfi.h"
#include "sampler/unwind/modules.h"

namespace ov::sampler {

// Lives in zeroed memory.
class DebugFrames {
 public:
  // Empty if the module has no such section, or if its file is gone or has changed.
  UnwindTable table_of(const LoadedModule& module, const Segment& segment);

 private:
  struct Copy;

  static const Copy* copy_from_file(const LoadedModule& module, const Segment& segment);

  std::atomic<const Copy*> copies_[max_modules];  // By module number. Null until the file has been looked at.
};

}  // namespace ov::sampler
