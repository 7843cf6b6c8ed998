// Our signal handler, and the application's view of the signals that it is installed for.
//
// Samples arrive as SIGURG, which is ignored by default, passes through debuggers and means nothing to job
// control. So a program that resets it behind our back loses samples, and nothing else. But a signal that is
// pending absorbs a second one, and a runtime such as Go's needs every SIGURG. Once a program handles SIGURG,
// samples therefore move to SIGWINCH, the only other signal as harmless.
//
// A signal that we have taken keeps our handler. What the application asks for it is only recorded, and is
// acted out when one arrives that is not ours.
#pragma once

#include <csignal>

#include "sampler/system.h"

namespace ov::interposer {

// A signal's bit in the first word of a sigset_t, which is all that the kernel uses.
constexpr std::uint64_t signal_bit(int signal) {
  return std::uint64_t{1} << (signal - 1);
}

void take_signals(const sampler::SignalsBlocked&);
// The bits of the signals that have our handler. 0 in a process that is not sampled.
std::uint64_t taken_signals();
// Moves the samples to SIGWINCH: at once for the calling thread, and for each other one at its next sample.
void leave_sigurg();

// exec keeps a signal ignored, but resets a handler. These two put the application's choice in force, and
// then ours again.
void expose_ignored_signals();
void retake_signals();

}  // namespace ov::interposer
