#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/loops/loop_tables.h"
#include "report/text.h"

namespace ov::report {
namespace {

using analysis::ChainKind;
using analysis::HotLoop;
using analysis::Model;
using analysis::Obstacle;

constexpr const char* reduction_advice =
    "Mark the loop \"omp simd reduction\" and build with -fopenmp-simd, or keep several partial sums. "
    "Either changes the rounding.";

// The sentences that the findings about one loop share.
class LoopWords {
 public:
  LoopWords(const Model& model, const analysis::LoopEvidence& found)
      : hot(model.hot_loops.loops[found.hot_loop]),
        loop(model.loops[hot.loop]),
        options(analysis::build_options(model.functions[loop.function].producer)),
        model_(model),
        found_(found) {}

  // "Loop 1 of solve (solver.c:5) has 61.20% of the time, and takes 14.00 cycles an iteration where 2.00 are
  // possible".
  std::string opening(bool compares = false) const {
    std::string text = fmt::format("Loop {} of {} has {} of the time", loop.number,
                                   location_text(model_, {loop.function, loop.file, loop.first_line}),
                                   percent_text(hot.coverage_pct));
    if (hot.cycles_per_iteration)
      text +=
          fmt::format(", and takes {} cycles an iteration", cell_text(hot.cycles_per_iteration, Unit::ratio));
    if (hot.cycles_per_iteration && hot.bound && compares)
      text += fmt::format(" where {} are possible", cycles(hot.bound->cycles));
    return text;
  }

  std::string cycles(double of_machine_loop) const {
    return cell_text(hot.per_iteration(of_machine_loop), Unit::ratio);
  }

  // The options for vectors that it is not known to have, as "Build with -O3". Empty if it has them.
  std::string build_advice() const {
    Words missing;
    if (!options.has_o3 && !options.clang) missing.emplace_back("-O3");
    if (!options.has_target) missing.emplace_back("-march=native");
    if (hot.obstacle == Obstacle::errno_check) missing.emplace_back("-fno-math-errno");
    if (missing.empty()) return "";
    return fmt::format("{} with {}", options.recorded ? "Build" : "Make sure that it is built",
                       fmt::join(missing, " "));
  }

  std::string ask_compiler() const {
    return fmt::format("ask the compiler what stops it{}", options.gcc ? " (-fopt-info-vec-missed)"
                                                           : options.clang
                                                               ? " (-Rpass-analysis=loop-vectorize)"
                                                               : "");
  }

  Wording wording(std::string title, std::string evidence, std::string advice,
                  const Words& columns = {}) const {
    if (found_.has_others) evidence += " Other loops have the same limit.";
    Link link = link_to_function(model_, loop.function, columns);
    link.view = "loops";
    link.address = fmt::format("#loops?loop={}", found_.hot_loop);
    return {std::move(title), std::move(evidence), std::move(advice), std::move(link), loop.function};
  }

  const HotLoop& hot;
  const analysis::Loop& loop;
  const analysis::BuildOptions options;

 private:
  const Model& model_;
  const analysis::LoopEvidence& found_;
};

std::string_view obstacle_text(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::call:
      return "It makes a call in each iteration.";
    case Obstacle::errno_check:
      return "Its square root checks for an error, to set errno.";
    case Obstacle::branch:
      return "It has a branch.";
    case Obstacle::indirect_access:
      return "It reaches an array through an index that it loads or computes.";
    case Obstacle::stride:
      return "Its elements are not next to one another in memory.";
    case Obstacle::uncounted:
      return "Its number of iterations is not known when it starts.";
    case Obstacle::reduction:
      return "It keeps a running result, which the compiler may not reorder.";
    default:
      return "Its code shows nothing in the way of vectors.";
  }
}

std::string vectorising_advice(const LoopWords& words) {
  switch (words.hot.obstacle) {
    case Obstacle::call:
      return "Let the compiler inline the callee (define it in the same file, or use -flto), or move the "
             "call out of the loop.";
    case Obstacle::branch:
      return "Write the branch as a choice between two values, or split the loop, and mark it \"omp simd\".";
    case Obstacle::indirect_access:
      return "Order the data so that the loop walks it directly, or copy it into contiguous arrays first.";
    case Obstacle::stride:
      return "Keep each field in an array of its own, so that the loop reads neighbouring elements.";
    case Obstacle::uncounted:
      return "Give the loop one exit and a count that is fixed before it starts.";
    case Obstacle::reduction:
      return (words.build_advice().empty() ? "" : words.build_advice() + ". ") + reduction_advice;
    default:
      const std::string build = words.build_advice();
      return fmt::format("{}f its arrays don't overlap, say so with restrict or \"omp simd\"; otherwise {}.",
                         build.empty() ? "I" : build + ". If it stays scalar and i", words.ask_compiler());
  }
}

}  // namespace

Wording word(const Model& model, const analysis::StridedAccess& found) {
  const LoopWords words(model, found);
  const auto width = [](const analysis::ArrayAccess& access) {
    return access.wastes_cache_lines ? std::abs(*access.stride_bytes) : 0;
  };
  const analysis::ArrayAccess& access = *std::ranges::max_element(words.hot.accesses, {}, width);
  std::string advice =
      "Store the data so that the loop walks it in order: transpose the array, or keep each field in an "
      "array of its own.";
  if (words.hot.better_inner_loop != analysis::none) {
    const analysis::Loop& outer = model.loops[words.hot.better_inner_loop];
    advice = outer.first_line != 0 && outer.first_line < words.loop.first_line
                 ? fmt::format("Swap the loops at lines {} and {}", outer.first_line, words.loop.first_line)
                 : fmt::format("Swap it with loop {} around it", outer.number);
    advice += ", so that the inner one walks memory in order.";
  }
  return words.wording(
      "A hot loop strides through memory",
      fmt::format("{}. It {} an array with a stride of {} bytes, and so uses little of each cache line.",
                  words.opening(true), access.is_store ? "writes" : "reads",
                  cell_text(access.stride_bytes, Unit::count)),
      advice);
}

Wording word(const Model& model, const analysis::ChainedLoop& found) {
  const LoopWords words(model, found);
  const ChainKind kind = words.hot.bound->chain_kind;
  const char* const waits_for = kind == ChainKind::pointer_chase ? "an address that the one before loads"
                                : kind == ChainKind::through_memory
                                    ? "a sum that the one before stores to memory"
                                : kind == ChainKind::reduction ? "the running sum of the one before"
                                                               : "a result of the one before";
  const std::string reduce = reduction_advice;
  return words.wording(
      "A hot loop waits for its own results",
      fmt::format("{}. Each iteration waits for {}{}.", words.opening(), waits_for,
                  words.hot.unrolled
                      ? fmt::format(". By the processor's model that takes {} cycles, and the other work {}",
                                    words.cycles(words.hot.bound->chain_cycles),
                                    words.cycles(words.hot.bound->port_cycles))
                      : ""),
      kind == ChainKind::reduction        ? reduce
      : kind == ChainKind::through_memory ? "Sum in a local variable, and store it after the loop. " + reduce
      : kind == ChainKind::pointer_chase
          ? "Keep the elements in an array, or follow several lists at once."
          : "Work on several independent cases in one iteration, so that their chains overlap.");
}

Wording word(const Model& model, const analysis::SlowArithmetic& found) {
  const LoopWords words(model, found);
  const HotLoop& hot = words.hot;
  if (hot.limit == analysis::LoopLimit::calls) {
    return words.wording("A hot loop spends its time in the maths library",
                         fmt::format("{}. With what it calls it has {}, most of all in {}.", words.opening(),
                                     percent_text(hot.with_callees_pct), hot.hottest_callee),
                         "Call it less: reuse results, and write small whole powers as products. With -O3 "
                         "-ffast-math, the compiler can call vector versions.",
                         {"with_callees_pct", "hottest_callee"});
  }
  const bool has_roots = hot.operations && hot.operations->square_roots > 0,
             divides = !hot.operations || hot.operations->divisions > 0;
  std::string advice =
      "Do fewer of them: share one reciprocal among the divisions by a value, or use single precision where "
      "that will do.";
  if (!hot.vector_pct) {
    advice =
        "Make the divisor a constant or a power of two, or keep a counter that wraps instead of taking a "
        "remainder.";
  } else if (analysis::gains_by_reciprocals(hot)) {
    advice =
        "The divisor is the same in every iteration: multiply by its reciprocal, which changes the rounding.";
  } else if (analysis::only_lacks_options(hot) &&
             hot.vector_bits.value_or(0) < model.hot_loops.processor->vector_bits) {
    const std::string build = words.build_advice();
    advice = fmt::format(
        "The divider handles a whole vector in about the time of one number. {} it \"omp simd{}\", with "
        "-fopenmp-simd, if it stays scalar.",
        build.empty() ? "Mark" : build + ", and mark",
        hot.obstacle == Obstacle::reduction ? " reduction" : "");
  }
  return words.wording(
      "A hot loop waits for the divider",
      fmt::format("{}. Its {} keep the divider busy{}.", words.opening(),
                  has_roots && divides ? "divisions and square roots"
                  : has_roots          ? "square roots"
                                       : "divisions",
                  hot.unrolled ? fmt::format(", for {} cycles an iteration by the processor's model",
                                             words.cycles(hot.bound->port_cycles))
                               : ""),
      advice);
}

Wording word(const Model& model, const analysis::MemoryBound& found) {
  const LoopWords words(model, found);
  const HotLoop& hot = words.hot;
  const bool is_indirect = hot.limit == analysis::LoopLimit::indirect_access;
  return words.wording(
      "A hot loop waits for memory",
      fmt::format(
          "{}. It covers {}{}, which {}.", words.opening(true), cell_text(hot.footprint_bytes, Unit::bytes),
          is_indirect           ? " in an order that its data decides"
          : hot.gigabytes_per_s ? fmt::format(" at {} GB/s", cell_text(hot.gigabytes_per_s, Unit::ratio))
                                : "",
          hot.cache_level.value_or(0) == 0 ? "no cache holds"
                                           : fmt::format("fits only in {}", cache_name(hot.cache_level))),
      is_indirect ? "Number the data so that what is used together lies together, for example by sorting it "
                    "or by cells."
                  : "Move fewer bytes: fuse the loops that pass over the same arrays, work on blocks that "
                    "fit in a cache, or use a "
                    "smaller type. Wider vectors will not help.",
      {"gbytes_per_s", "footprint_bytes", "data_in"});
}

Wording word(const Model& model, const analysis::NarrowVectors& found) {
  const LoopWords words(model, found);
  return words.wording(
      "Hot loops use narrow vectors",
      fmt::format("{}. Its vectors have {} bits, and the processor's have {}.", words.opening(),
                  *words.hot.vector_bits, model.hot_loops.processor->vector_bits),
      "Build with -march=native, or with the name of the compute nodes' processor.", {"vector_bits"});
}

Wording word(const Model& model, const analysis::ShortLoop& found) {
  const LoopWords words(model, found);
  return words.wording(
      "A hot loop is too short to run well",
      fmt::format(
          "{}. It ends after {}{} iterations, so starting and ending it costs about as much as its work.",
          words.opening(), words.hot.has_fixed_trip_count ? "" : "about ",
          cell_text(words.hot.trip_count, Unit::count)),
      words.hot.has_fixed_trip_count
          ? "Make its trip count a constant, so that the compiler unrolls it in full; or make a longer loop "
            "the inner one."
          : "Make a longer loop the inner one, or merge it with the loop around it.",
      {"trip_count"});
}

Wording word(const Model& model, const analysis::ScalarLoop& found) {
  const LoopWords words(model, found);
  return words.wording(
      "A hot loop is not vectorised",
      fmt::format("{}. Its arithmetic is scalar, and memory's bandwidth is not its limit. {}",
                  words.opening(), obstacle_text(words.hot.obstacle)),
      vectorising_advice(words), {"vector_pct"});
}

}  // namespace ov::report
