#include "analysis/excerpt/loops.h"

namespace ov::analysis {
namespace {

// A loop with this share of its time in the excerpt ran only there. A span's ends are not quite sharp.
constexpr double wholly_inside = 0.98;

StoredLoop code_only(StoredLoop loop) {
  const auto record = std::make_shared<profile::HotLoop>(*loop.record);
  record->runs.clear();
  for (profile::LoopAccess& access : record->accesses) {
    access.strides.clear();
    access.footprint_bytes.reset();
  }
  StoredLoop code;
  code.module = loop.module;
  code.record = record.get();
  code.processor = loop.processor;
  code.operations = std::move(loop.operations);
  code.bytes = std::move(loop.bytes);
  code.reduced_record = record;
  return code;
}

}  // namespace

void forget_whole_run_figures(std::map<std::uint32_t, StoredLoop>& loops, const Model& model,
                              const Inputs& in) {
  if (!in.experiment.excerpt) return;
  const std::vector<Micros>& whole = in.experiment.excerpt->loop_times;
  const std::vector<Micros> inside = own_times_of_loops(in.aggregate.code, in.aggregate.sums);
  const std::vector<std::uint32_t> numbers = model_loop_numbers(model, in);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto loop = loops.find(numbers[i]);
    if (loop != loops.end() &&
        !(i < whole.size() && whole[i] > 0 && reaches(inside[i], wholly_inside, whole[i])))
      loop->second = code_only(std::move(loop->second));
  }
}

}  // namespace ov::analysis
