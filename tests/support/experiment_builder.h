// Writes made-up experiments through the real writer, for tests that need a profile with known figures.
//
//   ExperimentBuilder job;
//   job.rank(0, 2).thread().user("main:7;solve:30#1.2", 3'000'000).user("main:8;MPI_Barrier@libmpi.so.40",
//   500); const Model model = analyse(job.write());
//
// A stack is its frames from the root, joined by ';'. A frame is
//
//   NAME [>INLINED_CALLEE] [@MODULE] [:LINE] [#LOOP.NESTED_LOOP]
//
// The module is "app", the executable, unless one is named; "libovcollect.so" is the profiler. A frame with a
// line is in the file /src/MODULE.c. Loop N covers lines 10 * N to 10 * N + 5. A NAME that starts with '?'
// has no symbol. The NAME "[region]" is an OpenMP region, told apart by its line, and "[truncated]" is a cut
// stack. The empty stack is time with no caller. The modules "python", "region" and "jit" make named frames,
// in the file /src/MODULE.py.
//
// Clocks follow from the time that is added: a thread lives as long as it ran, blocked and was preempted, and
// a process as long as its longest thread. Set the fields of record() for anything else.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <tuple>

#include "profile/file.h"
#include "profile/folder.h"

namespace ov::testing {

using profile::Micros;

inline constexpr Micros second = 1'000'000;
inline constexpr Micros sample_period = 5'000;
inline constexpr Micros job_start_unix = 1'700'000'000 * second;

// The binaries of a made-up job: every distinct frame gets an address.
class MadeUpCode {
 public:
  struct Address {
    profile::ModuleNames* names;
    std::uint64_t address;
  };

  Address locate(const std::string& frame) {
    if (auto known = frames_.find(frame); known != frames_.end()) return known->second;
    std::string name = frame;
    const std::string loops = cut(name, '#', "0123456789.");
    const std::string line = cut(name, ':', "0123456789");
    const std::string module_name = cut(name, '@');
    const std::string inlined = name.ends_with('>') || name.find('<') != name.npos ? "" : cut(name, '>');
    profile::ModuleNames& names = module(module_name.empty() ? "app" : module_name);

    profile::Site site{.address = 0x1000 + 16 * names.sites.size()};
    if (!line.empty()) site.file = 0, site.line = std::stoul(line);
    site.function = function(names, name, site);
    std::istringstream numbers(loops);
    for (std::string number; std::getline(numbers, number, '.');)
      site.loop = loop(names, site, std::stoul(number));
    if (!inlined.empty()) {
      site.inlined = names.inlined_calls.size();
      names.inlined_calls.push_back({.name = inlined, .call_file = site.file, .call_line = site.line});
    }
    names.sites.push_back(site);
    return frames_[frame] = {&names, site.address};
  }

  profile::ModuleNames& module(const std::string& name) {
    auto [entry, is_new] = modules_.try_emplace(name);
    profile::ModuleNames& names = entry->second;
    if (!is_new) return names;
    using enum ModuleRole;
    names.module = {.path = "/made-up/" + name, .build_id = std::to_string(std::hash<std::string>{}(name))};
    names.module.role = name == "app" ? executable : name == "libovcollect.so" ? profiler : library;
    names.files = {"/src/" + name + ".c"};
    names.producers = {"GNU C17 12.2.0 -g -O2"};
    return names;
  }

  const std::map<std::string, profile::ModuleNames>& modules() const { return modules_; }

  // Removes and returns what follows the last `mark`, if it is made of `allowed` characters.
  static std::string cut(std::string& text, char mark, const char* allowed = nullptr) {
    const std::size_t at = text.rfind(mark);
    if (at == text.npos || (allowed && text.find_first_not_of(allowed, at + 1) != text.npos)) return "";
    const std::string tail = text.substr(at + 1);
    text.resize(at);
    return tail;
  }

 private:
  static std::uint32_t function(profile::ModuleNames& names, const std::string& name,
                                const profile::Site& site) {
    const auto found = std::ranges::find(names.functions, name, &profile::Function::name);
    if (found != names.functions.end()) return found - names.functions.begin();
    const auto kind = name.starts_with('?') ? profile::FunctionKind::unnamed : profile::FunctionKind::named;
    names.functions.push_back({site.address, name, kind, site.file, site.line, site.file});
    return names.functions.size() - 1;
  }

  static std::uint32_t loop(profile::ModuleNames& names, const profile::Site& site, std::uint32_t number) {
    if (site.loop != profile::none) names.loops[site.loop].has_children = true;
    const auto found = std::ranges::find_if(names.loops, [&](const profile::Loop& known) {
      return known.function == site.function && known.number == number;
    });
    if (found != names.loops.end()) return found - names.loops.begin();
    names.loops.push_back(
        {site.function, site.loop, number, site.address, false, 0, 10 * number, 10 * number + 5});
    return names.loops.size() - 1;
  }

  std::map<std::string, profile::ModuleNames> modules_;
  std::map<std::string, Address> frames_;
};

class ProcessBuilder {
 public:
  class Thread {
   public:
    Thread(ProcessBuilder& process, std::size_t index) : process_(&process), index_(index) {}

    Thread& user(const std::string& stack, Micros time) { return add(stack, Metric::user, time); }
    Thread& kernel(const std::string& stack, Micros time) { return add(stack, Metric::kernel, time); }
    Thread& blocked(const std::string& stack, Micros time) { return add(stack, Metric::blocked, time); }

    Thread& preempted(Micros time) {
      *record().preempted += time;
      record().end += time;
      return *this;
    }

    // The phase of the time added next. It starts as `main` in a rank.
    Thread& phase(Phase next) {
      phase_ = next;
      return *this;
    }

    // Binds it to some CPUs. It runs on the first.
    Thread& bind(const std::vector<std::uint32_t>& cpus) {
      record().affinity = cpus;
      return *this;
    }

    Thread& event(const std::string& stack, const std::string& name, std::uint64_t count) {
      auto& events = process_->record_.identity.events;
      const std::uint32_t event = std::ranges::find(events, name, &profile::Event::name) - events.begin();
      if (event == events.size()) events.push_back({name, 1000, true});
      return add(stack, event_metric(event), count);
    }

    Thread& add(const std::string& stack, Metric metric, std::uint64_t amount) {
      const std::uint64_t samples = is_cpu_time(metric) && !stack.empty() ? amount / sample_period : 0;
      const profile::Cell cell{process_->context(stack), phase_.value_or(process_->main_phase()), metric,
                               samples, amount};
      profile::Thread& thread = record();
      add_cells(thread.cells, {cell});
      process_->spans_.push_back({thread.end, {cell.context, 0, metric, amount, thread.serial}});
      if (!is_time(metric)) return *this;
      thread.cpu += is_cpu_time(metric) ? amount : 0;
      thread.end += amount;
      return *this;
    }

    profile::Thread& record() { return process_->record_.threads[index_]; }

   private:
    ProcessBuilder* process_;
    std::size_t index_;
    std::optional<Phase> phase_;
  };

  explicit ProcessBuilder(MadeUpCode& code) : code_(&code) {
    record_.contexts.emplace_back();
    record_.status.state = profile::ProcessState::exited;
  }

  // Adds a thread. The first is the main one.
  Thread thread(std::optional<std::uint32_t> omp_thread = std::nullopt) {
    const auto serial = static_cast<std::uint32_t>(record_.threads.size());
    record_.threads.push_back({.serial = serial,
                               .tid = record_.identity.pid + serial,
                               .name = "app",
                               .omp_thread = omp_thread,
                               .in_openmp = omp_thread.has_value(),
                               .engine = Engine::perf,
                               .preempted = 0,
                               .migrations = 0});
    return {*this, serial};
  }

  // Times a region. `frame` is as in its stacks, such as "[region]:12".
  ProcessBuilder& region(const std::string& frame, Micros wall, std::uint32_t team, std::uint64_t count = 1) {
    const auto [names, address] = code_->locate(frame);
    record_.regions.push_back({module(*names), address, main_phase(), false, count, wall, wall * team, team});
    return *this;
  }

  profile::Process& record() { return record_; }

  // The record, with its end, CPUs and timeline filled in.
  profile::Process finished() const {
    profile::Process process = record_;
    for (profile::Thread& thread : process.threads) {
      process.status.end = std::max(process.status.end, thread.end);
      if (thread.cpus.empty() && !thread.affinity.empty()) thread.cpus = {{thread.affinity[0], thread.cpu}};
    }
    profile::Timeline& timeline = process.timeline;
    timeline.is_detailed = true;
    while (timeline.slice_length * profile::Timeline::max_slices < process.status.end)
      timeline.slice_length *= 2;
    for (const auto& [start, cell] : spans_) {
      // An event comes at the end of the time before it.
      const Micros from = is_time(cell.metric) ? start : std::max<Micros>(start, 1) - 1;
      timeline.spread(cell, from, is_time(cell.metric) ? start + cell.amount : start);
      for (Micros at = sample_period; is_cpu_time(cell.metric) && at <= cell.amount; at += sample_period)
        timeline.count_samples((start + at - 1) / timeline.slice_length, cell.context != 0 ? 1 : 0);
    }
    combine(process.timeline.cells);
    return process;
  }

 private:
  Phase main_phase() const { return record_.status.mpi_init ? Phase::main : Phase::startup; }

  std::uint32_t module(const profile::ModuleNames& names) {
    const std::size_t index = std::ranges::find(record_.modules, names.module) - record_.modules.begin();
    if (index == record_.modules.size()) record_.modules.push_back(names.module);
    return index;
  }

  static std::optional<profile::NamedLine> named_line(std::string frame) {
    using enum NamedFrameKind;
    const std::string line = MadeUpCode::cut(frame, ':', "0123456789");
    const std::string module = MadeUpCode::cut(frame, '@');
    if (module != "python" && module != "region" && module != "jit") return std::nullopt;
    const auto kind = module == "python" ? python : module == "region" ? named_region : generated;
    if (line.empty()) return profile::NamedLine{{kind, frame}};
    return profile::NamedLine{{kind, frame, "/src/" + module + ".py", 1},
                              static_cast<std::uint32_t>(std::stoul(line))};
  }

  std::uint32_t context(const std::string& stack) {
    std::uint32_t parent = 0;
    std::istringstream frames(stack);
    for (std::string frame; std::getline(frames, frame, ';');) {
      const auto [entry, is_new] = children_.try_emplace({parent, frame}, record_.contexts.size());
      if (is_new && frame == "[truncated]") {
        record_.contexts.push_back({parent, ContextKind::truncated});
      } else if (const auto named = is_new ? named_line(frame) : std::nullopt) {
        const auto number = static_cast<std::uint32_t>(record_.named_frames.size());
        record_.named_frames.push_back(named->frame);
        record_.contexts.push_back(
            {.parent = parent, .kind = ContextKind::named, .named_frame = number, .line = named->line});
      } else if (is_new) {
        const auto [names, address] = code_->locate(frame);
        const auto kind = frame.starts_with("[region]") ? ContextKind::region : ContextKind::frame;
        record_.contexts.push_back({parent, kind, module(*names), address});
      }
      parent = entry->second;
    }
    return parent;
  }

  MadeUpCode* code_;
  profile::Process record_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> children_;
  std::vector<std::pair<Micros, profile::TimelineCell>> spans_;
};

// Owns a temporary folder, which goes when it does.
class ExperimentBuilder {
 public:
  profile::Manifest manifest{
      .job = 1, .command = {"./app"}, .directory = "/run", .start_unix = job_start_unix};
  MadeUpCode code;
  std::uint32_t cpus_per_host = 8;
  std::uint32_t cpus_per_core = 1;
  std::uint32_t numa_nodes_per_package = 1;

  ExperimentBuilder() {
    std::string pattern = std::filesystem::temp_directory_path() / "ovcollect-test-XXXXXX";
    if (!::mkdtemp(pattern.data())) throw profile::Error("cannot make " + pattern);
    root_ = pattern;
  }
  ExperimentBuilder(const ExperimentBuilder&) = delete;
  ExperimentBuilder& operator=(const ExperimentBuilder&) = delete;
  ~ExperimentBuilder() { std::filesystem::remove_all(root_); }

  // A process outside MPI. Pids are 1000, 2000 and so on.
  ProcessBuilder& process(const std::string& host = "node1") {
    ProcessBuilder& added = processes_.emplace_back(code);
    added.record().identity = {.host = host,
                               .pid = static_cast<std::uint32_t>(1000 * processes_.size()),
                               .executable = "/made-up/app",
                               .command = {"./app"},
                               .directory = "/run",
                               .start_unix = job_start_unix,
                               .period = sample_period,
                               .tick = 4'000};
    return added;
  }

  // A rank whose MPI_Init returned at once.
  ProcessBuilder& rank(std::uint32_t number, std::uint32_t size, const std::string& host = "node1") {
    ProcessBuilder& added = process(host);
    profile::Identity& identity = added.record().identity;
    identity.world = 1, identity.rank = number, identity.world_size = size;
    added.record().status.mpi_init = 0;
    return added;
  }

  // Writes the experiment afresh, and returns its folder.
  std::filesystem::path write(const std::string& name = "experiment") {
    const std::filesystem::path folder = root_ / name;
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    profile::write_file(folder / profile::manifest_name, manifest);
    for (const ProcessBuilder& builder : processes_) {
      const profile::Process process = builder.finished();
      const std::filesystem::path host = profile::host_folder(folder, process.identity.host);
      if (std::filesystem::create_directories(host)) write_host(host, process.identity.host);
      profile::write_file(host / (std::to_string(process.identity.pid) + profile::process_extension),
                          process);
    }
    return folder;
  }

 private:
  void write_host(const std::filesystem::path& folder, const std::string& host) const {
    profile::Topology topology{host, "x86_64", "6.1.0", "Made-up processor", 64ULL << 30};
    for (std::uint32_t cpu = 0; cpu < cpus_per_host; ++cpu) {
      const std::uint32_t package = 2 * cpu / cpus_per_host;
      topology.cpus.push_back(
          {cpu, cpu / cpus_per_core, 2 * numa_nodes_per_package * cpu / cpus_per_host, package});
    }
    profile::write_file(folder / profile::topology_name, topology);
    profile::Collection collection{host, 99, {{profile::TimingId::read_topology, 1000 + host.size()}}};
    for (const auto& [name, names] : code.modules()) collection.names.push_back(names);
    profile::write_file(folder / (std::string("99") + profile::collection_extension), collection);
  }

  std::filesystem::path root_;
  std::deque<ProcessBuilder> processes_;
};

}  // namespace ov::testing
