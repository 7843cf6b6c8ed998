// What a signal interrupted, as far as the saved registers tell. Each interrupted_*.h defines, in
// ov::sampler::arch:
//
//   is_in_system_call(context)   The signal came as a system call returned, or was about to be restarted.
//   may_break_wait(context)      The call fails with EINTR, or will, once the handler returns.
#pragma once

#if defined(__x86_64__)
#include "sampler/interrupted_x86_64.h"
#else
#include "sampler/interrupted_aarch64.h"
#endif
