#include "analysis/loops/roofs.h"

#include <fmt/format.h>

#include <ctime>
#include <fstream>
#include <sstream>

#include "analysis/loops/processor_models.h"

#if defined(__x86_64__)
#include "analysis/loops/roof_kernels_x86_64.h"
#else
#include "analysis/loops/roof_kernels_aarch64.h"
#endif

namespace ov::analysis {
namespace {

constexpr std::size_t roof_block_bytes = 256;

double thread_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// The best of a few runs, in thousand millions a second. `run` returns how much it did.
double best_rate(const auto& run) {
  double best = 0;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const double start = thread_seconds();
    const double amount = run();
    best = std::max(best, amount / (thread_seconds() - start) / 1e9);
  }
  return best;
}

double read_rate(std::size_t bytes, unsigned vector_bits) {
  bytes = std::max(bytes / roof_block_bytes, std::size_t{1}) * roof_block_bytes;
  const std::vector<char> memory(bytes + roof_block_bytes, 1);
  const char* const start =
      memory.data() + (-reinterpret_cast<std::uintptr_t>(memory.data()) % roof_block_bytes);
  const std::size_t passes = (std::size_t{128} << 20) / bytes + 1;
  return best_rate([&] {
    for (std::size_t pass = 0; pass < passes; ++pass) read_blocks(start, start + bytes, vector_bits);
    return static_cast<double>(passes * bytes);
  });
}

bool is_this_hosts(const profile::Processor& processor) {
  std::ostringstream text;
  text << std::ifstream("/proc/cpuinfo").rdbuf();
  const std::string wanted = is_arm(processor)
                                 ? fmt::format("CPU part\t: {:#05x}\n", processor.model)
                                 : fmt::format("{}\ncpu family\t: {}\nmodel\t\t: {}\n", processor.vendor,
                                               processor.family, processor.model);
  return text.str().find(wanted) != std::string::npos;
}

}  // namespace

std::vector<Roof> modelled_roofs(const profile::Processor& processor, const ProcessorPorts& ports,
                                 std::span<const InstructionCost> references) {
  const InstructionCost& fused = references[static_cast<std::size_t>(Reference::fused)];
  const InstructionCost& load = references[static_cast<std::size_t>(Reference::load)];
  if (!processor.clock_hz || !fused.is_known || !load.is_known) return {};
  const double fused_rate = ports.throughput(fused) * *processor.clock_hz / 1e9;
  return {
      {"vector FMA", fused_rate * 2 * processor.vector_bits / 64},
      {"scalar FMA", fused_rate * 2},
      {"L1", std::nullopt, ports.throughput(load) * *processor.clock_hz / 1e9 * processor.vector_bits / 8}};
}

std::vector<Roof> measure_roofs(const Model& model, const std::optional<profile::Processor>& processor) {
  if (!processor) return {};
  if (!is_this_hosts(*processor)) {
    throw profile::Error(
        fmt::format("--measure-roofs must run on the job's kind of processor ({}), and this host has "
                    "another; run the report on a compute node",
                    model.hosts.front().cpu_model));
  }
  const unsigned bits = usable_vector_bits(processor->vector_bits);
  const auto flops = [](unsigned width) { return best_rate([=] { return run_fused(1'000'000, width); }); };
  std::vector<Roof> roofs{{"vector FMA", flops(bits), std::nullopt, true},
                          {"scalar FMA", flops(64), std::nullopt, true}};
  constexpr std::size_t most_bytes = std::size_t{1} << 30;
  std::size_t largest = 16 << 20;
  for (const profile::Cache& cache : processor->caches) {
    largest = std::min<std::size_t>(cache.bytes, most_bytes);
    roofs.push_back({fmt::format("L{}", cache.level), std::nullopt,
                     read_rate(largest / (cache.level < 3 ? 2 : 4), bits), true});
  }
  roofs.push_back({"memory", std::nullopt,
                   read_rate(std::clamp<std::size_t>(8 * largest, 128 << 20, most_bytes), bits), true});
  return roofs;
}

}  // namespace ov::analysis
