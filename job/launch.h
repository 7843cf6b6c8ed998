// Which job, launch and rank a process belongs to, from what launchers leave in its environment.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ov::job {

struct Launch {
  std::uint64_t world = 0;  // The same for all ranks of one mpirun, job step or spawn. 0 outside any.
  std::int32_t rank = -1;   // -1 where unknown, as is the size.
  std::int32_t size = -1;
};

Launch find_launch();

// OVCOLLECT_JOB, which whatever starts a job sets; else the launch's world; else a new random number.
std::uint64_t find_job(const Launch& launch);

// A number that no other job has.
std::uint64_t new_job();

// Sets OVCOLLECT_JOB, so that this process's descendants join the same job.
void export_job(std::uint64_t job);

// Tells apart the job steps that run on a host at once. A batch system kills all processes of a step when its
// ranks have ended, so each step needs a collector of its own.
std::uint64_t current_step();

// Only the application's processes are profiled.
enum class Role {
  application,
  launcher,  // mpirun, its daemons, srun, ssh.
  tool,      // ovcollect itself, sbatch or a container runtime. What it starts is the application.
  helper,    // Started by a launcher, with no rank variable that we know. If it uses MPI it is a rank after
             // all.
};

// For a launcher, also sets the variable by which its descendants know that they are below one.
Role find_role(const char* executable, const Launch& launch);

// Whether the program starts ranks or remote commands, as mpirun, srun and ssh do.
bool is_launcher(const char* executable);

// The name of the experiment folder where the user gave none. The same for every process of the job.
void default_folder(const char* program, std::uint64_t job, char* name, std::size_t capacity);

}  // namespace ov::job
