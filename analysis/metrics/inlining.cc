// The chains of inlined calls, and which of them each loop and each part of the time belongs to.
#include "analysis/steps.h"

namespace ov::analysis {
namespace {

// Optimised code has stray lines of its neighbours, so the answer with the most time behind it is taken.
using TimeByAnswer = std::map<std::uint32_t, Micros>;

std::uint32_t likeliest(const TimeByAnswer& answers) {
  const auto best = std::ranges::max_element(answers, {}, [](const auto& entry) { return entry.second; });
  return best == answers.end() ? none : best->first;
}

class InliningFinder {
 public:
  InliningFinder(const CodeTable& code, const Model& model)
      : code_(code), model_(model), loop_origins_(model.loops.size()) {
    for (const Loop& loop : model.loops) loops_[{loop.function, loop.number}] = &loop - model.loops.data();
  }

  void add(const profile::Site& site, std::uint32_t function, Micros time) {
    const auto found =
        site.loop == none ? loops_.end() : loops_.find({function, code_.loops[site.loop].number});
    const std::uint32_t loop = found == loops_.end() ? none : found->second;
    std::vector<const profile::InlinedCall*> calls;
    for (std::uint32_t at = site.inlined; at != none; at = code_.inlined_calls[at].parent)
      calls.push_back(&code_.inlined_calls[at]);
    std::uint32_t inlined = none;
    for (; !calls.empty(); calls.pop_back()) {
      note_line(inlined, calls.back()->call_file, calls.back()->call_line, loop, time);
      inlined = callee(function, inlined, calls.back()->name);
    }
    note_line(inlined, site.file, site.line, loop, time);
    if (time > 0) parts_[{function, loop, inlined}] += time;
  }

  Inlining finish() {
    for (std::size_t i = 0; i < files_.size(); ++i) result_.functions[i].file = likeliest(files_[i]);
    for (const TimeByAnswer& origins : loop_origins_) result_.loop_origins.push_back(likeliest(origins));
    for (const auto& [key, time] : parts_) result_.parts.push_back({key[0], key[1], key[2], time});
    return std::move(result_);
  }

 private:
  std::uint32_t callee(std::uint32_t holder, std::uint32_t parent, const std::string& name) {
    const auto [entry, is_new] = callees_.try_emplace({holder, parent, name}, files_.size());
    if (is_new) {
      result_.functions.push_back({holder, parent, name});
      files_.emplace_back();
    }
    return entry->second;
  }

  // The line is one of `inlined`'s own, or of the holder's if that is `none`.
  void note_line(std::uint32_t inlined, std::uint32_t file, std::uint32_t line, std::uint32_t loop,
                 Micros time) {
    if (inlined != none) files_[inlined][file] += time;
    for (; loop != none; loop = model_.loops[loop].parent) {
      const Loop& around = model_.loops[loop];
      if (file == around.file && line >= around.first_line && line <= around.last_line)
        loop_origins_[loop][inlined] += time;
    }
  }

  const CodeTable& code_;
  const Model& model_;
  Inlining result_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> loops_;  // By function and number.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::string_view>, std::uint32_t> callees_;
  std::map<std::array<std::uint32_t, 3>, Micros> parts_;
  std::vector<TimeByAnswer> files_;
  std::vector<TimeByAnswer> loop_origins_;
};

}  // namespace

Inlining find_inlining(const Model& model, const Inputs& in) {
  const ProfileAggregate& aggregate = in.aggregate;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Micros> times;  // By function and site.
  for (std::size_t path = 0; path < aggregate.attributions.size(); ++path) {
    const PathAttribution& attribution = aggregate.attributions[path];
    if (const std::uint32_t function = in.function_at[attribution.function]; function != none)
      times[{function, attribution.site}] += aggregate.sums.time(path, model.clock);
  }
  InliningFinder finder(aggregate.code, model);
  for (const auto& [key, time] : times)
    finder.add(key.second == none ? profile::Site{} : aggregate.code.sites[key.second], key.first, time);
  return finder.finish();
}

}  // namespace ov::analysis
