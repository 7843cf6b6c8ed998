// Lays a series out in a study's folder, beside whatever an earlier attempt left there.
#pragma once

#include "analysis/compare/plan.h"
#include "launcher/scale/scale.h"

namespace ov::launcher {

// One repeat of one run, ready to start.
struct ScaleStep {
  analysis::Attempt attempt;
  std::string summary;  // Its variables and its command, in a line.
  std::string script;
  std::string submit;  // The shell text that queues it. Empty to run it here.
};

struct StudyLayout {
  std::filesystem::path folder;  // As the user would write it.
  analysis::StudyPlan plan;
  std::vector<ScaleStep> steps;
};

// Writes nothing. Throws profile::Error if the folder holds anything but a study that this one can continue.
StudyLayout lay_out_study(const ScaleRequest& request, const Series& series);

}  // namespace ov::launcher
