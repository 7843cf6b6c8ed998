// Keeps the rows few in a job whose files have many names that differ by more than their numbers.
#pragma once

#include "analysis/io/io_sums.h"

namespace ov::analysis {

// Puts * for the names in each folder that has more than `most_names` of one sort. Folders are one sort, and
// so are the files with one extension, or all files if `most_names` is under threshold::names_in_folder.
//
// A sort that already has a * is folded whole. So folding some of the paths first, and then all of them, has
// the same result as folding once. Afterwards several files may have the same pattern.
void fold_crowded_folders(std::vector<FileSums>& files, std::uint32_t most_names);

}  // namespace ov::analysis
