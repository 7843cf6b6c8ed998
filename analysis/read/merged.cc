#include "analysis/read/merged.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "profile/codec.h"
#include "profile/file.h"
#include "profile/frames.h"
#include "profile/validate.h"

namespace ov::analysis {
namespace {

std::filesystem::path merged_path(const std::filesystem::path& folder, Clock clock) {
  return folder / profile::merged_names[static_cast<std::size_t>(clock)];
}

bool fits_experiment(const Sums& sums, const Experiment& experiment) {
  const CodeTable& code = experiment.code;
  const auto within = [](std::uint32_t index, std::size_t size) { return index == none || index < size; };
  const auto valid_path = [&](const PathSums& path) {
    const PathKey& key = path.key;
    return key.parent < std::max<std::ptrdiff_t>(&path - sums.paths.data(), 1) &&
           key.step <= Step::not_sampled && within(key.site, code.sites.size()) &&
           (key.step != Step::site || key.site != none);
  };
  const auto valid_mpi = [&](const MpiSums& entry) {
    return within(entry.key.call, code.mpi_calls.strings().size()) &&
           within(entry.key.function, code.functions.size()) &&
           within(entry.key.file, code.files.strings().size()) &&
           within(entry.min_file, experiment.files.size()) && within(entry.max_file, experiment.files.size());
  };
  const auto valid_process = [&](const ProcessSums& process) {
    const auto valid_thread = [&](const ThreadSums& thread) {
      return thread.categories.size() == category_names.size() &&
             thread.amounts.size() == metric_kinds.size() + process.identity.events.size();
    };
    return process.file < experiment.files.size() && std::ranges::all_of(process.threads, valid_thread);
  };
  return sums.objects.size() == 2 * code.functions.size() + code.loops.size() &&
         std::ranges::all_of(sums.paths, valid_path) && std::ranges::all_of(sums.mpi, valid_mpi) &&
         std::ranges::all_of(sums.processes, valid_process) &&
         sums.mpi_counts.fits(sums.paths.size(), code) && sums.io.fits(sums.paths.size()) &&
         std::ranges::all_of(sums.regions,
                             [&](const auto& region) { return region.site < code.sites.size(); }) &&
         std::ranges::all_of(sums.metrics,
                             [&](const auto& metric) { return metric.by_path.size() <= sums.paths.size(); });
}

std::optional<Merged> parse_merged(const std::filesystem::path& path) try {
  const std::string bytes = profile::read_bytes(path);
  profile::FrameReader frames(bytes, profile::FileKind::merged, path);
  if (frames.version() != profile::format_version) return Merged{};  // Which is out of date.
  const std::optional<std::string> payload = frames.next();
  if (!payload) return std::nullopt;
  Merged merged;
  profile::decode(*payload, merged);
  const auto is_valid = [](const Naming& naming) { return profile::is_valid(naming.found); };
  return std::ranges::all_of(merged.namings, is_valid) ? std::optional(std::move(merged)) : std::nullopt;
} catch (const profile::Error&) {
  return std::nullopt;
} catch (const profile::Malformed&) {
  return std::nullopt;
}

}  // namespace

std::uint64_t describe_sources(const std::filesystem::path& folder) {
  std::string description = fmt::format("{} {}", OVCOLLECT_VERSION, profile::format_version);
  for (const profile::HostFiles& host : profile::list_experiment(folder).hosts) {
    description += '\n' + host.folder.filename().native();
    for (const auto* files : {&host.collections, &host.processes}) {
      for (const std::filesystem::path& file : *files) {
        struct stat status {};
        ::stat(file.c_str(), &status);
        description += fmt::format("/{}/{} {}.{}", file.filename().native(), status.st_size,
                                   status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
      }
    }
  }
  return profile::checksum_of(description);
}

void write_merged(const std::filesystem::path& folder, Clock clock, const Merged& merged) {
  profile::replace_file(merged_path(folder, clock), profile::header_bytes(profile::FileKind::merged) +
                                                        profile::frame_bytes(profile::encode(merged)));
}

std::optional<Sums> read_merged(Experiment& experiment, const Options& options) {
  const std::filesystem::path path = merged_path(experiment.folder, options.clock);
  std::error_code ignored;
  if (options.scope != Scope{} || !options.categories.empty() || !std::filesystem::exists(path, ignored)) {
    return std::nullopt;
  }
  std::optional<Merged> merged = parse_merged(path);
  const bool is_stale = merged && merged->sources != describe_sources(experiment.folder);
  if (merged && !is_stale) {
    for (const Naming& naming : merged->namings) add_naming(experiment.code, naming);
    if (fits_experiment(merged->sums, experiment)) return std::move(merged->sums);
  }
  experiment.unused_merged_file = {path.string(), is_stale};
  return std::nullopt;
}

}  // namespace ov::analysis
