// The numbers that decide what a report says about files. docs/io.md explains them.
#pragma once

#include <cstdint>

namespace ov::analysis::threshold {

// A read or write of at most this size is small. The C library's buffers hold at least four of them.
inline constexpr std::uint64_t small_transfer_bytes = 1024;
// Every program makes a few small reads and writes, so fewer show nothing.
inline constexpr std::uint64_t least_small_transfers = 100;
// A small file that is read or written whole has no calls to gather, so a file needs this many for each open.
inline constexpr std::uint64_t small_transfers_per_open = 4;
// `small_io` stands for a finding about kernel time or blocked time if it explains this share of that time.
inline constexpr double explains_io_time = 0.5;

// A job with more rows of files than this has its crowded folders folded. One process has fewer.
inline constexpr std::uint32_t file_rows = 5000;
// A folder is crowded if it has more names of one sort. The number is lowered if that leaves too many rows.
inline constexpr std::uint32_t names_in_folder = 256;

}  // namespace ov::analysis::threshold
