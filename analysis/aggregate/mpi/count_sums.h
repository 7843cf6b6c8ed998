// What the processes' MPI counts add up to. The tables are those of a process, with paths in place of
// contexts.
#pragma once

#include <span>

#include "analysis/aggregate/row_index.h"
#include "analysis/attribute/path_attribution.h"
#include "analysis/model/mpi.h"
#include "profile/process.h"

namespace ov::analysis {

// The calls of one kind and duration that can wait, in any process: also one outside the report's scope,
// since a rank that always waits never shows how quick the call can be.
struct CallDurations {
  std::uint32_t call = none;  // Into CodeTable::mpi_calls. `none` for point-to-point calls, which are alike.
  std::uint8_t group = 0;     // These three are as in mpi::CallClass.
  std::uint8_t load = 0;
  std::uint8_t duration = 0;
  std::uint64_t calls = 0;
  std::uint64_t nanos = 0;
  std::uint64_t load_bytes = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.call);
    field(2, self.group);
    field(3, self.load);
    field(4, self.duration);
    field(5, self.calls);
    field(6, self.nanos);
    field(7, self.load_bytes);
  }

  static CallDurations of(const profile::MpiCalls& row, std::uint32_t call) {
    const mpi::CallClass& its = row.call_class;
    return {its.pattern == mpi::Pattern::collective ? call : none,
            its.group,
            its.load,
            its.duration,
            row.calls,
            row.nanos,
            row.load_bytes};
  }
  std::uint64_t kind() const { return std::uint64_t{call} << 16 | group << 8 | load; }
  std::uint64_t key() const { return kind() << 8 | duration; }
  void add(const CallDurations& other) {
    calls += other.calls;
    nanos += other.nanos;
    load_bytes += other.load_bytes;
  }
};

// One of the functions that a rank spent most of its rounds' work in.
struct RankWork {
  static constexpr double whole_round = 1024;

  std::uint32_t rank = 0;
  std::uint32_t function = 0;
  Micros time = 0;
  // Each sample's time, times the part of its round that the exchange took, out of whole_round.
  std::uint64_t time_times_share = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.rank, profile::Differences{});
    field(2, self.function);
    field(3, self.time);
    field(4, self.time_times_share);
  }
};

struct MpiCountSums {
  profile::Table<profile::MpiCalls> calls;
  profile::Table<CallDurations> durations;
  // In these two, the root path stands for whole runs: each process counts as one round,
  // RankWork::whole_round long. The work is that of the application's innermost frame.
  profile::Table<profile::MpiRounds> rounds;
  profile::Table<profile::MpiRoundWork> round_work;
  profile::Table<RankWork> rank_work;
  Messages messages;

  static void fields(auto& self, auto&& field) {
    field(1, self.calls);
    field(2, self.durations);
    field(3, self.rounds);
    field(4, self.round_work);
    field(5, self.rank_work);
    field(6, self.messages);
  }

  bool fits(std::size_t paths, const CodeTable& code) const;
};

class ProfileAggregate;

// Adds to an aggregate's MpiCountSums.
class MpiCountAdder {
 public:
  // For every process.
  void add_durations(ProfileAggregate& aggregate, const profile::Process& process);
  // For those in the scope. `paths` is by context.
  void add(ProfileAggregate& aggregate, const profile::Process& process,
           const std::vector<std::uint32_t>& paths);
  // `paths` gives the aggregate's number for each of the other's paths.
  void merge(MpiCountSums& sums, MpiCountSums other, const std::vector<std::uint32_t>& paths);

 private:
  using Index = RowIndex<std::uint64_t, NumberHash>;

  void add_round_work(MpiCountSums& sums, std::span<const profile::MpiRoundWork> rows);
  void add_rounds(ProfileAggregate& aggregate, const profile::Process& process,
                  const std::vector<std::uint32_t>& paths);

  Index calls_, durations_, rounds_, round_work_;
};

// By function: whether it is the application's, and on the path of a counted call. It may have no sample.
std::vector<bool> callers_of_counted_calls(const ProfileAggregate& aggregate);

// Samples that were taken in our wrapper of an MPI call are that call's time, and not its caller's. This
// gives the wrapper's frames the name of the function that they wrap.
void name_mpi_wrappers(profile::Process& process);

}  // namespace ov::analysis
