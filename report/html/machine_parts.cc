// The software tree, and the hosts' CPUs.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "report/findings/summary.h"
#include "report/html/parts.h"
#include "report/strings.h"
#include "report/views/tables.h"

namespace ov::report::html {
namespace {

using analysis::CpuLoad;
using analysis::Host;
using analysis::Model;
using analysis::none;
using analysis::Process;

constexpr std::size_t most_process_rows = 16'384;
constexpr std::size_t most_thread_rows = 16'384;
constexpr std::size_t most_cpus = 131'072;

// What a reader looks for first: the busiest, the least busy, and those that findings name.
std::vector<bool> notable_processes(const Model& model) {
  std::vector<bool> notable(model.processes.size());
  if (notable.empty()) return notable;
  const auto [least, most] = std::ranges::minmax_element(model.processes, {}, [](const Process& process) {
    return process.outside_mpi.value_or(process.activity.time);
  });
  notable[least - model.processes.begin()] = notable[most - model.processes.begin()] = true;
  for (const WordedFinding& finding : word_findings(model)) {
    if (finding.link.process != none) notable[finding.link.process] = true;
  }
  return notable;
}

std::size_t stride_for(std::size_t count, std::size_t most) {
  return std::max<std::size_t>(1, (count + most - 1) / most);
}

struct KeptRows {
  std::vector<bool> processes;
  std::vector<bool> threads;
};

// Past the budgets it keeps evenly spaced processes, and of some of those the busiest threads.
KeptRows rows_within_budget(const Model& model) {
  const std::vector<bool> notable = notable_processes(model);
  const std::size_t process_stride = stride_for(model.processes.size(), most_process_rows);
  const std::size_t thread_stride =
      process_stride * stride_for(model.threads.size() / process_stride, most_thread_rows);
  KeptRows kept{notable, std::vector<bool>(model.threads.size())};
  std::size_t room = 2 * most_thread_rows;
  for (std::size_t i = 0; i < model.processes.size(); ++i) {
    if (i % process_stride == 0) kept.processes[i] = true;
    if (!notable[i] && i % thread_stride != 0) continue;
    std::vector<std::uint32_t> threads(model.processes[i].threads.count);
    std::iota(threads.begin(), threads.end(), model.processes[i].threads.first);
    std::ranges::stable_sort(threads, std::greater(),
                             [&](std::uint32_t thread) { return model.threads[thread].activity.time; });
    threads.resize(std::min(threads.size(), std::min(room, most_thread_rows)));
    room -= threads.size();
    for (const std::uint32_t thread : threads) kept.threads[thread] = true;
  }
  return kept;
}

// "3.1" for OpenMP thread 1 of rank 3.
std::string brief_thread_name(const Model& model, std::uint32_t index) {
  const analysis::Thread& thread = model.threads[index];
  const Process& process = model.processes[thread.process];
  if (process.rank && thread.omp_thread) return fmt::format("{}.{}", *process.rank, *thread.omp_thread);
  if (process.rank && index == process.threads.first) return std::to_string(*process.rank);
  if (thread.omp_thread && model.processes.size() == 1) return std::to_string(*thread.omp_thread);
  return fmt::format("t{}", thread.tid);
}

void write_host(JsonWriter& json, const Model& model, const Host& host) {
  json.key("name").value(printable(host.name));
  json.key("model").value(printable(host.cpu_model));
  const auto write_ids = [&](std::string_view key, std::uint32_t profile::Cpu::*member) {
    write_array(json, key, host.cpus,
                [member](const CpuLoad& cpu) { return index_value(cpu.hardware.*member); });
  };
  write_ids("cpus", &profile::Cpu::cpu);
  write_ids("cores", &profile::Cpu::core);
  write_ids("numa_nodes", &profile::Cpu::numa_node);
  write_ids("packages", &profile::Cpu::package);
  write_array(json, "allowed", host.cpus, [](const CpuLoad& cpu) { return cpu.hardware.allowed; });
  write_array(json, "shared", host.cpus, &CpuLoad::shared);
  write_array(json, "milliseconds", host.cpus, [](const CpuLoad& cpu) { return cpu.time / 1000; });
  write_array(json, "threads", host.cpus, [&](const CpuLoad& cpu) {
    std::vector<std::uint32_t> threads = cpu.threads;
    std::ranges::stable_sort(threads, std::greater(),
                             [&](std::uint32_t thread) { return model.threads[thread].activity.time; });
    Words names;
    for (const std::uint32_t thread : threads) names.push_back(brief_thread_name(model, thread));
    return names;
  });
}

}  // namespace

void write_topology(JsonWriter& json, const Model& model, Omissions& omissions) {
  TableOf<TopologyRow> table = topology_table(model, {});
  const KeptRows kept = rows_within_budget(model);
  const std::size_t dropped = std::erase_if(table.rows, [&](const Row& row) {
    const TopologyRow& item = table.item(row);
    if (item.thread != nullptr) return !kept.threads[item.thread - model.threads.data()];
    return item.process != nullptr && !kept.processes[item.process - model.processes.data()];
  });
  if (dropped > 0) {
    table.notes.push_back(omissions.emplace_back(fmt::format(
        "The software tree lists {} of {} and {} of {}: evenly spaced ones, the busiest, the least busy, and "
        "those in findings. Every figure covers all of them. A report with --host or --rank lists the "
        "others.",
        with_commas(std::ranges::count(kept.processes, true)),
        counted(model.processes.size(), "process", "processes"),
        with_commas(std::ranges::count(kept.threads, true)), counted(model.threads.size(), "thread"))));
  }
  std::erase_if(table.columns, [](const Column& column) { return column.key == "timings_us"; });
  table.add_column(link_column("process"), [&model](const TopologyRow& row) {
    return row.process != nullptr ? row.process - model.processes.data() : -1;
  });
  write_table(json, "table", table);
}

void write_hosts(JsonWriter& json, const Model& model, Omissions& omissions) {
  std::vector<const Host*> hosts;
  for (const Host& host : model.hosts) hosts.push_back(&host);
  std::stable_partition(hosts.begin(), hosts.end(),
                        [](const Host* host) { return std::ranges::any_of(host->cpus, &CpuLoad::shared); });
  std::size_t cpus = 0;
  std::erase_if(hosts, [&](const Host* host) { return (cpus += host->cpus.size()) > most_cpus; });
  if (hosts.size() < model.hosts.size()) {
    omissions.push_back(fmt::format("Cores are drawn for {} of {}, those with shared cores first.",
                                    with_commas(hosts.size()), counted(model.hosts.size(), "host")));
  }
  json.key("wall").value(model.run.wall);
  write_objects(json, "hosts", hosts, [&](const Host* host) { write_host(json, model, *host); });
}

}  // namespace ov::report::html
