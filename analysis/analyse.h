#pragma once

#include <filesystem>

#include "analysis/model.h"
#include "analysis/options.h"

namespace ov::analysis {

struct Experiment;
struct Sums;

// Reads an experiment, finished or not. Damage that leaves something to report is in Quality::warnings.
// Throws profile::Error if the folder is no experiment, or if nothing in it is in the scope.
Model analyse(const std::filesystem::path& folder, const Options& options = {});

// The last step of that, for sums of all the experiment's files that were made with the same options.
Model build_model(const Experiment& experiment, Sums sums, const Options& options);

}  // namespace ov::analysis
