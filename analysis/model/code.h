// Where the time went in the code: functions, loops, lines and the call tree.
#pragma once

#include "analysis/model/basics.h"
#include "profile/names.h"

namespace ov::analysis {

struct Module {
  std::string name;  // The file's name, without its folder.
  std::string path;
  std::string build_id;
  profile::BinaryState state = profile::BinaryState::read;
  Micros time = 0;
  double coverage_pct = 0;
};

// The columns that functions and loops share. Inclusive means with nested loops, never with callees. Kernel
// and blocked time belong to the function that entered the kernel.
struct CodeFigures {
  Micros time = 0;            // Inclusive, summed over threads.
  Micros exclusive = 0;       // Less that of its child loops.
  std::uint64_t samples = 0;  // Behind `time`, whose relative error is about 1 / sqrt(samples).
  double coverage_pct = 0;
  double exclusive_coverage_pct = 0;  // Coverage Excluding Loops.
  double max_thread_pct = 0;          // Max Thread Time / Walltime.
  Micros max_inclusive = 0;           // Over threads.
  Micros max_exclusive = 0;
  double inclusive_wrt_wall = 0;  // Coverage times Run::longest_thread.
  double exclusive_wrt_wall = 0;
  std::uint32_t threads = 0;
  std::optional<double>
      coverage_deviation_pct;  // Of its share of each thread's time. Unknown for one thread.
  std::optional<double> time_deviation;
  double scaling_time = 0;  // The mean over ranks of each rank's largest thread time in it.
  CategoryTimes categories;
  Amounts amounts;  // Inclusive. Blocked time is 0 under Clock::cpu.
  bool discarded =
      false;  // Under Model::threshold_pct in time and in every other metric. Tables leave it out.

  std::uint64_t amount(Metric metric) const { return amounts[index(metric)]; }
};

struct Caller {
  std::uint32_t function = none;
  Micros time = 0;  // The callee's, with its own callees.
  double pct = 0;   // Of the callee's with_callees.
};

struct Function {
  std::string name;
  std::uint32_t module = none;  // `none` for [kernel] and [blocked] with no caller, and for generated code.
  profile::FunctionKind kind = profile::FunctionKind::named;
  std::uint32_t file = none;
  std::uint32_t line = 0;
  std::string producer;  // Compilation Options. Empty if unknown.
  CodeFigures figures;
  Micros with_callees = 0;  // Counted once under recursion.
  double with_callees_pct = 0;
  Micros in_bytecode = 0;  // For Python: its user time in the evaluation loop itself, not in what that calls.
  // Each of these is hottest first.
  std::vector<std::uint32_t> loops;  // Its outermost ones, into Model::loops.
  std::vector<std::uint32_t> lines;  // Into Model::lines.
  std::vector<Caller> callers;
};

enum class LoopKind : std::uint8_t { single, innermost, in_between, outermost };

inline constexpr std::array<std::string_view, 4> loop_kind_names{"single", "innermost", "in between",
                                                                 "outermost"};

// Time in code that was inlined into a function or a loop.
struct InlinedShare {
  std::string name;
  Micros time = 0;
  double coverage_pct = 0;
};

struct Loop {
  std::string name;  // "Loop N - file:first-last - module".
  std::uint32_t function = 0;
  std::uint32_t parent = none;
  std::uint32_t number = 0;  // Its position among its function's loops.
  LoopKind kind = LoopKind::single;
  std::uint32_t file = none;
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
  // Of its own floating-point instructions. Unknown if it has none, and on processors other than x86-64.
  std::optional<double> vector_pct;
  std::optional<std::uint32_t> vector_bits;
  CodeFigures figures;
  std::vector<std::uint32_t> loops;   // Its children, hottest first.
  std::vector<InlinedShare> inlined;  // Callees inlined in it, outside its children. Hottest first.
};

// One source line within one function's machine code, so a line inlined into two functions is there twice.
// A line of an inlined callee has the time; the line of the call has it in with_callees.
struct Line {
  std::uint32_t function = 0;
  std::uint32_t file = 0;
  std::uint32_t line = 0;
  Micros time = 0;
  Micros with_callees = 0;
  std::uint64_t samples = 0;
  double coverage_pct = 0;
  double with_callees_pct = 0;
  Amounts amounts;  // Its own.
};

// Objects that have time, but less than the threshold.
struct Discarded {
  std::uint32_t count = 0;
  double coverage_pct = 0;
};

enum class FrameKind : std::uint8_t {
  root,
  function,
  inlined,
  kernel,   // "[kernel]", always a leaf.
  blocked,  // "[blocked]", always a leaf.
  marker,   // "[OpenMP idle]", "[OpenMP wait]", "[truncated]", "[Python]" and the like.
};

struct Frame {
  std::string name;
  FrameKind kind = FrameKind::root;
  std::uint32_t function = none;  // For an inlined call, the function that holds it.
};

struct Node {
  std::uint32_t parent = none;
  std::uint32_t frame = 0;
  std::uint32_t depth = 0;
  std::uint32_t end = 0;      // Its descendants are the nodes after it and before this one.
  std::uint8_t category = 0;  // Of its own time.
  Micros self = 0;
  Micros total = 0;
  std::uint64_t samples = 0;  // Its own.
};

// One tree for all threads, in depth-first order with the hottest child first. Node 0 is the root, which has
// no time of its own and is no part of any stack. It may be thousands of levels deep.
struct Tree {
  std::vector<Frame> frames;
  std::vector<Node> nodes;
  // By metric, then by node: each node's own amount. Empty for the times, and for what was not measured.
  std::vector<std::vector<std::uint64_t>> amounts;
};

}  // namespace ov::analysis
