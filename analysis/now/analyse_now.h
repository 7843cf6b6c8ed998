// The model for --view now. A large job's profiles take seconds to read, and that view needs none of them.
#pragma once

#include <filesystem>

#include "analysis/model.h"

namespace ov::analysis {

// As analyse(). But for a large job that runs or was killed, only Model::now, the worlds and the run's size
// are filled in, and Now::is_alone says so.
Model analyse_now(const std::filesystem::path& folder, const Options& options);

}  // namespace ov::analysis
