// One collection from start to end. Whatever can be refused is refused before the folder is touched, and once
// the command has started nothing of ours may change how it ends.
#include "launcher/collect/collect.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "base/text.h"
#include "collector/control.h"
#include "job/environment.h"
#include "job/launch.h"
#include "job/settings.h"
#include "launcher/collect/child.h"
#include "launcher/collect/forwarding.h"
#include "launcher/collect/installation.h"
#include "launcher/collect/messages.h"
#include "launcher/collect/program.h"
#include "profile/file.h"
#include "profile/folder.h"

namespace ov::launcher {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// The command, and what we know of it.
struct Plan {
  Words command;
  Words mpi_command;
  std::string program;
  std::string obstacle;  // Why the program will give no samples. Else empty.
  bool has_launcher = false;
};

struct Destination {
  std::uint64_t job = 0;
  std::string folder;  // As the user would write it.
};

template <class Duration>
profile::Micros in_micros(Duration duration) {
  return std::chrono::duration_cast<std::chrono::microseconds>(duration).count();
}

bool has_events(const job::Settings& settings) {
  return *settings.events != '\0' || *settings.presets != '\0';
}

// Every check of the settings that can be made before the job starts belongs here.
job::Settings checked_settings(const CommandLine& line) {
  for (const auto& [name, value] : line.variables) setenv(name.c_str(), value.c_str(), 1);
  const job::Settings settings = job::read_settings();
  if (settings.error[0] != '\0') throw Refusal(settings.error);
  if (has_events(settings)) {
    // The tables of event names are too large to load before every job. That program says what is wrong.
    const int status = Parent().run({private_program("ovcollect-report", library_folder()), "check-events"});
    if (status != 0) end_like(status);
  }
  return settings;
}

Plan make_plan(const Words& command) {
  Plan plan{.mpi_command = split_mpi_command(job::variable("OVCOLLECT_MPI_COMMAND")), .program = command[0]};
  unsetenv("OVCOLLECT_MPI_COMMAND");
  plan.command = plan.mpi_command;
  plan.command.insert(plan.command.end(), command.begin(), command.end());
  plan.has_launcher = !plan.mpi_command.empty() || job::is_launcher(command[0].c_str());
  std::string path = require_program(plan.command[0]);
  if (!plan.mpi_command.empty()) {
    // Launchers also look in the working folder.
    path = find_program("./" + command[0]) && !find_program(command[0]) ? command[0]
                                                                        : require_program(command[0]);
  } else if (const auto index = plan.has_launcher ? guess_program(command) : std::nullopt) {
    plan.mpi_command.assign(command.begin(), command.begin() + static_cast<std::ptrdiff_t>(*index));
    plan.program = command[*index];
    path = find_program(plan.program).value_or(plan.program);
  }
  plan.obstacle = preload_obstacle(path);
  return plan;
}

Destination choose_destination(const CommandLine& line, const Plan& plan, const job::Launch& launch) {
  Destination to{.job = job::find_job(launch), .folder = job::variable("OVCOLLECT_XP")};
  const bool inherited = std::getenv("OVCOLLECT_JOB") != nullptr && !line.variables.contains("OVCOLLECT_XP");
  if (inherited && !to.folder.empty()) return to;
  if (to.folder.empty()) {
    char name[128];
    job::default_folder(plan.program.c_str(), to.job, name, sizeof name);
    to.folder = name;
  }
  // One launch may fill several folders, and each is a job of its own.
  to.job = hash_text(to.folder, to.job);
  return to;
}

bool holds_processes(const fs::path& folder) {
  for (const profile::HostFiles& host : profile::list_experiment(folder).hosts) {
    if (!host.processes.empty()) return true;
  }
  return false;
}

// After a slip in mpirun's options, the corrected command should not be turned away by the empty folder.
bool is_failed_start(const fs::path& folder) {
  try {
    const auto earlier = profile::read_file<profile::Manifest>(folder / profile::manifest_name).record;
    return earlier.exit_status.value_or(0) != 0 && !holds_processes(folder);
  } catch (const profile::Error&) {
    return false;
  }
}

// False if another process of the job had already made it.
bool create_experiment(const std::string& folder, const profile::Manifest& manifest, bool replace) {
  profile::Claim claim = profile::claim_folder(folder, manifest, replace);
  if (claim == profile::Claim::occupied)
    claim = profile::claim_folder(folder, manifest, is_failed_start(folder));
  if (claim == profile::Claim::occupied) {
    throw Refusal(
        shell_quoted(folder) +
        " holds an earlier experiment. Add --replace to overwrite it, or choose another folder with -o");
  }
  if (claim == profile::Claim::not_experiment) {
    throw Refusal(shell_quoted(folder) +
                  " exists and is not an experiment, so it is left alone. Give -o a new or empty folder");
  }
  return claim == profile::Claim::created;
}

std::string why_no_samples(const Plan& plan, const profile::Manifest& manifest,
                           const job::Settings& settings) {
  const double wall_s = static_cast<double>(*manifest.wall) / 1e6;
  if (!plan.obstacle.empty()) return "see above";
  if (*manifest.exit_status != 0) {
    return "the command ended with status " + std::to_string(*manifest.exit_status) + " before the first one";
  }
  if (wall_s < settings.delay_s) return "the command ended before --delay did. Give a shorter delay";
  if (base_name(plan.command[0]) == "sbatch") {
    return "sbatch only queues the job. Put ovcollect in the batch script";
  }
  if (plan.has_launcher) {
    return "no rank has written here. If other hosts don't share this folder, copy theirs into it; if the "
           "launcher "
           "drops the environment, put ovcollect after it, as in: srun ovcollect -- ./app";
  }
  return "the command used too little CPU time, or left its work to a program that is static or was started "
         "without LD_PRELOAD. Profile a longer run, or raise --rate";
}

void record_ending(const Destination& to, const profile::Manifest& manifest) {
  if (!profile::update_manifest(to.folder, manifest)) {
    throw profile::Error("another job has replaced " + shell_quoted(to.folder) +
                         ". Give each job its own -o");
  }
}

void close_experiment(const Destination& to, const Plan& plan, const profile::Manifest& manifest,
                      const job::Settings& settings, const Parent& parent) {
  // A process that has samples waits for its file as it exits. A command that succeeded within a sampling
  // period and within 10 ms has left nothing else to wait for, but for the collector's own start-up.
  const bool instant = *manifest.exit_status == 0 &&
                       static_cast<double>(*manifest.wall) < std::min(1e6 / settings.rate_hz, 1e4);
  const collector::Flushed flushed =
      instant ? collector::Flushed{} : collector::flush(to.job, job::variable("OVCOLLECT_XP"), 30s);
  for (const std::string& warning : flushed.warnings) say("warning: " + warning);
  if (!flushed.complete && !flushed.gave_up)
    say("warning: the collector has not finished, so the end of the run may be missing. Run ovcollect report "
        "later");

  try {
    record_ending(to, manifest);
  } catch (const profile::Error&) {
    if (flushed.gave_up) return;  // The user has been told of the trouble once.
    throw;
  }
  if (flushed.gave_up && !holds_processes(to.folder)) return;
  if (!holds_processes(to.folder))
    return say("warning: no samples: " + why_no_samples(plan, manifest, settings));
  // Even a quiet run says which events the hosts could not count.
  if (settings.quiet && !settings.timings && !has_events(settings)) return;
  const std::string folder = to.folder.starts_with('-') ? "./" + to.folder : to.folder;
  Words summary = {private_program("ovcollect-report", library_folder()), "summary", folder};
  if (settings.timings) summary.emplace_back("--timings");
  if (settings.quiet) summary.emplace_back("--quiet");
  unsetenv("LD_PRELOAD");
  parent.run(summary);
}

}  // namespace

int collect(const CommandLine& line) {
  const job::Settings settings = checked_settings(line);
  Plan plan = make_plan(line.command);
  const PlainPath libraries(library_folder());
  if (const fs::path library = library_folder() / library_name; access(library.c_str(), R_OK) != 0) {
    throw profile::Error(
        "can't read " + shell_quoted(library.native()) +
        ". Keep bin/ and lib/ side by side. If the launcher copies its program to the nodes, put "
        "ovcollect's bin/ on the PATH, or ovcollect before the launcher");
  }

  const job::Launch launch = plan.has_launcher ? job::Launch{} : job::find_launch();
  const Destination to = choose_destination(line, plan, launch);
  std::error_code no_directory;
  profile::Manifest manifest{.job = to.job,
                             .tool_version = OVCOLLECT_VERSION,
                             .name = job::variable("OVCOLLECT_NAME"),
                             .command = plan.command,
                             .mpi_command = plan.mpi_command,
                             .directory = fs::current_path(no_directory),
                             .start_unix = in_micros(std::chrono::system_clock::now().time_since_epoch()),
                             .sample_ranks = settings.sample_ranks};
  const bool created = create_experiment(to.folder, manifest, settings.replace);
  if (created && !plan.obstacle.empty()) say("warning: " + plan.obstacle);
  if (created && launch.rank >= 0 && !settings.quiet) {
    say("profiling into " + shell_quoted(to.folder) + ". To see the results: ovcollect report " +
        shell_quoted(to.folder));
  }

  setenv("OVCOLLECT_XP", fs::absolute(to.folder).c_str(), 1);
  job::export_job(to.job);
  if (settings.replace) setenv("OVCOLLECT_STARTED", std::to_string(manifest.start_unix).c_str(), 1);
  preload(libraries.get() / library_name);
  forward_to_ranks(libraries.get(), plan.command);

  const bool around_job = created && launch.rank < 0;
  if (!around_job && !libraries.temporary()) become(plan.command);
  const Parent parent;
  const auto start = std::chrono::steady_clock::now();
  int status = 0;
  try {
    status = parent.run(plan.command);
  } catch (const Refusal&) {
    if (around_job && unlink((fs::path(to.folder) / profile::manifest_name).c_str()) == 0)
      rmdir(to.folder.c_str());
    throw;
  }
  manifest.wall = in_micros(std::chrono::steady_clock::now() - start);
  manifest.exit_status = shell_status(status);
  try {
    if (around_job) close_experiment(to, plan, manifest, settings, parent);
  } catch (const std::exception& error) {
    say(std::string("warning: ") + error.what());
  }
  return status;
}

}  // namespace ov::launcher
