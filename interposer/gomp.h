// Parallel regions opened through GCC's interface, which libgomp and libomp both serve.
#pragma once

namespace ov::interposer {

// Notes the runtime that the program was started with, if any.
void find_global_openmp();
void forget_unloaded_openmp_users();

// Set while we hand a region to the runtime, so that libomp's tool interface doesn't report it a second time.
extern constinit thread_local bool is_region_announced;

}  // namespace ov::interposer
