#include "collector/output.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "collector/topology.h"
#include "job/environment.h"
#include "profile/folder.h"

namespace ov::collector {
namespace {

// Process ids repeat, in containers and over time.
std::string unique_name(std::uint32_t pid, Nanos start) {
  return std::to_string(pid) + '-' + (Hex(hash_text("", start)).text + 8);
}

bool is_ours(profile::Claim claim) {
  return claim == profile::Claim::created || claim == profile::Claim::joined;
}

// The first write can come long after the job's start, and --replace was not meant for a job that began
// since.
bool holds_later_job(const std::filesystem::path& folder, profile::Micros start_unix) try {
  return profile::read_file<profile::Manifest>(folder / profile::manifest_name).record.start_unix >
         start_unix;
} catch (const profile::Error&) {
  return false;
}

std::string slurm_step(const std::vector<profile::Variable>& environment) {
  const auto step = std::ranges::find(environment, "SLURM_STEP_ID", &profile::Variable::name);
  return step == environment.end() ? "" : step->value;
}

}  // namespace

void Timings::note(profile::TimingId id, Nanos time) {
  auto timing = std::ranges::find(timings_, id, &profile::Timing::id);
  if (timing == timings_.end()) timing = timings_.insert(timing, {id});
  timing->time = std::max(timing->time, time / 1000);
}

Output::Output(ProcessMonitor& first)
    : host_(first.identity().host),
      first_environment_(first.identity().environment),
      replace_(first.view().header().replace_folder) {
  const SharedView& view = first.view();
  folder_ = std::filesystem::path(view.text(view.header().folder)).lexically_normal();
  if (!folder_.has_filename()) folder_ = folder_.parent_path();
  manifest_ = {.job = view.header().job,
               .tool_version = OVCOLLECT_VERSION,
               .command = first.identity().command,
               .directory = first.identity().directory,
               .start_unix = first.identity().start_unix,
               .sample_ranks = view.text(view.header().sample_ranks)};
}

void Output::prepare() {
  if (topology_.valid() || has_files()) return;
  topology_ = std::async(std::launch::async | std::launch::deferred, [] {
    const Nanos start = now();
    profile::Topology topology = read_topology();
    return std::pair(std::move(topology), now() - start);
  });
}

bool Output::can_report_reach(const std::string& binary) const {
  // NFS, Lustre, GPFS, BeeGFS, Ceph and PanFS.
  constexpr std::uint32_t shared_file_systems[] = {NFS_SUPER_MAGIC, 0x0bd00bd0, 0x47504653,
                                                   0x19830326,      0x00c36400, 0xaad7aaea};
  struct stat file {
  }, folder{};
  struct statfs system {};
  if (::stat(binary.c_str(), &file) != 0 || ::statfs(binary.c_str(), &system) != 0) return false;
  return std::ranges::count(shared_file_systems, static_cast<std::uint32_t>(system.f_type)) > 0 ||
         (::stat(folder_.parent_path().c_str(), &folder) == 0 && folder.st_dev == file.st_dev);
}

void Output::claim() {
  // With no ovcollect command to refuse the folder before the job, the data is kept beside it.
  const profile::Micros started =
      parse_integer<profile::Micros>(job::variable("OVCOLLECT_STARTED")).value_or(manifest_.start_unix);
  if (!is_ours(claim_folder(folder_, manifest_, replace_ && !holds_later_job(folder_, started)))) {
    const std::string taken = folder_;
    const std::string beside = taken + '-' + (Hex(manifest_.job).text + 8);
    if (!is_ours(claim_folder(beside, manifest_, false))) {
      throw profile::Error(taken + " holds other files; name a new folder in OVCOLLECT_XP");
    }
    folder_ = beside;
    notice_ = taken + " holds other files, so this experiment is in " + beside +
              (replace_ ? "; give each job its own folder"
                        : "; set OVCOLLECT_REPLACE=1 to overwrite an earlier experiment");
  }
  is_claimed_ = true;
}

void Output::open() {
  prepare();
  const Nanos start = now();
  if (!is_claimed_) claim();
  const std::filesystem::path folder = profile::host_folder(folder_, host_);
  std::error_code error;
  std::filesystem::create_directory(folder, error);
  if (error)
    throw profile::Error("cannot make " + folder.string() + ": " + error.message() +
                         "; choose another folder with -o");
  timings.note(profile::TimingId::make_folder, now() - start);

  const auto& [topology, time] = topology_.get();
  timings.note(profile::TimingId::read_topology, time);
  const Nanos writing = now();
  profile::write_file(folder / profile::topology_name, topology);
  timings.note(profile::TimingId::write_topology, now() - writing);
  host_folder_ = folder;
}

template <class Write>
bool Output::try_to(Write write) {
  try {
    if (!has_files()) open();
    write();
    return true;
  } catch (const profile::Error& error) {
    if (failing_since_ == 0) failing_since_ = now();
    failure_ = error.what();
    return false;
  }
}

void Output::begin_round() {
  if (std::exchange(failure_, {}).empty()) failing_since_ = 0;
}

ProfileFile Output::file_for(const ProcessMonitor& monitor) {
  const profile::Identity& identity = monitor.identity();
  const std::string kind = identity.rank ? "rank" + std::to_string(*identity.rank) + '-' : "process-";
  return ProfileFile(kind + unique_name(identity.pid, monitor.start()));
}

std::string Output::unique_suffix() const {
  return unique_name(::getpid(), start_);
}

void Output::write_changes(ProfileFile& file, const profile::Process& changes, const profile::Process& total,
                           bool must_rewrite) {
  file.is_behind_ = !try_to([&] {
    const std::filesystem::path path = host_folder_ / (file.name_ + profile::process_extension);
    if (!file.file_) file.file_.emplace(path);
    if (!file.is_behind_ && !must_rewrite) return file.file_->append(changes);
    own_files_.insert(path);
    unconfirmed_.push_back(path);
    file.file_->rewrite(total);
  });
  is_collection_behind_ = true;
}

void Output::write_whole(ProfileFile& file, const profile::Process& total) {
  write_changes(file, {}, total, true);
  if (file.file_) file.file_->close();
}

void Output::write_now(profile::Now now) try {
  if (now.processes.empty()) {
    if (now_files_) now_files_->remove();
    return now_files_.reset();
  }
  if (!has_files()) open();
  if (!now_files_) now_files_.emplace(host_folder_ / ("now-" + unique_suffix()));
  if (now_files_->write(now) && now.serial <= 2) unconfirmed_.push_back(now_files_->path(now.serial % 2));
} catch (const profile::Error&) {
  // The profiles' own writes meet the same failure, and report it.
}

void Output::write_collection(const Binaries& binaries, const std::vector<std::string>& warnings) {
  if (!is_collection_behind_ || !failure_.empty()) return;
  is_collection_behind_ = !try_to([&] {
    const Nanos start = now();
    timings.note(profile::TimingId::monitor_job, start - start_);
    profile::Collection collection{host_, static_cast<std::uint32_t>(::getpid()), {}, warnings};
    binaries.resolve(collection);
    timings.note(profile::TimingId::resolve_names, now() - start);
    collection.timings = timings.all();
    unconfirmed_.push_back(host_folder_ / ("collector-" + unique_suffix() + profile::collection_extension));
    profile::write_file(unconfirmed_.back(), collection);
  });
}

// profile/folder.cc says why this comes after the writes.
void Output::confirm_owner() {
  if (!is_claimed_ || (unconfirmed_.empty() && failure_.empty())) return;
  const std::optional<std::uint64_t> owner = profile::owner_of(folder_);
  if (owner == manifest_.job) return unconfirmed_.clear();
  // A read that fails, as with ESTALE or EMFILE, is no reason to delete profiles. The next round asks again.
  std::error_code error;
  if (!owner && (std::filesystem::exists(folder_ / profile::manifest_name, error) || error)) return;
  for (const std::filesystem::path& path : std::exchange(unconfirmed_, {})) ::unlink(path.c_str());
  throw profile::Error(folder_.string() +
                       " was removed or replaced while the job ran; leave it in place until the job ends");
}

profile::Micros Output::cpu_of_nested_collectors() const {
  profile::Micros cpu = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(profile::host_folder(folder_, host_), error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path().extension() != profile::process_extension || own_files_.contains(entry->path()))
      continue;
    try {
      const profile::Process process = profile::read_file<profile::Process>(entry->path()).record;
      // The processes of another job step are children of the batch system.
      if (process.identity.start_unix >= manifest_.start_unix &&
          slurm_step(process.identity.environment) == slurm_step(first_environment_)) {
        cpu += cpu_time_of(process);
      }
    } catch (const profile::Error&) {
      continue;  // It is being made.
    }
  }
  return cpu;
}

}  // namespace ov::collector
