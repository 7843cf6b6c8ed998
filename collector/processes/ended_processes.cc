#include "collector/processes/ended_processes.h"

namespace ov::collector {
namespace {

using profile::Micros;

constexpr int most_files_of_one_program = 32;
constexpr std::size_t most_group_files = 32;
constexpr Nanos group_save_interval = 800 * millisecond;
// A file is not made or rewritten for less than this time, or for less than 0.5% of the whole. That keeps the
// total within 2%, and spares a parallel file system a file for each host's `mkdir`.
constexpr Micros least_saved_time = 5'000;
constexpr Micros least_saved_fraction = 200;

bool is_worth_saving(Micros time, Micros whole, Micros least = least_saved_time) {
  return time >= std::max(least, whole / least_saved_fraction);
}

// Stands for no one program, so it belongs to no rank.
void rename_group(profile::Process& group, const char* name) {
  group.identity.executable = name;
  group.identity.command = {name};
  group.identity.world = 0;
  group.identity.rank = group.identity.world_size = std::nullopt;
}

}  // namespace

bool EndedProcesses::deserves_file(const ProcessMonitor& monitor) {
  const profile::Process& profile = monitor.total();
  const bool is_short =
      profile.status.end * 1000 < sampler::short_process_life_ns &&
      (cpu_time_of(profile) - profile.status.start_cpu) * 1000 < sampler::short_process_cpu_ns;
  return !is_short && monitor.recorder().has_samples() &&
         ++files_by_program_[profile.identity.executable] <= most_files_of_one_program;
}

void EndedProcesses::add(const ProcessMonitor& monitor, std::optional<ProfileFile> file) {
  const profile::Process& profile = monitor.total();
  if (first_identity_.pid == 0 || profile.identity.start_unix < first_identity_.start_unix)
    first_identity_ = profile.identity;
  const Micros cpu = cpu_time_of(profile);
  ended_cpu_ += cpu;
  std::function<void(Nanos)> add_exit_cpu = [](Nanos) {};
  if (file) {
    binaries_.add_addresses(profile);
    own_files_.push_back(std::make_shared<OwnFile>(
        OwnFile{monitor.pid(), std::move(*file), profile, profile.status.exit_cpu}));
    add_exit_cpu = [own = std::weak_ptr(own_files_.back())](Nanos time) {
      if (const auto held = own.lock()) held->profile.status.exit_cpu += time / 1000;
    };
    if (profile.status.state != profile::ProcessState::replaced) exiting_.push_back({monitor.pid()});
  } else if (profile.identity.sampled) {
    ProgramGroup& group =
        groups_[{profile.identity.executable, profile.identity.world, profile.identity.rank}].sum;
    group.add(profile);
    grouped_cpu_ += cpu;
    has_grouped_io_ = has_grouped_io_ || group.io().has_moved_data();
    add_exit_cpu = [&group](Nanos time) { group.add_exit_cpu(time / 1000); };
  }
  if (!monitor.was_recording_at_end()) add_exit_cpu = [](Nanos) {};
  if (profile.status.state == profile::ProcessState::replaced) add_exit_cpu = nullptr;
  tree_.end(monitor.pid(), {monitor.counted_clock(), monitor.children_cpu(), std::move(add_exit_cpu)});
}

// Freeing a large memory takes seconds, and the parent of a rank is a launcher, which tells us nothing.
void EndedProcesses::read_clocks() {
  constexpr int most_unchanged_readings = 50;  // Then it is a zombie.
  std::erase_if(exiting_, [&](Exiting& process) {
    const std::optional<Nanos> clock = read_process_clock(process.pid);
    if (!clock || *clock < process.clock) return true;
    process.unchanged_readings = *clock == process.clock ? process.unchanged_readings + 1 : 0;
    process.clock = *clock;
    tree_.note_clock(process.pid, *clock);
    return process.unchanged_readings > most_unchanged_readings;
  });
}

void EndedProcesses::save(Output& output, Micros running_cpu, bool is_final) {
  save_own_files(output);
  if (!is_final && now() < next_group_save_) return;
  next_group_save_ = now() + group_save_interval;
  if (!is_final && now() < start_ + group_save_interval) return;
  const Micros job_cpu = ended_cpu_ + running_cpu;
  for (auto& [key, group] : groups_) {
    if (!group.file && group_files_ < most_group_files && matters(group.sum, job_cpu)) {
      group.file.emplace("program-" + std::to_string(++group_files_) + '-' + output.unique_suffix());
    }
    if (group.file) save_group(output, group, job_cpu, is_final);
  }
  if (is_final) save_remainders(output, job_cpu);
}

void EndedProcesses::save_own_files(Output& output) {
  std::erase_if(own_files_, [&](const std::shared_ptr<OwnFile>& own) {
    const bool is_exiting = std::ranges::count(exiting_, own->pid, &Exiting::pid) > 0;
    const Micros exit_cpu = own->profile.status.exit_cpu;
    const bool has_grown = !is_exiting && is_worth_saving(exit_cpu - own->saved_exit_cpu,
                                                          cpu_time_of(own->profile), least_saved_time / 5);
    if (has_grown || own->file.is_behind()) {
      own->saved_exit_cpu = exit_cpu;
      output.write_whole(own->file, own->profile);
    }
    return !is_exiting && !own->file.is_behind();
  });
}

bool EndedProcesses::matters(const ProgramGroup& group, Micros job_cpu) const {
  return is_worth_saving(group.cpu(), job_cpu, group.has_samples() ? 0 : least_saved_time) ||
         is_worth_saving(group.blocked(), micros_between(start_, now())) || group.io().has_moved_data();
}

bool EndedProcesses::has_groups_to_save() const {
  return grouped_cpu_ + tree_.unsampled() / 1000 >= least_saved_time || has_grouped_io_;
}

void EndedProcesses::save_group(Output& output, Group& group, Micros job_cpu, bool is_final) {
  const Micros time = group.sum.cpu() + group.sum.blocked();
  const Micros change = std::max(time, group.saved_time) - std::min(time, group.saved_time);
  // There may be 32 groups, so at the end each may lack only a small part of the 0.5%.
  const bool has_changed = is_final
                               ? is_worth_saving(change, job_cpu / most_group_files, least_saved_time / 5)
                               : is_worth_saving(change, 2 * job_cpu);
  const bool has_more_io =
      is_final && group.sum.io().has_moved_data() && group.sum.io().calls() != group.saved_io_calls;
  if (!has_changed && !has_more_io && !group.file->is_behind()) return;
  group.saved_io_calls = group.sum.io().calls();
  group.saved_time = time;
  const profile::Process process = group.sum.as_process();
  binaries_.add_addresses(process);
  output.write_whole(*group.file, process);
}

// The programs that are too small for a file each, and the time of those that were not sampled at all.
void EndedProcesses::save_remainders(Output& output, Micros job_cpu) {
  const auto save_as = [&](Group& group, profile::Process process, const char* name, const char* file) {
    rename_group(process, name);
    process.status.merged_processes = process.status.merged_processes.value_or(1);
    group.sum = {};
    group.sum.add(process);
    if (!group.file && matters(group.sum, job_cpu)) group.file.emplace(file + output.unique_suffix());
    if (group.file) save_group(output, group, job_cpu, true);
  };
  const profile::Process nothing{.identity = first_identity_,
                                 .status = {.state = profile::ProcessState::exited, .merged_processes = 0},
                                 .contexts = {profile::Context{}},
                                 .threads = {{.tid = first_identity_.pid, .preempted = 0}}};
  ProgramGroup others;
  others.add(nothing);
  for (const auto& [key, group] : groups_) {
    if (!group.file) others.add(group.sum.as_process());
  }
  // A lone sample is no reason for a file that no program's name explains.
  if (other_programs_.file || is_worth_saving(others.cpu(), job_cpu) || others.io().has_moved_data())
    save_as(other_programs_, others.as_process(), "[other programs]", "programs-other-");

  const Micros time = tree_.unsampled() / 1000;
  if (!unsampled_.file && !is_worth_saving(time, job_cpu)) return;
  profile::Process unsampled = nothing;
  unsampled.status.end = micros_between(start_, now());
  unsampled.status.unsampled_cpu = time - std::min(time, output.cpu_of_nested_collectors());
  save_as(unsampled_, unsampled, "[not sampled]", "programs-unsampled-");
}

}  // namespace ov::collector
