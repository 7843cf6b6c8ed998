// The hot loops: what each does, how fast it ran, what limits it, and what a change would be worth.
// docs/loops.md defines the figures. "An iteration" is one of the source loop, and rates are of one thread.
#pragma once

#include <array>

#include "analysis/model/basics.h"
#include "profile/loops/hot_loop.h"

namespace ov::analysis {

using profile::AccessPattern;
using profile::Frequency;

// What an iteration does, on the path that has most samples.
struct OperationCounts {
  double instructions = 0;
  double flops = 0;
  double bytes_loaded = 0;  // From arrays: neither constants nor spills.
  double bytes_stored = 0;
  double calls = 0;
  double branches = 0;  // Beside the one that repeats the loop.
  double divisions = 0;
  double square_roots = 0;
  double gathers = 0;  // And scatters.
  double spills = 0;   // Loads and stores of fixed places on the stack.
};

struct ArrayAccess {
  bool is_store = false;
  AccessPattern pattern = AccessPattern::regular;
  std::uint32_t element_bytes = 0;
  std::optional<std::int64_t> stride_bytes;
  std::optional<std::uint64_t> footprint_bytes;
  std::optional<std::uint32_t> cache_level;  // The first that holds the footprint. 0 for main memory.
  std::uint32_t line = 0;
  bool wastes_cache_lines = false;  // It uses a quarter or less of what it brings in.
  // The same as `cache_level`, of what it is seen to cover before it comes back to any of it.
  std::optional<std::uint32_t> swept_level;
};

enum class LoopLimit : std::uint8_t {
  dependency_chain,
  division,
  arithmetic,
  loads,
  stores,
  instructions,  // Their number, or work on general registers.
  memory,
  strided_access,
  indirect_access,
  short_loop,
  branches,
  calls,
};

inline constexpr std::array<std::string_view, 12> loop_limit_names{
    "dependency chain", "division",       "arithmetic",      "loads",      "stores",   "instructions",
    "memory",           "strided access", "indirect access", "short loop", "branches", "calls"};

enum class ChainKind : std::uint8_t {
  reduction,       // A sum, product, minimum or maximum, whose order could change.
  through_memory,  // The same, in a variable that is stored and loaded again in each iteration.
  recurrence,
  pointer_chase,
};

enum class WhatIf : std::uint8_t {
  no_scalar_integer,
  arithmetic_vectorised,
  fully_vectorised,
  arithmetic_only
};

inline constexpr std::array<std::string_view, 4> what_if_names{"no_scalar_integer", "arithmetic_vectorised",
                                                               "fully_vectorised", "arithmetic_only"};

// The least cycles for an iteration of the machine loop, with its data in the first cache.
struct LoopBound {
  double cycles = 0;
  double port_cycles = 0;  // Without the dependency chain.
  LoopLimit cause = LoopLimit::instructions;
  std::string port;  // The busiest, by the processor model's name. Empty if that is the front end.
  double chain_cycles = 0;
  ChainKind chain_kind = ChainKind::recurrence;
  std::array<double, what_if_names.size()> what_if_cycles{};
  double cycles_with_reciprocals = 0;  // If divisions by what the loop doesn't change were multiplications.
  double cycles_with_split_chain = 0;  // Vectorised at the baseline's width, with one partial result a lane.
};

// Why a loop is scalar, as far as its code shows.
enum class Obstacle : std::uint8_t {
  unknown,
  call,
  errno_check,
  branch,
  indirect_access,
  stride,
  uncounted,
  reduction
};

struct AssemblyLine {
  std::uint64_t address = 0;
  std::string text;
  std::uint32_t file = none;
  std::uint32_t line = 0;
  Frequency frequency = Frequency::always;
  bool is_on_chain = false;
  double coverage_pct = 0;
  double with_callees_pct = 0;
};

enum class RateSource : std::uint8_t { registers, regions, counters };

inline constexpr std::array<std::string_view, 3> rate_source_names{"registers", "regions", "counters"};

struct HotLoop {
  std::uint32_t loop = 0;  // Into Model::loops.
  Micros time = 0;         // In its own instructions: neither in nested loops nor in callees.
  Micros in_callees = 0;
  Micros in_math_library = 0;  // A part of that.
  double coverage_pct = 0;
  double with_callees_pct = 0;
  double wall_time = 0;  // What the run would gain if `time` were 0.

  // The rest is unknown or empty if the experiment lacks its code.
  std::vector<AssemblyLine> assembly;  // In order of address.
  // Source iterations in one of the machine loop.
  std::optional<std::uint32_t> unrolled;
  std::optional<OperationCounts> operations;
  bool has_fixed_work = false;       // Every iteration does the same arithmetic, and calls nothing.
  std::optional<double> vector_pct;  // Of its arithmetic instructions.
  std::optional<std::uint32_t> vector_bits;
  std::optional<double> flops_per_byte;
  std::string hottest_callee;
  Obstacle obstacle = Obstacle::unknown;

  std::optional<double> trip_count;
  bool has_fixed_trip_count = false;
  std::vector<ArrayAccess> accesses;
  std::optional<std::uint64_t> footprint_bytes;  // Of all its arrays.
  std::optional<std::uint32_t> cache_level;
  std::optional<std::uint32_t> swept_level;  // As in ArrayAccess, of all its arrays.
  std::optional<double> access_efficiency_pct;
  // The loop around it, into Model::loops, that walks its strided arrays in order.
  std::uint32_t better_inner_loop = none;

  std::optional<RateSource> rate_source;
  std::optional<double> iterations_per_s;
  std::optional<double> cycles_per_iteration;
  std::optional<double> gigaflops;
  std::optional<double> gigabytes_per_s;

  std::optional<LoopBound> bound;
  std::optional<LoopLimit> limit;
  // For an iteration of the machine loop. The first is measured, in its own instructions. The second is the
  // least that its bytes take to arrive from where they are.
  std::optional<double> own_cycles;
  double memory_cycles = 0;
  double memory_cycles_in_order = 0;  // The same, if it used all of each cache line.

  // From cycles of the machine loop.
  std::optional<double> per_iteration(double cycles) const {
    return unrolled ? std::optional(cycles / *unrolled) : std::nullopt;
  }
  // The share of its time that would go if its bound were `cycles`. It needs a bound.
  double gain_at(double cycles) const;
};

// One line of a roofline plot, for one thread.
struct Roof {
  std::string name;
  std::optional<double> gigaflops;
  std::optional<double> gigabytes_per_s;
  bool is_measured = false;  // Otherwise it is the processor model's.
};

struct WhatIfTotal {
  std::optional<double> speedup;  // Of the whole run.
  std::optional<std::uint32_t> loops_for_80_pct;
};

// The figures of ONE View's first page.
struct GlobalFigures {
  std::optional<double> in_loops_pct;
  std::optional<double> in_innermost_loops_pct;
  std::optional<double> in_user_code_pct;
  std::optional<double> perfect_runtimes_speedup;
  std::optional<double> perfect_balance_speedup;
  std::array<WhatIfTotal, what_if_names.size()> what_if;
  std::optional<double> access_efficiency_pct;
  std::optional<double> affinity_stability_pct;
  // Of the time in the application's own modules whose options are recorded.
  std::optional<double> good_options_pct;
  std::vector<std::string> missing_options;
  std::optional<double> with_rate_pct;  // Of the hot loops' time.
};

struct HotLoops {
  std::vector<HotLoop> loops;  // Hottest first.
  std::vector<std::string> files;
  std::optional<profile::Processor> processor;  // Unknown if the scope has none, or several kinds.
  std::string processor_model;                  // LLVM's name for it.
  std::string why_no_bounds;                    // A sentence, or empty.
  std::vector<Roof> roofs;
  GlobalFigures global;
};

}  // namespace ov::analysis
