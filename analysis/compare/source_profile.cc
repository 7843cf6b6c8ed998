// Times add up exactly. Figures over threads, such as the slowest thread's time, were kept for the machine's
// functions and loops only. A part of one gets its share of them, and parts that are joined add theirs.
#include "analysis/compare/source_profile.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "analysis/compare/builds.h"

namespace ov::analysis {
namespace {

// Adds the part of `whole` that took `time`.
void add_part(CodeFigures& sum, const CodeFigures& whole, Micros time) {
  if (sum.time == 0 && time == whole.time) {
    sum = whole;
    return;
  }
  const double share = percent(time, whole.time) / 100;
  const auto add = [share](std::uint64_t& total, std::uint64_t more) {
    total += std::llround(share * static_cast<double>(more));
  };
  sum.time += time;
  for (const auto member : {&CodeFigures::exclusive, &CodeFigures::samples, &CodeFigures::max_inclusive,
                            &CodeFigures::max_exclusive})
    add(sum.*member, whole.*member);
  for (const auto member :
       {&CodeFigures::coverage_pct, &CodeFigures::exclusive_coverage_pct, &CodeFigures::max_thread_pct,
        &CodeFigures::inclusive_wrt_wall, &CodeFigures::exclusive_wrt_wall, &CodeFigures::scaling_time})
    sum.*member += share * whole.*member;
  for (std::size_t i = 0; i < whole.categories.size(); ++i) add(sum.categories[i], whole.categories[i]);
  for (std::size_t i = 0; i < whole.amounts.size(); ++i) add(sum.amounts[i], whole.amounts[i]);
  sum.threads = std::max(sum.threads, time > 0 ? whole.threads : 0);
  sum.coverage_deviation_pct = sum.time_deviation = std::nullopt;
  sum.discarded = sum.discarded && whole.discarded;
}

// Copies of one loop, such as its vector part and its remainder, may each lack its first or last line.
bool are_copies(const Loop& first, const Loop& second) {
  const auto holds = [](const Loop& outer, const Loop& inner) {
    return outer.first_line <= inner.first_line && inner.last_line <= outer.last_line;
  };
  return first.file != none && first.file == second.file && (holds(first, second) || holds(second, first));
}

const Inlining& inlining_of(const Model& model) {
  if (!model.inlining) throw std::logic_error("a run was analysed without Options::inlining");
  return *model.inlining;
}

class SourceProfileBuilder {
 public:
  SourceProfileBuilder(const Model& model, const Builds& builds)
      : model_(model), inlining_(inlining_of(model)), builds_(builds), function_at_(model.functions.size()) {}

  SourceProfile build() {
    add_functions();
    add_inlined_functions();
    add_loops();
    add_times();
    add_callees();
    result_.loop_at = std::move(loop_at_);
    return std::move(result_);
  }

 private:
  CodeFigures no_time() const {
    return {.categories = CategoryTimes(model_.categories.size()),
            .amounts = Amounts(model_.metrics.size()),
            .discarded = true};
  }

  // The function of that name and file in `origin`'s binary, which is added if it is new.
  std::uint32_t function_named(std::string_view name, std::uint32_t file, std::uint32_t line,
                               std::uint32_t origin) {
    const Function& machine = model_.functions[origin];
    const std::uint32_t apart = builds_.was_rebuilt(model_, machine) ? none : origin;
    const auto [entry, is_new] =
        named_.try_emplace({machine.module, name, file, apart}, result_.functions.size());
    if (!is_new) return entry->second;
    Function& added = result_.functions.emplace_back(machine);
    if (name != machine.name) added.callers.clear();
    added.name = name, added.file = file, added.line = line, added.figures = no_time();
    added.loops.clear();
    result_.model_functions.push_back(origin);
    result_.inlined.emplace_back();
    return entry->second;
  }

  // Bodies come last, so that a function that they join has its own line.
  void add_functions() {
    for (const bool bodies : {false, true}) {
      for (std::uint32_t i = 0; i < model_.functions.size(); ++i) {
        const Function& function = model_.functions[i];
        if (builds_.joins_parent(model_, function) != bodies) continue;
        const std::string_view name =
            bodies ? without_openmp_suffix(function.name) : std::string_view(function.name);
        function_at_[i] = function_named(name, function.file, function.line, i);
      }
    }
  }

  std::uint32_t owner(std::uint32_t holder, std::uint32_t inlined) const {
    return inlined == none ? function_at_[holder] : inlined_owners_[inlined];
  }

  // A function that every run inlined stays a part of its caller, as in a report on one run.
  void add_inlined_functions() {
    for (const InlinedFunction& inlined : inlining_.functions) {
      const Builds::Definition* definition = builds_.definition_of(model_, inlined);
      if (definition == nullptr) {
        const bool is_nested = inlined.parent != none && !kept_callees_[inlined.parent].empty();
        inlined_owners_.push_back(owner(inlined.holder, inlined.parent));
        kept_callees_.push_back(is_nested ? kept_callees_[inlined.parent] : std::string_view(inlined.name));
      } else {
        inlined_owners_.push_back(
            function_named(definition->name, inlined.file, definition->line, inlined.holder));
        kept_callees_.emplace_back();
        inlined_frames_[{inlined.holder, inlined.name}] = inlined_owners_.back();
      }
    }
  }

  void add_loops() {
    for (std::uint32_t i = 0; i < model_.loops.size(); ++i) {
      Loop loop = model_.loops[i];
      const bool was_rebuilt = builds_.was_rebuilt(model_, model_.functions[loop.function]);
      loop.function = owner(loop.function, inlining_.loop_origins[i]);
      while (loop.parent != none && result_.loops[loop_at_[loop.parent]].function != loop.function)
        loop.parent = model_.loops[loop.parent].parent;
      if (loop.parent != none) loop.parent = loop_at_[loop.parent];
      std::vector<std::uint32_t>& siblings =
          loop.parent == none ? result_.functions[loop.function].loops : result_.loops[loop.parent].loops;
      const auto copy = std::ranges::find_if(siblings, [&](std::uint32_t sibling) {
        return was_rebuilt && are_copies(result_.loops[sibling], loop);
      });
      loop_at_.push_back(copy != siblings.end() ? *copy : result_.loops.size());
      if (copy != siblings.end()) continue;
      siblings.push_back(loop_at_.back());
      loop.loops.clear();
      loop.figures = no_time();
      result_.loops.push_back(std::move(loop));
      result_.model_loops.push_back(i);
    }
  }

  void add_times() {
    // By function of the source, and by the machine's function and loop that give its figures over threads.
    std::map<std::array<std::uint32_t, 3>, Micros> function_times;
    std::vector<Micros> loop_times(model_.loops.size());
    std::vector<bool> is_split(model_.functions.size());
    for (const CodePart& part : inlining_.parts) {
      if (owner(part.function, part.inlined) != function_at_[part.function]) is_split[part.function] = true;
    }
    for (const CodePart& part : inlining_.parts) {
      const std::uint32_t function = owner(part.function, part.inlined);
      std::uint32_t outermost = none;
      for (std::uint32_t loop = part.loop; loop != none; loop = model_.loops[loop].parent) {
        if (result_.loops[loop_at_[loop]].function != function) continue;
        loop_times[loop] += part.time;
        outermost = loop;
      }
      function_times[{function, part.function, is_split[part.function] ? outermost : none}] += part.time;
      if (part.inlined != none && !kept_callees_[part.inlined].empty())
        result_.inlined[function][std::string(kept_callees_[part.inlined])] += part.time;
    }
    for (const auto& [key, time] : function_times) {
      const auto [function, holder, loop] = key;
      add_part(result_.functions[function].figures,
               loop == none ? model_.functions[holder].figures : model_.loops[loop].figures, time);
    }
    for (std::size_t i = 0; i < loop_times.size(); ++i)
      add_part(result_.loops[loop_at_[i]].figures, model_.loops[i].figures, loop_times[i]);
  }

  void add_callees() {
    const Tree& tree = model_.tree;
    for (const Frame& frame : tree.frames) {
      const auto inlined = inlined_frames_.find({frame.function, frame.name});
      result_.frames.push_back(frame.kind == FrameKind::function && frame.function != none
                                   ? function_at_[frame.function]
                               : inlined != inlined_frames_.end() ? inlined->second
                                                                  : none);
    }
    for (Function& function : result_.functions) function.with_callees = 0;
    std::vector<std::uint32_t> counted_until(result_.functions.size());  // Recursion counts once.
    for (std::uint32_t i = 0; i < tree.nodes.size(); ++i) {
      const std::uint32_t function = result_.frames[tree.nodes[i].frame];
      if (function == none || i < counted_until[function]) continue;
      counted_until[function] = tree.nodes[i].end;
      result_.functions[function].with_callees += tree.nodes[i].total;
    }
    for (Function& function : result_.functions) {
      function.with_callees = std::max(function.with_callees, function.figures.time);
      function.with_callees_pct = percent(function.with_callees, model_.total);
    }
  }

  const Model& model_;
  const Inlining& inlining_;
  const Builds& builds_;
  SourceProfile result_;
  // From the model's numbering to the result's.
  std::vector<std::uint32_t> function_at_;
  std::vector<std::uint32_t> loop_at_;
  // For each inlined function: whose time it is and, unless it is its own, that function's callee that led to
  // it.
  std::vector<std::uint32_t> inlined_owners_;
  std::vector<std::string_view> kept_callees_;
  std::map<std::tuple<std::uint32_t, std::string_view, std::uint32_t, std::uint32_t>, std::uint32_t> named_;
  std::map<std::pair<std::uint32_t, std::string_view>, std::uint32_t> inlined_frames_;
};

}  // namespace

std::vector<SourceProfile> source_profiles(std::span<const Model* const> models) {
  const Builds builds(models);
  std::vector<SourceProfile> profiles;
  for (const Model* model : models) profiles.push_back(SourceProfileBuilder(*model, builds).build());
  return profiles;
}

}  // namespace ov::analysis
