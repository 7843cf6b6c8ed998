// The parts of the step that fills Model::workers.
#pragma once

#include "analysis/steps.h"

namespace ov::analysis {

// The sleep that all of a team's workers have, given each one's.
Micros shared_sleep(const Inputs& in, const Team& team,
                    const std::function<Micros(const ThreadSums&)>& sleep);

// Fills in Workers::total and parts_pct.
void split_time(const Model& model, const Inputs& in, Workers& workers);

// Fills in Workers::in_kernel, in_io and asleep. It reads at most three process files again.
void find_kernel_entries(const Model& model, const Inputs& in, Workers& workers);

// Fills in Workers::hosts and crowded.
void measure_host_loads(const Model& model, Workers& workers);

// A worker's sleep, without the part whose call is not known.
Micros sleep_in_known_calls(const Inputs& in, const Team& team, const ThreadSums& worker);

}  // namespace ov::analysis
