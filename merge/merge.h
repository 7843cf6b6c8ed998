#pragma once

#include <filesystem>

#include "analysis/options.h"

namespace ov::merge {

// Rank 0 of MPI_COMM_WORLD calls lead(), and every other rank follow(). lead() returns the number of process
// files. It throws profile::Error only once the others are free to return.
std::size_t lead(const std::filesystem::path& folder, const analysis::Options& options);
void follow(const analysis::Options& options);

}  // namespace ov::merge
