// `ovcollect scale`.
#pragma once

#include "launcher/scale/series.h"

namespace ov::launcher {

// As the user typed it.
struct ScaleRequest {
  SeriesLists lists;
  std::string config;
  Words command;
  Words collect_options;
  std::string folder;
  std::string submit;
  std::optional<std::uint32_t> repeats;
  bool weak = false;
  bool dry_run = false;
  bool replace = false;
  bool requeue = false;
  bool quiet = false;
};

// Returns the exit status. Throws profile::Error if the study can't begin.
int run_scale(const ScaleRequest& request);

}  // namespace ov::launcher
