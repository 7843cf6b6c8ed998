#include "analysis/io/io_sums.h"

#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "analysis/io/crowded_folders.h"
#include "analysis/io/thresholds.h"

namespace ov::analysis {
namespace {

template <class Row>
void add_io_row(profile::Table<Row>& table, auto& index, Row row, std::uint8_t size_class) {
  row.phase = Phase::startup;
  const std::uint64_t key = std::uint64_t{row.file} << 38 | std::uint64_t{row.context} << 10 |
                            static_cast<std::uint64_t>(row.operation) << 6 | (size_class & 63);
  add_keyed_row(table, index, key, row);
}

// The hashes are spread evenly, so the k smallest of n reach about k / n of their range.
std::uint64_t count_of_names(const std::vector<std::uint64_t>& hashes) {
  if (hashes.size() < io::kept_name_hashes) return hashes.size();
  const double reach = std::max(static_cast<double>(hashes.back()), 0x1p20) / 0x1p64;
  return std::max<std::uint64_t>(hashes.size(), std::llround(static_cast<double>(hashes.size() - 1) / reach));
}

}  // namespace

void FileSums::join_users() {
  std::ranges::sort(users);
  const std::uint64_t largest =
      pattern.name_hashes.empty() ? FileUsers::any_file : pattern.name_hashes.back();
  profile::Table<FileUsers> joined;
  for (const FileUsers& run : users) {
    if (run.name_hash > largest) break;
    if (joined.empty() || joined.back().name_hash != run.name_hash || joined.back().host != run.host ||
        std::uint64_t{joined.back().last_rank} + 1 < run.first_rank)
      joined.push_back(run);
    joined.back().last_rank = std::max(joined.back().last_rank, run.last_rank);
  }
  users = std::move(joined);
  joined_users = users.size();
}

bool IoSums::fits(std::size_t paths) const {
  const auto is_valid = [&](const auto& row) {
    return row.file < files.size() && row.context < paths &&
           static_cast<std::size_t>(row.operation) < io::operation_count;
  };
  return std::ranges::all_of(calls, is_valid) && std::ranges::all_of(waits, is_valid) &&
         std::ranges::all_of(files,
                             [](const FileSums& file) { return file.pattern.kind <= io::FileKind::failed; });
}

std::uint32_t IoAdder::add_file(IoSums& sums, FileSums file) {
  const std::uint32_t number = files_.find_or_add(file.pattern.key(), sums.files.size());
  if (number == sums.files.size()) {
    sums.files.push_back(std::move(file));
    return number;
  }
  FileSums& total = sums.files[number];
  total.pattern.add(file.pattern);
  total.users.insert(total.users.end(), file.users.begin(), file.users.end());
  if (total.users.size() > 2 * total.joined_users + 16) total.join_users();
  return number;
}

void IoAdder::add_rows(IoSums& sums, const profile::Table<profile::IoCalls>& calls,
                       const profile::Table<profile::IoWait>& waits, const std::vector<std::uint32_t>& files,
                       const std::vector<std::uint32_t>& paths) {
  for (profile::IoCalls row : calls) {
    row.file = files[row.file];
    row.context = paths[row.context];
    add_io_row(sums.calls, calls_, row, row.size_class);
  }
  for (profile::IoWait row : waits) {
    row.thread = 0;
    row.file = files[row.file];
    row.context = paths[row.context];
    add_io_row(sums.waits, waits_, row, 0);
  }
}

void IoAdder::add(IoSums& sums, const profile::Process& process, const std::vector<std::uint32_t>& paths) {
  if (process.io.is_counted) {
    ++sums.counted_processes;
  } else if (process.status.merged_processes.value_or(1) > 0) {
    ++sums.uncounted_processes;
  }
  const std::uint32_t rank = process.identity.rank.value_or(none);
  const std::uint64_t host = hash_text(process.identity.host) | 1;
  std::vector<std::uint32_t> files;
  for (const profile::FilePattern& pattern : process.io.files) {
    FileSums file{pattern};
    if (rank != none) file.users.push_back({FileUsers::any_file, 0, rank, rank});
    if (rank != none || pattern.is_local) {
      for (const std::uint64_t hash : pattern.name_hashes)
        file.users.push_back({hash, pattern.is_local ? host : 0, rank, rank});
    }
    files.push_back(add_file(sums, std::move(file)));
  }
  add_rows(sums, process.io.calls, process.io.waits, files, paths);
  fold_if_due(sums);
}

void IoAdder::merge(IoSums& sums, IoSums other, const std::vector<std::uint32_t>& paths) {
  add_all(sums, std::move(other), paths);
  fold_if_due(sums);
}

void IoAdder::fold_if_due(IoSums& sums) {
  if (sums.files.size() > rows_at_fold_ + threshold::file_rows) fold(sums);
}

void IoAdder::fold(IoSums& sums) {
  if (!sums.most_names && sums.files.size() <= threshold::file_rows) return;
  std::uint32_t last_path = 0;
  for (const profile::IoCalls& row : sums.calls) last_path = std::max(last_path, row.context);
  for (const profile::IoWait& row : sums.waits) last_path = std::max(last_path, row.context);
  std::vector<std::uint32_t> same_paths(last_path + 1);
  std::iota(same_paths.begin(), same_paths.end(), 0);
  for (std::uint32_t most_names = sums.most_names.value_or(threshold::names_in_folder);; most_names /= 4) {
    sums.most_names = most_names;
    fold_crowded_folders(sums.files, most_names);
    *this = {};
    add_all(sums, std::exchange(sums, {}), same_paths);
    if (most_names == 0 || sums.files.size() <= 2 * threshold::file_rows) break;
  }
  rows_at_fold_ = sums.files.size();
}

void IoAdder::add_all(IoSums& sums, IoSums other, const std::vector<std::uint32_t>& paths) {
  sums.counted_processes += other.counted_processes;
  sums.uncounted_processes += other.uncounted_processes;
  if (other.most_names) sums.most_names = std::min(*other.most_names, sums.most_names.value_or(none));
  std::vector<std::uint32_t> files;
  for (FileSums& file : other.files) files.push_back(add_file(sums, std::move(file)));
  add_rows(sums, other.calls, other.waits, files, paths);
}

IoFile file_of_sums(FileSums sums) {
  IoFile file{.path = sums.pattern.folded_path(), .kind = sums.pattern.kind};
  sums.join_users();
  std::map<std::uint64_t, std::map<std::uint64_t, std::uint32_t>> ranks;  // By name, and then by host.
  for (const FileUsers& run : sums.users) {
    std::uint32_t& count = run.name_hash == FileUsers::any_file ? file.ranks : ranks[run.name_hash][run.host];
    if (run.first_rank != none) count += run.last_rank - run.first_rank + 1;
  }
  const std::vector<std::uint64_t>& names = sums.pattern.name_hashes;
  if (names.empty()) return file;
  std::uint64_t copies = names.size();
  for (const auto& [name, hosts] : ranks) {
    copies += hosts.size() - 1;
    for (const auto& [host, count] : hosts) {
      if (count > file.ranks_per_file.value_or(0)) file.ranks_per_file = count;
    }
  }
  file.files = count_of_names(names) * copies / names.size();
  return file;
}

bool is_small_transfer(const profile::IoCalls& calls, const profile::FilePattern& file) {
  const bool is_output = calls.operation == io::Operation::write &&
                         (file.kind == io::FileKind::terminal || file.path.starts_with("[pipe: standard"));
  return calls.bytes > 0 && mpi::largest_of_class(calls.size_class) <= threshold::small_transfer_bytes &&
         (io::is_storage(file.kind) || is_output);
}

ProcessIo time_in_io(const profile::Process& process, Phase window) {
  struct Times {
    double all = 0, in_transfers = 0, small = 0, waiting = 0;
    std::uint64_t small_calls = 0, opens = 0;
  };
  const profile::IoCounts& counts = process.io;
  std::vector<Times> files(counts.files.size());
  ProcessIo result;
  for (const profile::IoCalls& row : counts.calls) {
    if (row.phase != window) continue;
    const double time = static_cast<double>(row.nanos) / 1000;
    const bool is_small = is_small_transfer(row, counts.files[row.file]);
    files[row.file].all += time;
    files[row.file].in_transfers += io::is_transfer(row.operation) ? time : 0;
    files[row.file].small += is_small ? time : 0;
    files[row.file].small_calls += is_small ? row.calls : 0;
    files[row.file].opens += row.operation == io::Operation::open ? row.calls : 0;
  }
  for (const profile::IoWait& row : counts.waits) {
    if (row.phase == window && !io::is_storage(counts.files[row.file].kind))
      files[row.file].waiting += static_cast<double>(row.time);
  }
  for (const Times& file : files) {
    const auto less_waiting = [&](double time) {
      return static_cast<Micros>(std::max(0.0, time - file.waiting));
    };
    result.all += less_waiting(file.all);
    result.in_transfers += less_waiting(file.in_transfers);
    if (file.small_calls < threshold::small_transfers_per_open * file.opens) continue;
    result.small_transfers += file.small_calls;
    result.in_small_transfers += less_waiting(file.small);
  }
  return result;
}

std::span<const profile::IoWait> waits_of_thread(const profile::IoCounts& counts, std::uint32_t serial) {
  const auto first = std::ranges::lower_bound(counts.waits, serial, {}, &profile::IoWait::thread);
  return {first, std::ranges::upper_bound(first, counts.waits.end(), serial, {}, &profile::IoWait::thread)};
}

Micros blocked_on_storage(const profile::IoCounts& counts, std::uint32_t serial, Phase phase) {
  Micros time = 0;
  for (const profile::IoWait& row : waits_of_thread(counts, serial))
    time += row.phase == phase && io::is_storage(counts.files[row.file].kind) ? row.time : 0;
  return time;
}

}  // namespace ov::analysis
