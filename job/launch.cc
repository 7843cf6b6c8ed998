// Launchers nest: mpirun runs in a Slurm step, and starts its daemons with srun. A process therefore inherits
// rank variables that describe some ancestor and not itself. Two rules pick the true one. The sources below
// are tried in order, with Slurm's last. And each launcher that we pass through notes, in
// OVCOLLECT_OUTER_RANKS, the ranks that it had itself: below it those don't count, and a process that has no
// other is one of its helpers.
#include "job/launch.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <ctime>
#include <initializer_list>

#include "base/text.h"
#include "job/environment.h"
#include "job/hydra.h"

namespace ov::job {
namespace {

constexpr const char* outer_ranks = "OVCOLLECT_OUTER_RANKS";

bool is_set(const char* name) {
  return *variable(name) != '\0';
}

std::uint64_t hash_variables(std::initializer_list<const char*> names) {
  std::uint64_t hash = hash_text("");
  for (const char* name : names) hash = hash_text(variable(name), hash);
  return hash;
}

std::int32_t first_count(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto count = parse_integer<std::int32_t>(variable(name)); count && *count >= 0) return *count;
  }
  return -1;
}

// Open MPI 4 has only 16 bits for a job in its namespace, but also makes a random key for the network.
std::uint64_t open_mpi_world() {
  return hash_variables(
      {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"});
}

// A requeued job keeps its number, and counts its steps from 0 again.
std::uint64_t slurm_world() {
  return hash_variables({"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"});
}

// Slurm's PMIx rank is also its SLURM_PROCID, and is left to that: Hydra's ranks inherit it from their proxy.
std::uint64_t pmix_world() {
  const bool is_slurms = std::string_view(variable("PMIX_NAMESPACE")).starts_with("slurm.");
  return is_slurms ? 0 : hash_variables({"PMIX_NAMESPACE", "SLURM_RESTART_COUNT"});
}

// On a Cray, Slurm stands in for PALS, with JOB.STEP for an id.
std::uint64_t pals_world() {
  std::string_view id = variable("PALS_APID");
  const bool is_slurms = take_until(id, '.') == variable("SLURM_JOB_ID") && !id.empty();
  return is_slurms ? slurm_world() : hash_variables({"PALS_APID"});
}

// A Flux job id counts from the start of its instance, so instances repeat one another's ids. The other
// variables name the instance: by the Flux jobs that enclose it, or by the batch job that started it.
std::uint64_t flux_world() {
  return hash_variables({"FLUX_JOB_ID", "FLUX_JOB_ID_PATH", "FLUX_ENCLOSING_ID", "SLURM_JOB_ID",
                         "SLURM_STEP_ID", "LSB_JOBID", "PBS_JOBID"});
}

// Cray's aprun. In a Slurm step its variables are only imitated, and Slurm's own count.
std::uint64_t alps_world() {
  return is_set("SLURM_STEP_ID") ? 0 : hash_variables({"ALPS_APP_ID"});
}

// Nearly every launcher can speak PMI.
std::uint64_t pmi_world() {
  if (const std::uint64_t world = hydra_world(); world != 0) return world;
  if (is_set("I_MPI_HYDRA_UUID")) return hash_variables({"I_MPI_HYDRA_UUID"});
  if (is_set("PALS_APID")) return pals_world();
  if (is_set("FLUX_JOB_ID")) return flux_world();
  if (is_set("SLURM_STEP_ID")) return slurm_world();
  return hash_variables({"PMI_JOBID", "MPIRUN_ID", "PMI_SIZE"});
}

// A batch script and an interactive shell have SLURM_PROCID too, and what they run is no rank.
bool in_slurm_shell() {
  // Step numbers from 2^32 - 16 up are Slurm's own, for batch, interactive and adopted processes.
  const auto step = parse_integer<std::uint32_t>(variable("SLURM_STEP_ID"));
  if (!step) return is_set("SLURM_JOB_ID");
  return *step >= 0xfffffff0 || (is_set("SLURM_PTY_PORT") && first_count({"SLURM_STEP_NUM_TASKS"}) == 1);
}

struct RankSource {
  const char* rank;
  const char* size;
  std::uint64_t (*world)();  // 0 if the rank does not count.
};

constexpr RankSource rank_sources[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", open_mpi_world},
    {"PMIX_RANK", "PMI_SIZE", pmix_world},
    {"PMI_RANK", "PMI_SIZE", pmi_world},
    {"PMI_ID", "PMI_SIZE", pmi_world},
    {"PALS_RANKID", "PMI_SIZE", pals_world},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", flux_world},
    {"ALPS_APP_PE", "PMI_SIZE", alps_world},
    {"SLURM_PROCID", "SLURM_NTASKS", slurm_world},
};

Launch read_source(const RankSource& source) {
  const std::int32_t rank = first_count({source.rank});
  if (rank < 0) return {};
  const std::uint64_t world = source.world();
  const bool slurm = world == slurm_world();
  if (world == 0 || (slurm && in_slurm_shell())) return {};
  // After srun --preserve-env, SLURM_NTASKS is still the allocation's.
  const std::int32_t size =
      slurm ? first_count({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}) : first_count({source.size});
  return {.world = world, .rank = rank, .size = size > rank ? size : -1};
}

Hex fingerprint(const Launch& launch) {
  return Hex(launch.world + static_cast<std::uint64_t>(launch.rank));
}

void note_outer_ranks() {
  char note[std::size(rank_sources) * sizeof(Hex) + 2] = ",";
  char* end = note + 1;
  for (const RankSource& source : rank_sources) {
    const Launch launch = read_source(source);
    if (launch.rank >= 0) end = stpcpy(stpcpy(end, fingerprint(launch).text), ",");
  }
  set_variable(outer_ranks, note);
}

bool is_named(const char* executable, std::initializer_list<std::string_view> names) {
  const std::string_view name = base_name(executable);
  for (const std::string_view candidate : names) {
    if (name == candidate) return true;
  }
  return false;
}

}  // namespace

Launch find_launch() {
  for (const RankSource& source : rank_sources) {
    const Launch launch = read_source(source);
    if (launch.rank >= 0 && std::strstr(variable(outer_ranks), fingerprint(launch).text) == nullptr)
      return launch;
  }
  return {};
}

std::uint64_t find_job(const Launch& launch) {
  for (const char* name : {"OVCOLLECT_JOB", "OMPI_OVCOLLECT_JOB"}) {
    if (is_set(name))
      return parse_integer<std::uint64_t>(variable(name), 16).value_or(hash_variables({name}));
  }
  // A lone rank has nobody to agree with, and may be a script that runs one job after another.
  return launch.world != 0 && launch.size != 1 ? launch.world : new_job();
}

std::uint64_t new_job() {
  std::uint64_t random = 0;
  constexpr int do_not_block = 1;
  syscall(SYS_getrandom, &random, sizeof random, do_not_block);
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const auto nanoseconds = static_cast<std::uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
  return hash_text(Hex(nanoseconds).text, random ^ static_cast<std::uint64_t>(getpid()));
}

std::uint64_t current_step() {
  return hash_variables({"SLURM_STEP_ID", "FLUX_JOB_ID", "PALS_APID", "ALPS_APP_ID"});
}

void export_job(std::uint64_t job) {
  set_variable("OVCOLLECT_JOB", Hex(job).text);
  set_variable("OMPI_OVCOLLECT_JOB", Hex(job).text);  // Open MPI takes only OMPI_* to other hosts.
}

bool is_launcher(const char* executable) {
  return is_named(executable, {"mpirun",
                               "mpiexec",
                               "mpirun.openmpi",
                               "mpiexec.openmpi",
                               "mpirun.mpich",
                               "mpiexec.mpich",
                               "mpiexec.hydra",
                               "hydra_pmi_proxy",
                               "hydra_bstrap_proxy",
                               "pmi_proxy",
                               "orterun",
                               "orted",
                               "oshrun",
                               "prterun",
                               "prte",
                               "prted",
                               "prun",
                               "srun",
                               "aprun",
                               "jsrun",
                               "ibrun",
                               "flux",
                               "flux-shell",
                               "mpirun_rsh",
                               "mpispawn",
                               "ssh",
                               "rsh",
                               "qrsh",
                               "blaunch",
                               "pbs_tmrsh"});
}

Role find_role(const char* executable, const Launch& launch) {
  // For a launcher that is a script, the executable is its shell; the kernel keeps the name it was run by.
  const char* run_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (is_launcher(executable) || (run_as != nullptr && is_launcher(run_as))) {
    note_outer_ranks();
    return Role::launcher;
  }
  // What these start is the user's own, rank or not.
  if (is_named(executable,
               {"salloc", "sbatch", "apptainer", "singularity", "ovcollect", "ovcollect-agent",
                "ovcollect-collector", "ovcollect-report", "ovcollect-probe", "ovcollect-merge"})) {
    return Role::tool;
  }
  return launch.rank < 0 && is_set(outer_ranks) ? Role::helper : Role::application;
}

void default_folder(const char* program, std::uint64_t job, char* name, std::size_t capacity) {
  // Where the ranks run different programs, no one of them can give the name.
  const bool several = first_count({"OMPI_NUM_APP_CTX"}) > 1 || first_count({"SLURM_HET_SIZE"}) > 1;
  const std::string_view base = several ? "mpmd" : base_name(program);
  char plain[49] = "";
  for (std::size_t i = 0; i < base.size() && i + 1 < sizeof plain; ++i) {
    const char c = base[i];
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    plain[i] = letter || c == '-' || c == '.' || c == '+' ? c : '_';
  }
  std::snprintf(name, capacity, "ovcollect-%s-%s", plain, Hex(job).text + 8);
}

}  // namespace ov::job
