// Splits the time of MPI calls into waiting for another rank and transfer.
//
// A call that had no need to wait takes about as long as the quickest calls of its kind and size, on any
// rank. A call that took much longer waited for the difference.
#pragma once

#include "analysis/aggregate/mpi/count_sums.h"

namespace ov::analysis {

class TransferTimes {
 public:
  explicit TransferTimes(profile::Table<CallDurations> durations);

  // The part of the row's nanoseconds that was waiting. `call` is an index into CodeTable::mpi_calls.
  std::uint64_t waiting_nanos(const profile::MpiCalls& row, std::uint32_t call) const;

 private:
  struct QuickCall {
    double nanos;
    double load_bytes;
  };

  std::map<std::uint64_t, QuickCall> quick_calls_;  // By CallDurations::kind.
};

}  // namespace ov::analysis
