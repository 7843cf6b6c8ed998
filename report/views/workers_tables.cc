#include "report/views/workers_tables.h"

#include <fmt/format.h>

#include <utility>

#include "report/findings/wording.h"
#include "report/io/io_table.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::Model;
using analysis::none;
using analysis::ProcessTime;
using analysis::ThreadTime;

constexpr std::size_t most_kernel_entries = 8;

void add_worker_rows(TableOf<WorkerRow>& table, const Model& model) {
  std::vector<const ProcessTime*> processes;
  for (const ProcessTime& process : model.workers.processes) processes.push_back(&process);
  std::ranges::sort(processes, {}, &ProcessTime::process);
  std::uint32_t host = none;
  for (const ProcessTime* process : processes) {
    if (std::exchange(host, model.processes[process->process].host) != model.processes[process->process].host)
      table.add_row({host});
    table.add_row({host, process}, 1);
    for (const ThreadTime& worker : process->workers.of(model.workers.threads))
      table.add_row({host, process, &worker}, 2);
    for (const ThreadTime& helper : process->helpers.of(model.workers.threads)) {
      if (100 * (helper.cpu + helper.without_cpu()) >= process->window)
        table.add_row({host, process, &helper}, 2);
    }
  }
}

std::string worker_label(const Model& model, const WorkerRow& row) {
  if (row.process == nullptr) return model.hosts[row.host].name;
  if (row.thread == nullptr) return capitalised(process_text(model, row.process->process));
  const analysis::Thread& thread = model.threads[row.thread->thread];
  return fmt::format("Thread {}{}", thread.tid,
                     thread.omp_thread ? fmt::format(" (OpenMP {})", *thread.omp_thread)
                     : thread.worker   ? ""
                                       : " (helper)");
}

}  // namespace

std::string main_category(const Model& model, const analysis::Thread& thread) {
  const auto most = std::ranges::max_element(thread.categories);
  const analysis::Micros total =
      std::accumulate(thread.categories.begin(), thread.categories.end(), analysis::Micros{0});
  return 2 * *most > total ? model.categories[most - thread.categories.begin()].name : "";
}

TableOf<WorkerRow> worker_times_table(const Model& model) {
  TableOf<WorkerRow> table("worker_times", "Each worker's wall time", {"processes", "threads", ""});
  add_worker_rows(table, model);
  const auto of_host = [&model](auto member) {
    return [&model, member](const WorkerRow& row) {
      return row.process != nullptr ? Absent{} : Value(model.workers.hosts[row.host].*member);
    };
  };
  const auto of_process = [](auto member) {
    return [member](const WorkerRow& row) {
      return row.process == nullptr || row.thread != nullptr ? Absent{} : seconds(row.process->*member);
    };
  };
  const auto of_thread = [&model](auto get) {
    return [&model, get](const WorkerRow& row) {
      return row.thread == nullptr ? Absent{} : Value(get(model.threads[row.thread->thread]));
    };
  };
  const auto add_time = [&](const char* key, const char* title, const char* help, auto time,
                            Show show = Show::if_room) {
    table.add_column({key, title, Unit::seconds, help, show}, [time](const WorkerRow& row) {
      return row.thread == nullptr ? Absent{} : seconds(std::invoke(time, *row.thread));
    });
  };
  table.add_column({"name", "ID", Unit::name, "A host, a process or a thread.", Show::always},
                   [&model](const WorkerRow& row) { return worker_label(model, row); });
  table.add_column({"window_s", "Window", Unit::seconds,
                    "The wall time that these figures cover: MPI_Init to MPI_Finalize, or the process's "
                    "life, less pauses.",
                    Show::always},
                   of_process(&ProcessTime::window));
  add_time("cpu_s", "On a CPU", "All of its time on a CPU, in MPI and the OpenMP runtime too.",
           &ThreadTime::cpu);
  add_time("working_s", "Working", "On a CPU or blocked in I/O, outside MPI and the OpenMP runtime.",
           &ThreadTime::working);
  add_time("kernel_s", "Kernel", "The part of Working in the kernel, for I/O calls too.",
           &ThreadTime::kernel);
  add_time("blocked_io_s", "Blocked in I/O", "The part of Working off the CPU.", &ThreadTime::blocked_io);
  add_time("asleep_s", "Asleep", "Blocked in other known calls, outside MPI and the OpenMP runtime.",
           &ThreadTime::asleep);
  add_time("preempted_s", "Preempted", "Ready to run, waiting for a CPU.", &ThreadTime::preempted);
  add_time("yielded_s", "Yielded", "Off the CPU in sched_yield, because another thread wanted that CPU.",
           &ThreadTime::yielded);
  add_time("unplaced_s", "No Call Path",
           "On a CPU or blocked, with no known call path. No finding rests on it.", &ThreadTime::unplaced);
  table.add_column(
      {"mostly_in", "Mostly In", Unit::text, "The category that has over half of its time, if one has."},
      of_thread([&model](const analysis::Thread& thread) { return main_category(model, thread); }));
  table.add_column(
      {"migrations", "Migrations", Unit::count, "How often it moved to another CPU, in its whole life."},
      of_thread([](const analysis::Thread& thread) { return thread.activity.migrations; }));
  table.add_column({"workers", "Workers", Unit::count, "The most workers that the host had at once."},
                   of_host(&analysis::HostLoad::workers));
  table.add_column({"cpus", "CPUs", Unit::count, "The host's CPUs that the job may use."},
                   of_host(&analysis::HostLoad::cpus));
  table.add_column({"startup_s", "Start-up", Unit::seconds, "Until MPI_Init returned, less pauses."},
                   of_process(&ProcessTime::startup));
  table.add_column({"before_mpi_init_s", "Before MPI_Init", Unit::seconds,
                    "The part of Start-up before the call of MPI_Init."},
                   of_process(&ProcessTime::before_init));
  table.add_column({"tid", "TID", Unit::id, "The thread's id.", Show::on_request},
                   of_thread([](const analysis::Thread& thread) { return thread.tid; }));
  return table;
}

TableOf<KernelEntryRow> kernel_entries_table(const Model& model) {
  const analysis::Workers& workers = model.workers;
  TableOf<KernelEntryRow> table("kernel_entries",
                                "Kernel time and blocked time by line, in the worker that loses most to each",
                                {"entries", ""});
  for (const KernelEntryRow& head : {KernelEntryRow{"kernel_s", "In the kernel", &workers.in_kernel},
                                     {"blocked_io_s", "Blocked in I/O", &workers.in_io},
                                     {"asleep_s", "Asleep", &workers.asleep}}) {
    if (head.list->entries.empty()) continue;
    table.add_row(head);
    for (const analysis::KernelEntry& entry :
         std::span(head.list->entries).first(std::min(head.list->entries.size(), most_kernel_entries)))
      table.add_row({head.column, head.state, head.list, &entry}, 1);
  }
  const auto of_entry = [](auto get) {
    return [get](const KernelEntryRow& row) {
      return row.entry == nullptr ? Absent{} : Value(std::invoke(get, *row.entry));
    };
  };
  using Entry = const analysis::KernelEntry&;
  table.add_column(
      {"name", "Function", Unit::name, "A worker, or under it a function of the application.", Show::always},
      [&model](const KernelEntryRow& row) {
        if (row.entry != nullptr) return function_name(model, row.entry->location.function);
        return Value(fmt::format("{}: {}", row.state, worker_text(model, row.list->thread)));
      });
  table.add_column({"location", "Source", Unit::text, "Its line.", Show::always},
                   of_entry([&model](Entry entry) {
                     return short_location(model, entry.location.file, entry.location.line);
                   }));
  table.add_column({"callee", "Calls", Unit::name,
                    "The library function that it called. With none, its own instruction entered the kernel, "
                    "as in a page fault.",
                    Show::always},
                   of_entry([&model](Entry entry) {
                     return entry.callee == none ? Value("") : function_name(model, entry.callee);
                   }));
  const bool has_files =
      std::ranges::any_of(workers.in_io.entries, [](Entry entry) { return entry.file.has_value(); });
  table.add_column({"blocked_on", "On", Unit::text, "The file that the call was blocked on.",
                    has_files ? Show::always : Show::on_request},
                   of_entry([&model](Entry entry) {
                     return entry.file ? Value(short_file_path(model, entry.file->path)) : Absent{};
                   }));
  table.add_column(
      {"share_pct", "Share", Unit::percent, "Its share of that worker's time of this kind.", Show::always},
      of_entry(&analysis::KernelEntry::pct));
  table.add_column({"time_s", "Time", Unit::seconds, "Its time in that worker."},
                   of_entry([](Entry entry) { return seconds(entry.time); }));
  return table;
}

Table time_parts_table(const Model& model) {
  // By TimePart.
  const std::array<Column, analysis::time_part_count> columns{{
      {"compute", "Computing", Unit::percent, "In user mode, outside MPI, the OpenMP runtime and I/O."},
      {"mpi", "MPI", Unit::percent, "In MPI calls, on a CPU or blocked."},
      {"other_threads", "Waiting for Threads", Unit::percent, "Idle while other threads or ranks work."},
      {"io", "I/O", Unit::percent, "In I/O calls, on a CPU or blocked."},
      {"kernel", "Kernel", Unit::percent, "In the kernel, outside MPI, the OpenMP runtime and I/O."},
      {"without_cpu", "Waiting for a CPU", Unit::percent, "Preempted, or in sched_yield."},
      {"sleep", "Asleep", Unit::percent, "Blocked in other known calls."},
      {"other_process", "Waiting for a Process", Unit::percent, "Blocked while another process computes."},
      {"process_start", "Starting Processes", Unit::percent, "In fork, exec, the loader and exit."},
      {"unplaced_cpu", "On a CPU, No Call Path", Unit::percent, "CPU time that no sample explains."},
      {"unplaced_blocked", "Blocked, No Call Path", Unit::percent, "Blocked in a call that is not known."},
  }};
  Record table("time_parts_pct", "All workers' wall time");
  for (std::size_t i = 0; i < columns.size(); ++i)
    table.add(columns[i], model.workers.total > 0 ? Value(model.workers.parts_pct[i]) : Value());
  return table;
}

Table crowded_cpus_table(const Model& model) {
  using Crowded = const analysis::CrowdedCpus*;
  TableOf<Crowded> table("crowded_cpus", "CPUs with more busy threads than cores, on hosts with idle cores");
  for (const analysis::CrowdedCpus& crowded : model.workers.crowded) table.add_row(&crowded);
  const auto cpus = [&model](Crowded crowded) {
    return model.hosts[crowded->host].affinities[crowded->affinity];
  };
  table.add_column({"host", "Host", Unit::name, "The host.", Show::always},
                   [&model](Crowded crowded) { return model.hosts[crowded->host].name; });
  table.add_column({"affinity", "CPUs", Unit::text, "The CPUs that the threads are bound to.", Show::always},
                   cpus);
  table.add_column(
      {"workers", "Busy Threads", Unit::count, "The most that were bound there at once.", Show::always},
      &analysis::CrowdedCpus::workers);
  table.add_column({"first_process", "First Process", Unit::text, "The first process that has such a thread.",
                    Show::always},
                   [&model](Crowded crowded) { return process_text(model, crowded->processes.front()); });
  table.add_column({"idle_cores", "Idle Cores", Unit::count,
                    "The host's cores that the job may use, but hardly does.", Show::always},
                   &analysis::CrowdedCpus::idle_cores);
  table.add_column({"place", "Place", Unit::text, "The package, NUMA node and cores of those CPUs."},
                   [&model, cpus](Crowded crowded) {
                     return known_text(place_text(model.hosts[crowded->host], cpus(crowded)));
                   });
  return table;
}

}  // namespace ov::report
