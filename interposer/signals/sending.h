// Keeps the application's own signals from being absorbed by a pending sample.
//
// That can only happen to a signal that one thread sends to another, and that the receiver's samples arrive
// by. Such a signal is forwarded: the sender leaves it in the receiver's thread-local memory, and wakes the
// receiver. Whichever signal then runs our handler there, a sample or the wake-up, delivers it once.
#pragma once

#include <csignal>
#include <cstdint>

namespace ov::interposer {

// If a signal with the number in `info` was forwarded to this thread, replaces `info` with it.
bool take_forwarded(siginfo_t& info);

// Makes a signal pending again: for this thread if it was sent to it, or with `to_thread`, and else for the
// process.
void send_again(const siginfo_t& info, bool to_thread = false);

// Takes our own out of the pending signals with these bits. They must be blocked.
void discard_pending_samples(std::uint64_t signals);

}  // namespace ov::interposer
