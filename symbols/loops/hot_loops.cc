#include "symbols/loops/hot_loops.h"

#include <algorithm>
#include <cmath>

#include "symbols/loops/accesses.h"
#include "symbols/loops/iteration_rate.h"
#include "symbols/loops/loop_code.h"
#include "symbols/loops/trip_count.h"

namespace ov::symbols {
namespace {

// A loop is hot with this share of the host's time, and this many samples.
constexpr double hot_share = 0.004;
constexpr std::size_t least_hot_samples = 4;
constexpr std::size_t least_thread_samples = 20;
constexpr std::size_t max_stored_code_bytes = 256 << 10;

struct HotCandidate {
  FunctionModel* model = nullptr;
  std::uint32_t module = 0;
  std::uint32_t loop = 0;
  double time = 0;
  std::size_t samples = 0;
  Remainder remainder;
};

// A sample belongs to the innermost loop in its innermost frames, so a loop is hot by its calls to `sin` too.
std::vector<HotCandidate> find_hot_loops(const SampledStacks& stacks) {
  std::map<std::tuple<std::uint32_t, Address, std::uint32_t>, HotCandidate> candidates;
  double total = 0;
  for (std::uint32_t sample = 0; sample < stacks.samples().size(); ++sample) {
    total += stacks.samples()[sample].gap;
    const std::vector<ModelledFrame>& path = stacks.path(sample);
    const auto frame =
        std::ranges::find_if(path, [](const ModelledFrame& each) { return each.loop != none; });
    if (frame == path.end() || frame->depth >= frames_with_registers) continue;
    HotCandidate& candidate = candidates[{frame->module, frame->model->body.start, frame->loop}];
    candidate = {frame->model, frame->module, frame->loop, candidate.time + stacks.samples()[sample].gap,
                 candidate.samples + 1};
  }
  std::vector<HotCandidate> hot;
  for (const auto& [key, each] : candidates) {
    if (each.time >= hot_share * total && each.samples >= least_hot_samples) hot.push_back(each);
  }
  std::ranges::stable_sort(hot, std::greater(), &HotCandidate::time);
  return hot;
}

profile::LoopRun measure_run(SampledStacks& stacks, const HotCandidate& hot, std::uint32_t first,
                             std::uint32_t last, profile::HotLoop& result) {
  const std::span<const Reading> readings =
      readings_between(stacks.readings(*hot.model, hot.loop), first, last);
  profile::LoopRun run;
  for (const Reading& reading : readings) {
    if (stacks.frame_of(reading).loop == hot.loop)
      run.time += std::llround(stacks.samples()[reading.sample].gap * 1e6);
  }
  const std::optional<TripCount> trips =
      result.unrolled
          ? source_trip_count(stacks, *hot.model, hot.loop, *result.unrolled, hot.remainder, readings)
          : std::nullopt;
  if (trips && trips->is_reliable()) {
    run.trip_count = trips->mean;
    run.has_fixed_trip_count = trips->is_fixed();
  }
  const bool is_host = result.runs.empty();
  if (!is_host && readings.size() < least_thread_samples) return run;
  const IterationRate rate = iteration_rate(stacks, *hot.model, hot.loop, first, last);
  run.iterations_per_s = rate.per_second;
  if (is_host) result.iterations_per_call = rate.per_call;
  return run;
}

void add_runs(SampledStacks& stacks, const HotCandidate& hot, profile::HotLoop& result) {
  const std::vector<RegisterSamples::Sample>& samples = stacks.samples();
  result.runs.push_back(measure_run(stacks, hot, 0, samples.size(), result));
  const auto thread = [&](std::uint32_t sample) {
    return std::pair(samples[sample].pid, samples[sample].tid);
  };
  for (std::uint32_t first = 0, last = 0; first < samples.size(); first = last) {
    while (last < samples.size() && thread(last) == thread(first)) ++last;
    const std::size_t count = readings_between(stacks.readings(*hot.model, hot.loop), first, last).size();
    if (count < least_hot_samples) continue;
    const bool is_only = count == stacks.readings(*hot.model, hot.loop).size();
    result.runs.push_back(is_only ? result.runs.front() : measure_run(stacks, hot, first, last, result));
    std::tie(result.runs.back().pid, result.runs.back().tid) = thread(first);
  }
}

}  // namespace

bool ModelRequest::is_hot(std::span<const Address> addresses) const {
  double share = 0;
  std::size_t count = 0;
  for (const Address address : addresses) {
    if (const auto found = shares.find(address); found != shares.end())
      share += found->second, count += samples.at(address);
  }
  return share >= hot_share && count >= least_hot_samples;
}

void ModelRequest::consider(FunctionMap& functions, const Part& function, const ControlFlow& flow,
                            InlineTree* inlines, const std::vector<profile::Site*>& sites) {
  double own_share = 0;
  std::vector<Address> addresses;
  for (const profile::Site* site : sites) {
    if (shares.contains(site->address)) addresses.push_back(site->address);
    if (const auto own = own_shares.find(site->address); own != own_shares.end()) own_share += own->second;
  }
  if (!is_hot(addresses) || instruction_set(functions.file().machine()) == nullptr) return;
  const std::set<Address> sampled(addresses.begin(), addresses.end());
  // A function without loops has no graph yet. It may stand between a hot loop and the loop that calls it.
  std::optional<ControlFlow> straight;
  if (flow.graph().empty()) straight.emplace(functions, function, ControlFlow::Wanted::blocks);
  const ControlFlow& whole = straight ? *straight : flow;
  if (whole.graph().empty() || FunctionModel::is_too_large(whole, own_share < hot_share)) return;
  models.push_back(std::make_unique<FunctionModel>(functions, function, whole, inlines, sampled, sve_bytes));
}

std::vector<ModelRequest> request_models(const RegisterSamples& samples, std::size_t modules) {
  std::vector<ModelRequest> requests(modules);
  for (ModelRequest& request : requests) request.sve_bytes = samples.sve_bytes;
  if (!can_show_loops(samples)) return requests;
  double total = 0;
  std::vector<double> times(samples.frames.size());
  std::vector<std::size_t> counts(samples.frames.size());
  for (const RegisterSamples::Sample& sample : samples.samples)
    total += sample.gap, times[sample.frame] += sample.gap, ++counts[sample.frame];
  for (std::uint32_t leaf = 0; leaf < times.size(); ++leaf) {
    std::uint32_t frame = times[leaf] > 0 ? leaf : none;
    for (std::size_t depth = 0; depth < frames_with_registers && frame != none; ++depth) {
      const RegisterSamples::Frame& each = samples.frames[frame];
      if (each.module < modules) requests[each.module].shares[each.address] += times[leaf] / total;
      if (each.module < modules) requests[each.module].samples[each.address] += counts[leaf];
      if (each.module < modules && depth == 0)
        requests[each.module].own_shares[each.address] += times[leaf] / total;
      frame = each.caller;
    }
  }
  return requests;
}

std::vector<profile::ModuleLoops> measure_hot_loops(const RegisterSamples& samples,
                                                    std::vector<ModuleModels>& models) {
  SampledStacks stacks(samples, models);
  std::vector<profile::ModuleLoops> modules(models.size());
  std::vector<StringTable> files(models.size());
  std::size_t stored = 0;
  for (HotCandidate& hot : find_hot_loops(stacks)) {
    FunctionModel& model = *hot.model;
    profile::HotLoop result{.function = model.body.start, .number = hot.loop};
    const LoopCode code = add_code(stacks, model, hot.loop, files[hot.module], result);
    if (stored + result.code.size() > max_stored_code_bytes) continue;
    stored += result.code.size();
    if (model.execution.is_complete) {
      const Unrolling unrolling = find_unrolling(model, hot.loop, code.operations, code.operands);
      result.unrolled = unrolling.unrolled;
      result.jammed = unrolling.jammed;
      hot.remainder = find_remainder(model, hot.loop, unrolling.unrolled.value_or(1), code.operands);
      result.is_counted = model.induction.exit(hot.loop) && model.induction.exit(hot.loop)->is_only;
      add_accesses(stacks, model, hot.loop, code.operands, result);
    }
    add_runs(stacks, hot, result);
    modules[hot.module].machine = model.machine;
    modules[hot.module].loops.push_back(std::move(result));
  }
  for (std::size_t module = 0; module < modules.size(); ++module)
    modules[module].files = files[module].strings();
  return modules;
}

}  // namespace ov::symbols
