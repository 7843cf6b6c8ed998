#include "symbols/loops/sampled_stacks.h"

#include <algorithm>
#include <utility>

namespace ov::symbols {
namespace {

// Samples are mostly read in order, and together they outgrow the cache.
constexpr std::uint32_t samples_fetched_ahead = 4;

[[gnu::always_inline]] inline void prefetch(const RegisterSamples::Sample& sample) {
  constexpr std::size_t words_in_line = 8;
  for (std::size_t word = 0; word < sample.registers.size(); word += words_in_line)
    __builtin_prefetch(&sample.registers[word]);
  if (!sample.registers.empty()) __builtin_prefetch(&sample.registers.back());
}

// False after a tail call, whose arguments are not those that the caller passed.
bool calls_directly(const ModelledFrame& caller, const ModelledFrame& callee) {
  const FunctionModel& model = *caller.model;
  if (caller.depth != callee.depth + 1 || model.body.at(caller.point).work != Work::call) return false;
  if (const auto target = model.callee_addresses.find(caller.instruction);
      target != model.callee_addresses.end())
    return caller.module == callee.module && target->second == callee.model->body.start;
  const auto symbol = model.callee_symbols.find(caller.instruction);
  return symbol == model.callee_symbols.end() || symbol->second == callee.model->symbol;
}

}  // namespace

SampledStacks::SampledStacks(const RegisterSamples& samples, std::vector<ModuleModels>& models)
    : samples_(samples), paths_(samples.frames.size()) {
  std::vector<std::optional<ModelledFrame>> found(samples.frames.size());
  const auto find = [&](std::uint32_t index) {
    const RegisterSamples::Frame& frame = samples.frames[index];
    if (found[index] || frame.module >= models.size()) return found[index].value_or(ModelledFrame{});
    found[index].emplace();
    for (const std::unique_ptr<FunctionModel>& model : models[frame.module]) {
      const FunctionBody::Point point = model->body.find(frame.address);
      if (point.block == none || model->body.blocks[point.block].rank == none) continue;
      found[index] = {.model = model.get(),
                      .module = frame.module,
                      .point = point,
                      .loop = model->body.forest.innermost[point.block],
                      .caller = frame.caller,
                      .instruction = model->body.at(point).address};
    }
    return *found[index];
  };
  std::vector<bool> is_known(paths_.size());
  for (std::uint32_t sample = 0; sample < samples.samples.size(); ++sample) {
    const std::uint32_t leaf = samples.samples[sample].frame;
    std::vector<ModelledFrame>& path = paths_[leaf];
    for (std::uint32_t at = leaf, depth = 0; !is_known[leaf] && at != none;
         at = samples.frames[at].caller, ++depth) {
      ModelledFrame frame = find(at);
      frame.depth = depth;
      if (frame.model == nullptr) continue;
      if (!path.empty()) path.back().is_called_directly = calls_directly(frame, path.back());
      path.push_back(frame);
    }
    is_known[leaf] = true;
    for (const ModelledFrame& frame : path) {
      std::vector<std::uint32_t>& inside = samples_in_[frame.model];
      if (inside.empty() || inside.back() != sample) inside.push_back(sample);
    }
  }
}

// Also links the frame's caller, which may hold an argument that the frame has overwritten.
const SampledFrame* SampledStacks::registers_of(const Reading& reading) {
  if (std::exchange(current_sample_, reading.sample) != reading.sample) {
    current_frames_ = 0;
    if (reading.sample + samples_fetched_ahead < samples().size())
      prefetch(samples()[reading.sample + samples_fetched_ahead]);
  }
  const RegisterSamples::Sample& sample = samples()[reading.sample];
  const std::vector<ModelledFrame>& frames = path(reading.sample);
  const std::size_t wanted = std::min({frames.size(), frames_.size(), std::size_t{reading.frame} + 2});
  for (std::size_t& i = current_frames_; i < wanted && frames[i].depth == i; ++i) {
    SampledFrame& frame = frames_[i];
    frame.solver = &frames[i].model->solver;
    frame.instruction = frames[i].instruction;
    frame.known_registers = frame.sought_registers = 0;
    frame.caller = nullptr;
    frame.stack = sample.stack;
    if (i > 0) {
      frame.callee = &frames_[i - 1];
      if (frames[i - 1].is_called_directly) frames_[i - 1].caller = &frame;
      continue;
    }
    const std::size_t count = std::min(sample.registers.size(), frame.registers.size());
    std::ranges::copy(sample.registers.first(count), frame.registers.begin());
    frame.known_registers = (std::uint64_t{1} << count) - 1;
  }
  return reading.frame < current_frames_ ? &frames_[reading.frame] : nullptr;
}

std::optional<std::int64_t> SampledStacks::evaluate(const Reading& reading, Value value) {
  if (value.is_constant()) return value.constant;
  const SampledFrame* const frame = registers_of(reading);
  return frame == nullptr ? std::nullopt : (*frame)[value];
}

std::optional<double> SampledStacks::position(const Reading& reading, const Counter& counter) {
  const std::optional<std::int64_t> value = evaluate(reading, counter.value);
  const std::int64_t step = value ? evaluate(reading, counter.step).value_or(0) : 0;
  if (step == 0) return std::nullopt;
  return static_cast<double>(*value) / static_cast<double>(step);
}

// The one that most samples show. Those that start from the same value in each run of the loop come first.
Counter SampledStacks::best_counter(FunctionModel& model, std::uint32_t loop,
                                    const std::vector<Reading>& readings) {
  const Value number = model.values().iteration(loop);
  std::vector<Counter> counters{{number, {0, 1}}};
  if (const auto& exit = model.induction.exit(loop)) counters.push_back(exit->distance);
  std::ranges::copy(model.induction.counters(loop), std::back_inserter(counters));
  std::vector<int> shown(counters.size());
  for (std::size_t i = 0; i < readings.size(); i += readings.size() / 32 + 1) {
    for (std::size_t each = 0; each < counters.size(); ++each)
      shown[each] += position(readings[i], counters[each]).has_value() ? 1 : 0;
  }
  return counters[std::ranges::max_element(shown) - shown.begin()];
}

const std::vector<Reading>& SampledStacks::readings(FunctionModel& model, std::uint32_t loop) {
  const auto [entry, is_new] = readings_.try_emplace({&model, loop});
  std::vector<Reading>& readings = entry->second;
  if (!is_new) return readings;
  for (const std::uint32_t sample : samples_in_[&model]) {
    const std::vector<ModelledFrame>& frames = path(sample);
    const auto frame = std::ranges::find_if(frames, [&](const ModelledFrame& each) {
      return each.model == &model && model.body.holds(loop, each.point.block);
    });
    if (frame != frames.end())
      readings.push_back({sample, static_cast<std::uint32_t>(frame - frames.begin())});
  }
  if (loop == none) return readings;
  const Counter counter = best_counter(model, loop, readings);
  const std::optional<CountedExit>& exit = model.induction.exit(loop);
  for (Reading& reading : readings) {
    reading.position = position(reading, counter);
    const std::int64_t step = exit ? evaluate(reading, exit->distance.step).value_or(0) : 0;
    const auto iterations = [&](Value distance) {
      const std::optional<std::int64_t> known = evaluate(reading, distance);
      return known ? std::optional(exit->iterations(static_cast<double>(*known), static_cast<double>(step)))
                   : std::nullopt;
    };
    if (step == 0) continue;
    reading.remaining = iterations(exit->distance.value);
    if (exit->is_only) reading.trips = iterations(exit->first_distance);
    // A register did not hold what the analysis says.
    if (reading.trips && (*reading.trips < 1 || *reading.trips + 1 < reading.remaining.value_or(0)))
      reading = {reading.sample, reading.frame};
  }
  return readings;
}

}  // namespace ov::symbols
