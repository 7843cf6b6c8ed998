// Our samples arrive as SIGURG and SIGTRAP, so those two always have our handler and are never blocked. What
// the application asks for them is only recorded, and is acted out when one comes that is not ours.
#pragma once

#include <csignal>
#include <cstddef>

#include "sampler/system.h"

namespace ov::interposer {

inline constexpr int our_signals[] = {SIGURG, SIGTRAP};

// A subset of our_signals, with the bits that they have in a kernel signal set.
struct OurSignals {
  static constexpr std::uint64_t bit(int signal) { return std::uint64_t{1} << (signal - 1); }
  static constexpr std::uint64_t all = std::uint64_t{1} << (SIGURG - 1) | std::uint64_t{1} << (SIGTRAP - 1);

  static OurSignals in(const sigset_t& set) { return {set.__val[0] & all}; }
  // Makes the set hold just these of ours.
  void put_in(sigset_t& set) const { set.__val[0] = (set.__val[0] & ~all) | bits; }
  bool has(int signal) const { return (bits & bit(signal)) != 0; }

  std::uint64_t bits = 0;
};

// signal_actions.cc
void take_signals(const sampler::SignalsBlocked&);
bool are_signals_taken();
void reset_signals_after_fork();
// Whether the application has ever had a handler that returns to this thread from a signal from outside.
bool expects_interruptions();
// exec keeps a signal ignored, but resets a handler. These two put the application's choice in force and
// back.
void expose_ignored_signals();
void retake_signals();
// Makes a signal pending again, as it was sent.
void send_again(int signal, const siginfo_t& info);

// signal_masks.cc
OurSignals blocked_by_application();
// The same in a handler, given the mask that it interrupted.
OurSignals blocked_by_application(const sigset_t& real_mask);
// For a thread that is starting: unblocks ours, and records as blocked those that were.
void adopt_mask();
// Meanwhile ours are really blocked if the application thinks so, for a new thread or program to inherit.
class MaskExposed {
 public:
  MaskExposed();
  MaskExposed(const MaskExposed&) = delete;
  ~MaskExposed();

 private:
  std::uint64_t added_;
};

// signal_stack.cc
void offer_signal_stack(char* stack, std::size_t size);
bool is_on_applications_signal_stack();
// False if the thread is running on it.
bool drop_signal_stack();

}  // namespace ov::interposer
