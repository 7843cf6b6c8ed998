#include "collector/output.h"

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

}  // namespace

void Timings::note(profile::TimingId id, Nanos time) {
  auto timing = std::ranges::find(timings_, id, &profile::Timing::id);
  if (timing == timings_.end()) timing = timings_.insert(timing, {id});
  timing->time = std::max(timing->time, time / 1000);
}

Output::Output(ProcessMonitor& first)
    : host_(first.identity().host), replace_(first.view().header().replace_folder) {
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

void Output::open() {
  prepare();
  const Nanos start = now();
  // With no ovcollect command to refuse the folder before the job, the data is kept beside it.
  const profile::Micros started =
      parse_integer<profile::Micros>(job::variable("OVCOLLECT_STARTED")).value_or(manifest_.start_unix);
  if (!is_ours(claim_folder(folder_, manifest_, replace_ && !holds_later_job(folder_, started)))) {
    const std::string taken = folder_;
    folder_ += std::string("-") + (Hex(manifest_.job).text + 8);
    if (!is_ours(claim_folder(folder_, manifest_, false))) {
      throw profile::Error(taken + " holds other files; name a new folder in OVCOLLECT_XP");
    }
    notice_ = taken + " holds other files, so this experiment is in " + folder_.string() +
              (replace_ ? "; give each job its own folder"
                        : "; set OVCOLLECT_REPLACE=1 to overwrite an earlier experiment");
  }
  owner_checked_ = now();
  const std::filesystem::path folder = profile::host_folder(folder_, host_);
  std::error_code error;
  std::filesystem::create_directory(folder, error);
  if (error)
    throw profile::Error("cannot make " + folder.string() + ": " + error.message() +
                         "; choose another folder with -o");
  host_folder_ = folder;
  timings.note(profile::TimingId::make_folder, now() - start);

  const auto [topology, time] = topology_.get();
  timings.note(profile::TimingId::read_topology, time);
  const Nanos writing = now();
  profile::write_file(host_folder_ / profile::topology_name, topology);
  timings.note(profile::TimingId::write_topology, now() - writing);
}

std::filesystem::path Output::process_path(const ProcessMonitor& monitor) {
  if (!has_files()) open();
  const profile::Identity& identity = monitor.identity();
  const std::string kind = identity.rank ? "rank" + std::to_string(*identity.rank) + '-' : "process-";
  return host_folder_ / (kind + unique_name(identity.pid, monitor.start()) + profile::process_extension);
}

void Output::check_owner(Nanos max_age) {
  if (now() - owner_checked_ < max_age) return;
  const std::filesystem::path path = folder_ / profile::manifest_name;
  if (::access(path.c_str(), F_OK) != 0 ||
      profile::read_file<profile::Manifest>(path).record.job != manifest_.job) {
    throw profile::Error(folder_.string() +
                         " was removed or replaced while the job ran; leave it in place until the job ends");
  }
  owner_checked_ = now();
}

void Output::write_collection(const Binaries& binaries, std::vector<std::string> warnings) {
  const Nanos start = now();
  timings.note(profile::TimingId::monitor_job, start - start_);
  profile::Collection collection{
      host_, static_cast<std::uint32_t>(::getpid()), {}, std::move(warnings), binaries.resolve()};
  timings.note(profile::TimingId::resolve_names, now() - start);
  collection.timings = timings.all();
  check_owner();
  profile::write_file(
      host_folder_ / ("collector-" + unique_name(collection.pid, start_) + profile::collection_extension),
      collection);
}

}  // namespace ov::collector
