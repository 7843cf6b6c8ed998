// Words for threads and for what they wait for, which the view and the finding share.
#pragma once

#include "analysis/model.h"

namespace ov::report {

// "rank 3", or "ranks 0-2,7".
std::string ranks_phrase(const std::vector<std::uint32_t>& ranks);

// "halo (solver.c:42)". Empty if the stack has no frame of the application's.
std::string location_phrase(const analysis::NowLocation& location);

// "MPI_COMM_WORLD", or "the communicator of ranks 0,2". Nothing if it is unknown.
std::optional<std::string> communicator_phrase(const analysis::Now& now, const analysis::Awaited& awaited);

// "a message from rank 0 with tag 7 on MPI_COMM_WORLD".
std::string awaited_phrase(const analysis::Now& now, const analysis::Awaited& awaited);

// All that a thread waits for, as above. Empty if that is unknown.
std::string waits_phrase(const analysis::Now& now, const analysis::NowThread& thread);

// "Rank 0 waits in MPI_Allreduce for rank 1, which waits in MPI_Recv for rank 0." Empty if there is no cycle.
std::string cycle_sentence(const analysis::Now& now);

}  // namespace ov::report
