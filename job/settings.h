// The collection options, as OVCOLLECT_* variables carry them to every process of a job.
//
// This folder runs inside the application too: it uses libc only, and never throws.
#pragma once

#include <cstdint>

#include "base/kinds.h"

namespace ov::job {

// Strings point into the environment, and are empty where a variable is not set.
struct Settings {
  const char* folder = "";        // OVCOLLECT_XP
  double rate_hz = 193;           // OVCOLLECT_RATE
  bool is_rate_fixed = false;     // The user gave a rate.
  Engine engine = Engine::none;   // OVCOLLECT_ENGINE
  const char* events = "";        // OVCOLLECT_EVENT: NAME[@PERIOD], separated by commas
  const char* presets = "";       // OVCOLLECT_PROFILE, separated by commas. OVCOLLECT_WITH_FLOPS adds FLOPS
  double delay_s = 0;             // OVCOLLECT_DELAY
  const char* sample_ranks = "";  // OVCOLLECT_SAMPLE_RANKS
  bool replace = false;           // OVCOLLECT_REPLACE
  bool no_mpi_counts = false;     // OVCOLLECT_NO_MPI_COUNTS
  bool no_io_counts = false;      // OVCOLLECT_NO_IO_COUNTS
  bool timings = false;           // OVCOLLECT_TIMINGS
  bool quiet = false;             // OVCOLLECT_QUIET
  // For the first bad value, which keeps its default: one line with the cause and the remedy. Else empty.
  char error[256] = "";
};

Settings read_settings();

// Whether a list such as "0,4-7" holds the rank. The empty list holds all.
bool list_holds(const char* list, std::uint32_t rank);

}  // namespace ov::job
