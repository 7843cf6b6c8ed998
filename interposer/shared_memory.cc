#include "interposer/shared_memory.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "base/text.h"
#include "interposer/threads.h"

namespace ov::interposer {
namespace {

using sampler::Geometry;
using sampler::Segment;
using sampler::system_call;
using sampler::Text;

// Only variables that describe a run are kept. The rest of an environment may hold secrets.
constexpr std::string_view described_by[] = {
    "OMP_",
    "GOMP_",
    "KMP_",
    "MKL_NUM_THREADS=",
    "MKL_DYNAMIC=",
    "OPENBLAS_NUM_THREADS=",
    "BLIS_NUM_THREADS=",
    "LD_PRELOAD=",
    "I_MPI_PIN",
    "OMPI_MCA_hwloc_base_binding_policy=",
    "OMPI_MCA_rmaps_base_mapping_policy=",
    "OMPI_MCA_mpi_yield_when_idle=",
    "OMPI_MCA_mpi_oversubscribe=",
    "HYDRA_BINDING=",
    "SLURM_JOB_ID=",
    "SLURM_STEP_ID=",
    "SLURM_CPU_BIND",
    "SLURM_CPUS_PER_TASK=",
    "SLURM_NTASKS",
    "SLURM_JOB_NUM_NODES=",
    "SLURM_DISTRIBUTION=",
    "PBS_JOBID=",
    "LSB_JOBID=",
};

// `ulimit -f` caps the file. The tables and the threads take at most a small part of `ulimit -v` or `-d`.
Geometry choose_geometry(double rate_hz, bool has_events) {
  const std::uint64_t file_limit = resource_limit(RLIMIT_FSIZE);
  const std::uint64_t memory_limit = std::min(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA));
  const std::uint64_t table_limit = std::min(file_limit / 2, memory_limit / 64);
  // The log holds a few seconds of samples, ticks and blocked calls.
  constexpr std::uint32_t least_log_words = 7900;
  const auto words = static_cast<std::uint32_t>(
      has_events ? 131'000 : std::clamp<double>(32 * rate_hz, least_log_words, 131'000));
  Geometry geometry{.text_bytes = 4 << 20,
                    .modules = 16000,
                    .regions = 32768,
                    .nodes = 1 << 20,
                    .log_words = words,
                    .name_bytes = 32 << 20,
                    .mpi_rows = 1 << 18,
                    .named_region_rows = 1 << 15,
                    .step_rows = 1024,
                    .io_entries = Geometry::most_io_entries};
  while (geometry.tables_size() > std::max<std::uint64_t>(table_limit, sampler::slot_alignment)) {
    geometry.nodes /= 2;
    geometry.name_bytes = geometry.name_bytes / 16 * 8;
    geometry.mpi_rows /= 2;
    geometry.named_region_rows /= 2;
    geometry.step_rows /= 2;
    geometry.io_entries /= 2;
    if (geometry.nodes > 1 << 18) continue;
    geometry.text_bytes /= 2;
    geometry.modules = std::max(geometry.modules / 2, 64U);
    geometry.regions /= 2;
  }
  if (geometry.slot_size() > std::min(file_limit / 16, memory_limit / 4096))
    geometry.log_words = least_log_words;
  const std::uint64_t room = file_limit - std::min<std::uint64_t>(file_limit, geometry.tables_size());
  const std::uint64_t affordable = memory_limit / 16 / (geometry.slot_size() + private_bytes_per_thread());
  geometry.slots = std::min({room / geometry.slot_size(), affordable + 1, std::uint64_t{1} << 16});
  return geometry;
}

// The command and the variables may each take this much. Linux allows 128 KB for one argument or variable.
std::size_t longest_list(const Segment& segment) {
  return segment.geometry().text_bytes / 8;
}

Text add_command(Segment& segment) {
  Text command = segment.add_text({});
  const long fd = system_call(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return segment.add_text(program_invocation_name);
  char piece[512];
  for (long size = sizeof piece; size == sizeof piece;) {
    size = system_call(SYS_read, fd, piece, sizeof piece);
    if (size > 0 && command.size >= longest_list(segment)) {
      command.size += segment.add_text("[the rest is left out]").size;
      break;
    }
    if (size > 0) command.size += segment.add_text({piece, static_cast<std::size_t>(size)}).size;
  }
  system_call(SYS_close, fd);
  return command;
}

Text add_environment(Segment& segment) {
  Text environment = segment.add_text({});
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    std::string_view variable(*entry);
    if (std::ranges::none_of(described_by, [&](auto start) { return variable.starts_with(start); })) continue;
    const bool fits = environment.size + variable.size() < longest_list(segment);
    environment.size += segment.add_text(fits ? variable : take_until(variable, '=')).size;
    if (!fits) environment.size += segment.add_text("=[too long to store]").size;
    constexpr char terminator = '\0';
    environment.size += segment.add_text({&terminator, 1}).size;
  }
  return environment;
}

void describe_process(Segment& segment, const Origin& origin, sampler::Nanos start) {
  sampler::Header& header = segment.header();
  const job::Settings& settings = origin.settings;
  header.pid = system_call(SYS_getpid);
  header.parent_pid = system_call(SYS_getppid);
  header.job = origin.job;
  header.world = origin.launch.world;
  header.rank = origin.launch.rank;
  header.world_size = origin.launch.size;
  header.sampled = origin.launch.rank < 0 || job::list_holds(settings.sample_ranks, origin.launch.rank);
  header.replace_folder = settings.replace;
  header.wanted_engine = settings.engine;
  header.is_rate_fixed = settings.is_rate_fixed;
  header.wanted_period = static_cast<sampler::Nanos>(1e9 / settings.rate_hz);
  timespec unix_time{};
  sampler::system_info.clock_gettime(CLOCK_REALTIME, &unix_time);
  header.start = start;
  header.start_unix = sampler::to_nanos(unix_time) - (sampler::now() - start);

  utsname host{};
  system_call(SYS_uname, &host);
  header.host = segment.add_text(host.nodename);
  header.executable = segment.add_text(origin.executable);
  header.folder = segment.add_text(origin.folder);
  header.events = segment.add_text(settings.events);
  header.presets = segment.add_text(settings.presets);
  header.sample_ranks = segment.add_text(settings.sample_ranks);
  char directory[PATH_MAX];
  if (system_call(SYS_getcwd, directory, sizeof directory) > 0)
    header.directory = segment.add_text(directory);
  header.command = add_command(segment);
  header.environment = add_environment(segment);
}

}  // namespace

std::uint64_t resource_limit(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  system_call(SYS_prlimit64, 0, resource, 0, &limit);
  return std::min<std::uint64_t>(limit.rlim_cur, std::uint64_t{1} << 60);
}

long create_shared_memory(Segment& segment, const Origin& origin, sampler::Nanos start) {
  const Geometry geometry = choose_geometry(
      origin.settings.rate_hz, *origin.settings.events != '\0' || *origin.settings.presets != '\0');
  if (geometry.slots == 0) return -EFBIG;
  const long fd = system_call(SYS_memfd_create, "ovcollect", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (fd < 0) return fd;
  long result = system_call(SYS_ftruncate, fd, geometry.file_size());
  if (result == 0)
    result = system_call(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
  if (result == 0)
    result = system_call(SYS_mmap, 0, geometry.tables_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (result < 0) {
    system_call(SYS_close, fd);
    return result;
  }
  // The slots' mappings are copies of this one, and inherit the advice.
  for (const int advice : {MADV_DONTFORK, MADV_DONTDUMP, MADV_NOHUGEPAGE}) {
    system_call(SYS_madvise, result, geometry.tables_size(), advice);
  }
  segment.create(reinterpret_cast<char*>(result), geometry);
  describe_process(segment, origin, start);
  return fd;
}

}  // namespace ov::interposer
