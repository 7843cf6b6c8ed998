#pragma once

#include <tsl/robin_set.h>

#include <map>

#include "analysis/aggregate/sums.h"

namespace ov::analysis {

// Sums, together with the indexes that are needed to add more to them.
class ProfileAggregate {
 public:
  // The other sums that a path's time is added to, as indexes into Sums.
  struct Accounts {
    std::uint32_t object = 0;  // Its innermost loop, else its function.
    std::uint32_t mpi_site = none;
    std::uint32_t mpi_call = none;
    std::uint32_t region = none;
    std::uint32_t folds_into = none;  // A function: see folding.h.
    // The path that ends in the application's innermost frame, or the root if there is none.
    std::uint32_t own_path = PathSums::root;
  };

  explicit ProfileAggregate(const CodeTable& table);

  void merge(Sums other);

  // The path of each of the process's contexts, added where it is new. Addresses with no name are noted.
  std::vector<std::uint32_t> add_paths(const profile::Process& process);
  // The same, but a path that is not known gives its nearest known caller's.
  std::vector<std::uint32_t> find_paths(const profile::Process& process) const;

  // These give an index in the sums, and add the entry where it is new.
  std::uint32_t region(std::uint32_t site);
  std::uint32_t metric(std::string_view name);

  // One of sums.metrics, with an entry for every path.
  std::vector<std::uint64_t>& amounts_by_path(std::uint32_t metric) {
    std::vector<std::uint64_t>& by_path = sums.metrics[metric].by_path;
    if (by_path.size() < sums.paths.size()) by_path.resize(sums.paths.size());
    return by_path;
  }

  // Adds to sums.mpi a group of processes that is given in the same order. Entries past its end had no time.
  void add_mpi(const std::vector<MpiSums>& group, std::uint32_t first_file);

  std::uint32_t parent_object(std::uint32_t object) const { return parent_objects_[object]; }
  std::uint32_t folded_object(std::uint32_t function) const {
    return code.functions.size() + code.loops.size() + function;
  }

  const CodeTable& code;
  Sums sums;
  std::vector<PathAttribution> attributions;  // These two are parallel to sums.paths.
  std::vector<Accounts> accounts;
  MpiCountAdder mpi_counts;
  IoAdder io;

 private:
  struct PathHash {
    std::size_t operator()(const PathKey& key) const {
      return NumberHash()(std::uint64_t{key.parent} << 32 | key.site) + static_cast<std::size_t>(key.step);
    }
  };

  using PathIndex = RowIndex<PathKey, PathHash>;

  // The path of each context, by `find(key, context)`.
  std::vector<std::uint32_t> map_contexts(const profile::Process& process, auto find) const;
  std::uint32_t path(const PathKey& key) {
    const std::uint32_t found = paths_.find_or_add(key, sums.paths.size());
    if (found == sums.paths.size()) add_path(key);
    return found;
  }
  void add_path(const PathKey& key);
  std::uint32_t path_ending_at(std::uint32_t site) const;
  std::uint32_t mpi(const MpiKey& key);
  void note_unnamed(ModuleAddresses more);
  void note_unnamed(const profile::NamedFrame& frame, std::uint32_t line);

  PathIndex paths_;
  tsl::robin_set<std::uint64_t> unnamed_lines_;
  std::map<MpiKey, std::uint32_t> mpi_;
  std::map<std::uint32_t, std::uint32_t> regions_;
  std::vector<std::uint32_t> parent_objects_;
  std::uint32_t first_mpi_file_ = none;
};

// Adds each element of `more` to that of `total`, which grows to hold them.
inline void add_each(std::vector<std::uint64_t>& total, const std::vector<std::uint64_t>& more) {
  if (total.size() < more.size()) total.resize(more.size());
  for (std::size_t i = 0; i < more.size(); ++i) total[i] += more[i];
}

// A cell's path. Kernel and blocked time with no stack each have a path of their own.
std::uint32_t path_of(const auto& cell, const std::vector<std::uint32_t>& paths) {
  const std::uint32_t path = paths[cell.context];
  if (path != PathSums::root) return path;
  return cell.metric == Metric::kernel    ? PathSums::unattributed
         : cell.metric == Metric::blocked ? PathSums::unplaced
                                          : PathSums::root;
}

}  // namespace ov::analysis
