#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/model/basics.h"
#include "analysis/model/machine.h"

namespace ov::analysis {

std::string number_list(const std::vector<std::uint32_t>& numbers, std::size_t max_runs) {
  std::string text;
  for (std::size_t first = 0, runs = 0; first < numbers.size(); ++runs) {
    if (runs > 0) text += ',';
    if (runs == max_runs) return text + "...";
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += std::to_string(numbers[first]);
    if (last > first) text += '-' + std::to_string(numbers[last]);
    first = last + 1;
  }
  return text;
}

std::string duration_text(double micros) {
  if (micros < 999.5) return fmt::format("{:.0f} us", micros);
  if (micros < 999.5e3) return fmt::format("{:.3g} ms", micros / 1e3);
  if (micros < 999.5e6) return fmt::format("{:.3g} s", micros / 1e6);
  return fmt::format("{:.0f} s", micros / 1e6);
}

std::string place_text(const Host& host, const std::vector<std::uint32_t>& cpus) {
  std::string text;
  auto add = [&](const char* level, std::uint32_t profile::Cpu::*member) {
    std::set<std::uint32_t> found;
    for (std::uint32_t cpu : cpus) {
      auto load =
          std::ranges::lower_bound(host.cpus, cpu, {}, [](const CpuLoad& c) { return c.hardware.cpu; });
      if (load != host.cpus.end() && load->hardware.cpu == cpu && load->hardware.*member != none) {
        found.insert(load->hardware.*member);
      }
    }
    if (found.empty()) return;
    text += fmt::format("{}{}{} {}", text.empty() ? "" : ", ", level, found.size() > 1 ? "s" : "",
                        number_list({found.begin(), found.end()}));
  };
  add("package", &profile::Cpu::package);
  add("NUMA node", &profile::Cpu::numa_node);
  add("core", &profile::Cpu::core);
  return text;
}

}  // namespace ov::analysis
