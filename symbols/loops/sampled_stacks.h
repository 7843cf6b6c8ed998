// Joins the register samples to the models of their functions, and reads the loops' counters in them.
#pragma once

#include <memory>

#include "symbols/loops/function_model.h"
#include "symbols/loops/register_samples.h"

namespace ov::symbols {

// Registers are recovered for this many frames of each sample.
inline constexpr std::size_t frames_with_registers = 4;

using ModuleModels = std::vector<std::unique_ptr<FunctionModel>>;

// A frame of a call path whose function has a model.
struct ModelledFrame {
  FunctionModel* model = nullptr;
  std::uint32_t module = 0;
  FunctionBody::Point point;
  std::uint32_t loop = none;        // The innermost.
  std::uint32_t depth = 0;          // 0 for the sampled frame, 1 for its caller.
  std::uint32_t caller = none;      // Into RegisterSamples::frames.
  bool is_called_directly = false;  // By the next frame of the path, which has a model too.
  Address instruction = 0;          // Where the one at `point` starts.
};

// One sample's view of one loop.
struct Reading {
  std::uint32_t sample = 0;
  std::uint32_t frame = 0;  // Into the sample's path.
  // In iterations of the machine loop. Only differences between positions have a meaning.
  std::optional<double> position, remaining, trips;
};

class SampledStacks {
 public:
  SampledStacks(const RegisterSamples& samples, std::vector<ModuleModels>& models);

  const std::vector<RegisterSamples::Sample>& samples() const { return samples_.samples; }
  // From the innermost frame outwards.
  const std::vector<ModelledFrame>& path(std::uint32_t sample) const {
    return paths_[samples()[sample].frame];
  }
  const ModelledFrame& frame_of(const Reading& reading) const { return path(reading.sample)[reading.frame]; }
  std::optional<std::int64_t> evaluate(const Reading& reading, Value value);
  // In order: the samples in the loop, in the loops inside it, and in what those call. For `none`, all in the
  // function.
  const std::vector<Reading>& readings(FunctionModel& model, std::uint32_t loop);
  // The counter's value over its step.
  std::optional<double> position(const Reading& reading, const Counter& counter);

 private:
  const SampledFrame* registers_of(const Reading& reading);
  Counter best_counter(FunctionModel& model, std::uint32_t loop, const std::vector<Reading>& readings);

  const RegisterSamples& samples_;
  std::vector<std::vector<ModelledFrame>> paths_;  // By the innermost frame.
  std::map<FunctionModel*, std::vector<std::uint32_t>> samples_in_;
  std::map<std::pair<FunctionModel*, std::uint32_t>, std::vector<Reading>> readings_;
  // Those of the sample that was last read.
  std::uint32_t current_sample_ = none;
  std::size_t current_frames_ = 0;
  std::array<SampledFrame, frames_with_registers> frames_;
};

}  // namespace ov::symbols
