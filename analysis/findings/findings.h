// What the findings share. Each one estimates the wall time that its fault costs, and says why it thinks so.
#pragma once

#include "analysis/draft.h"

namespace ov::analysis {

// With fewer samples, no share of the time is known to better than 10 points.
inline constexpr std::uint64_t least_samples = 100;

// A finding, before it is known to be large enough to show.
struct Suspicion {
  Finding finding;
  double saving = 0;
  double least_share = 0.05;  // Of the run. With 0 it shows whatever it saves.
};

using Suspicions = std::vector<Suspicion>;

void suspect_waiting(const Draft& draft, Suspicions& found);
void suspect_placement(const Draft& draft, Suspicions& found);
void suspect_code(const Draft& draft, Suspicions& found);

// The wall time saved if each team were quicker by its `cost`: a launch only gains what its slowest team
// does.
// `span` is the time that the cost is a part of.
double saving_of(const Draft& draft, const std::function<double(const Team&)>& cost,
                 Micros Team::*span = &Team::outside_mpi);

// Threads that wait for a CPU stretch every other loss. Those count for what would be left without that.
double uncontended_share(const Draft& draft);

// Launches that run at the same time can't each save their share of the job's time.
double sequential_share(const Draft& draft);

// The largest value of one member over a team's workers.
double longest(const Team& team, Micros Occupation::*member);

// The sleep that all of a team's workers have. That of only some is a wait for the others.
Micros shared_sleep(const Draft& draft, const Team& team);

// Whether it is a named call between MPI_Init and MPI_Finalize.
bool is_exchange(const MpiCall& call);

// "rank 3", or "process 4242".
std::string process_text(const Model& model, std::uint32_t process);

// "solve (solver.c:42)", with a long name cut short.
std::string place_text(const Model& model, const SourceLocation& place);

}  // namespace ov::analysis
