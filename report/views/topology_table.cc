#include <fmt/format.h>

#include <algorithm>

#include "report/excerpt/excerpt.h"
#include "report/strings.h"
#include "report/views/cells.h"
#include "report/views/tables.h"

namespace ov::report {
namespace {

using analysis::Activity;
using analysis::Host;
using analysis::Model;
using analysis::none;
using analysis::Process;
using analysis::Thread;
using TopologyTable = TableOf<TopologyRow>;

constexpr std::array<std::string_view, 4> process_state_names{"running", "exited", "replaced", "died"};

std::string topology_label(const Model& model, const TopologyRow& row) {
  if (row.process == nullptr) return "Node " + row.host->name;
  const Process& process = *row.process;
  const std::string rank = process.rank ? fmt::format("MPI # {}", *process.rank) : "";
  if (row.thread == nullptr) {
    if (!process.rank) return fmt::format("Process {}", process.pid);
    const bool one_launch = model.worlds.size() < 2 || process.world == none;
    return fmt::format("{} (PID {}{})", rank, process.pid,
                       one_launch ? "" : fmt::format(", launch {}", model.worlds[process.world].number));
  }
  const Thread& thread = *row.thread;
  const std::string prefix = process.rank ? rank + " - " : "";
  if (!thread.omp_thread) return fmt::format("{}Thread {}", prefix, thread.tid);
  return fmt::format("{}OMP # {}{} (TID {})", prefix, process.rank ? fmt::format("{}.", *process.rank) : "",
                     *thread.omp_thread, thread.tid);
}

std::string topology_remark(const TopologyRow& row) {
  if (row.thread != nullptr) return row.thread->worker ? "" : "helper";
  if (row.process == nullptr) {
    return counted(row.host->processes.count, "process", "processes") + ", " +
           counted(row.host->threads.count, "thread");
  }
  const Process& process = *row.process;
  std::string remark = counted(process.threads.count, "thread");
  if (process.state == profile::ProcessState::running) remark += ", unfinished";
  if (process.state == profile::ProcessState::died) remark += ", killed";
  if (!process.rank) remark += fmt::format(", {}", base_name(process.executable));
  return remark;
}

Numbers cpus_used(const Thread& thread) {
  Numbers cpus;
  for (const profile::CpuUse& use : thread.cpus) cpus.push_back(use.cpu);
  std::ranges::sort(cpus);
  return cpus;
}

// Each of these makes a column that applies to one level only.
auto of_host(auto get) {
  return [get](const TopologyRow& row) {
    return row.process != nullptr ? Absent{} : Value(std::invoke(get, *row.host));
  };
}
auto of_process(auto get) {
  return [get](const TopologyRow& row) {
    return row.process == nullptr || row.thread != nullptr ? Absent{} : Value(std::invoke(get, *row.process));
  };
}
auto of_thread(auto get) {
  return [get](const TopologyRow& row) {
    return row.thread == nullptr ? Absent{} : Value(std::invoke(get, *row.thread));
  };
}

const Activity& activity_of(const TopologyRow& row) {
  return row.thread != nullptr    ? row.thread->activity
         : row.process != nullptr ? row.process->activity
                                  : row.host->activity;
}

void add_identity_columns(TopologyTable& table, const Model& model) {
  table.add_column({"label", "ID", Unit::name, "A node, a process or a thread.", Show::label},
                   [&model](const TopologyRow& row) { return topology_label(model, row); });
  table.add_column(
      {"remark", "Observed", Unit::text, "What it holds, and anything unusual.", Show::label_if_room},
      topology_remark);
  table.add_column({"name", "Name", Unit::text, "The name of a host, of a process's program, or of a thread.",
                    Show::on_request},
                   [](const TopologyRow& row) -> std::string_view {
                     if (row.thread != nullptr) return row.thread->name;
                     return row.process != nullptr ? base_name(row.process->executable) : row.host->name;
                   });
  table.add_column({"pid", "PID", Unit::id, "The process's id.", Show::on_request},
                   of_process(&Process::pid));
  table.add_column({"rank", "Rank", Unit::id, "Its MPI rank.", Show::on_request}, of_process(&Process::rank));
  table.add_column({"under_rank", "Under Rank", Unit::id,
                    "For a wrapper script or a child, the rank that it belongs to.", Show::on_request},
                   of_process([&model](const Process& process) {
                     return process.under == none ? Value() : Value(model.processes[process.under].rank);
                   }));
  table.add_column(
      {"launch", "Launch", Unit::id, "The mpirun, job step or spawn that started it.", Show::on_request},
      of_process([&model](const Process& process) {
        return process.world == none ? Value() : Value(model.worlds[process.world].number);
      }));
  table.add_column({"tid", "TID", Unit::id, "The thread's id.", Show::on_request}, of_thread(&Thread::tid));
  table.add_column(
      {"omp_thread", "OpenMP Thread", Unit::id, "Its number in an outermost team.", Show::on_request},
      of_thread(&Thread::omp_thread));
  table.add_column({"worker", "Worker", Unit::text, "Whether efficiencies count it; a helper thread is not.",
                    Show::on_request},
                   of_thread(&Thread::worker));
}

void add_activity_columns(TopologyTable& table) {
  const auto time = [](auto member) {
    return [member](const TopologyRow& row) { return seconds(activity_of(row).*member); };
  };
  table.add_column({"time_s", "Time", Unit::seconds,
                    "Time on a CPU; for a process or a node, its busiest thread's.", Show::always},
                   time(&Activity::time));
  table.add_column({"elapsed_s", "Elapsed Time", Unit::seconds, "The thread's lifetime."},
                   time(&Activity::elapsed));
  table.add_column(
      {"active_pct", "Active Time", Unit::percent, "The share of its lifetime on a CPU.", Show::always},
      [](const TopologyRow& row) { return activity_of(row).active_pct; });
  table.add_column(
      {"blocked_s", "Blocked", Unit::seconds,
       "Time off a CPU, waiting for something; for a process or a node, the most of any worker."},
      time(&Activity::blocked));
  table.add_column({"preempted_s", "Preempted", Unit::seconds, "Time ready to run, waiting for a CPU."},
                   time(&Activity::preempted));
  table.add_column({"cpus", "Ran on CPUs", Unit::text, "The CPUs that it was seen on."},
                   of_thread([](const Thread& thread) {
                     return thread.cpus.empty() ? Value() : Value(cpus_used(thread));
                   }));
  table.add_column({"affinity", "Affinity", Unit::text, "The CPUs that it may run on."},
                   [](const TopologyRow& row) -> Value {
                     if (row.thread == nullptr) return Absent{};
                     return row.thread->affinity == none ? Value()
                                                         : Value(row.host->affinities[row.thread->affinity]);
                   });
  table.add_column({"start_s", "Start", Unit::seconds, "How long after its process it started."},
                   time(&Activity::start));
  table.add_column({"end_s", "End", Unit::seconds, "How long before its process it ended."},
                   time(&Activity::end));
  table.add_column({"max_same_cpu_s", "Maximum Time on the Same CPU", Unit::seconds,
                    "The longest span with no migration."},
                   time(&Activity::max_same_cpu));
  table.add_column({"max_between_switches_s", "Maximum Time Between Two Context Switches", Unit::seconds,
                    "The longest span on a CPU with no switch."},
                   time(&Activity::max_between_switches));
  table.add_column({"migrations", "Migrations", Unit::count, "How often it moved to another CPU."},
                   [](const TopologyRow& row) { return activity_of(row).migrations; });
  table.add_column(
      {"place", "Ran on", Unit::text, "The package, NUMA node and cores of the CPUs that it was seen on."},
      [](const TopologyRow& row) {
        return row.thread == nullptr ? Absent{} : known_text(place_text(*row.host, cpus_used(*row.thread)));
      });
  table.add_column({"samples", "Samples", Unit::count, "The samples taken in it.", Show::on_request},
                   of_thread(&Thread::samples));
}

void add_process_columns(TopologyTable& table) {
  const auto time = [](auto member) {
    return of_process([member](const Process& process) { return seconds(process.*member); });
  };
  table.add_column(
      {"peak_rss_bytes", "Peak Memory", Unit::bytes, "The most memory that it had resident.", Show::always},
      of_process(&Process::peak_rss_bytes));
  table.add_column({"minor_faults", "Minor Faults", Unit::count, "Page faults that needed no disk."},
                   of_process(&Process::minor_faults));
  table.add_column({"major_faults", "Major Faults", Unit::count, "Page faults that read a disk."},
                   of_process(&Process::major_faults));
  table.add_column({"bytes_read", "Read", Unit::bytes, "What it read through system calls."},
                   of_process(&Process::bytes_read));
  table.add_column({"bytes_written", "Written", Unit::bytes, "What it wrote through system calls."},
                   of_process(&Process::bytes_written));
  table.add_column({"startup_s", "Start-up", Unit::seconds, "Until MPI_Init returned.", Show::on_request},
                   time(&Process::startup));
  table.add_column({"outside_mpi_s", "Outside MPI", Unit::seconds,
                    "Its wall time outside MPI, which rank balance compares.", Show::on_request},
                   time(&Process::outside_mpi));
  table.add_column({"shutdown_s", "Shutdown", Unit::seconds, "From MPI_Finalize on.", Show::on_request},
                   time(&Process::shutdown));
  table.add_column(
      {"state", "State", Unit::text,
       "running at its last checkpoint, exited, replaced by exec, or died of a signal.", Show::on_request},
      of_process([](const Process& process) {
        return process_state_names[static_cast<std::size_t>(process.state)];
      }));
  table.add_column({"command", "Command", Unit::command, "Its command line.", Show::on_request},
                   of_process(&Process::command));
}

void add_host_columns(TopologyTable& table) {
  const auto text = [](auto member) {
    return of_host([member](const Host& host) { return known_text(host.*member); });
  };
  table.add_column({"cpu_model", "Processor", Unit::text, "The host's processor.", Show::on_request},
                   text(&Host::cpu_model));
  table.add_column({"architecture", "Architecture", Unit::text, "Its instruction set.", Show::on_request},
                   text(&Host::architecture));
  table.add_column({"kernel", "Kernel", Unit::text, "Its kernel's version.", Show::on_request},
                   text(&Host::kernel));
  table.add_column(
      {"memory_bytes", "Memory", Unit::bytes, "Its memory.", Show::on_request},
      of_host([](const Host& host) { return host.memory_bytes == 0 ? Value() : Value(host.memory_bytes); }));
  table.add_column(
      {"timings_us", "Timings", Unit::text, "What each of the collector's steps took.", Show::on_request},
      of_host(timings_by_block));
}

}  // namespace

TopologyTable topology_table(const Model& model, const TableOptions& options) {
  TopologyTable table("hosts", "", {"processes", "threads", ""});
  for (const Host& host : model.hosts) {
    table.add_row({&host});
    for (const Process& process : host.processes.of(model.processes)) {
      const bool nested =
          options.for_text && process.under != none && model.processes[process.under].host == process.host;
      const std::uint32_t depth = nested ? 2 : 1;
      table.add_row({&host, &process}, depth);
      for (const Thread& thread : process.threads.of(model.threads))
        table.add_row({&host, &process, &thread}, depth + 1);
    }
  }
  add_identity_columns(table, model);
  add_activity_columns(table);
  add_rate_columns(table, model, [](const TopologyRow& row) { return row.thread; });
  add_metric_columns(table, model, [](const TopologyRow& row, std::size_t metric) {
    return row.thread != nullptr ? Value(row.thread->amounts[metric]) : Absent{};
  });
  add_process_columns(table);
  add_category_columns(table, model, [](const TopologyRow& row) {
    return row.thread != nullptr    ? &row.thread->categories
           : row.process != nullptr ? &row.process->categories
                                    : &row.host->categories;
  });
  add_host_columns(table);
  hide_whole_run_figures(table, model);
  return table;
}

Table launch_table(const Model& model) {
  const analysis::Run& run = model.run;
  const bool even = run.min_processes_per_host == run.max_processes_per_host;
  Record table("setup", "Software topology");
  table.add({"processes", "Number of processes", Unit::count, "Processes in these figures."}, run.processes);
  table.add({"nodes", "Number of nodes", Unit::count, "The hosts that they ran on."}, model.hosts.size());
  table.add({"processes_per_node", "Processes per node", Unit::text, "The fewest and the most."},
            even ? std::to_string(run.max_processes_per_host)
                 : fmt::format("{} to {}", run.min_processes_per_host, run.max_processes_per_host));
  table.add({"run_command", "Run command", Unit::command, "The command line of the first rank."},
            run.program);
  table.add({"mpi_command", "MPI command", Unit::command, "The launcher's part of the command."},
            run.manifest.mpi_command);
  table.add({"run_directory", "Run directory", Unit::text, "Where the command was run."},
            run.manifest.directory);
  for (const auto& [name, value] : run.environment) {
    table.add(
        {name, name, Unit::text, "This variable, as the first rank had it.", Show::if_room, "environment"},
        value);
  }
  return table;
}

}  // namespace ov::report
