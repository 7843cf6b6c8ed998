// Runs a command so that, seen from outside, this process is that command.
#pragma once

#include <signal.h>

#include "launcher/collect/options.h"

namespace ov::launcher {

// Throws a Refusal if the command can't be run.
[[noreturn]] void become(const Words& command);

// While one exists, no signal that can be caught ends this process: each goes to the child of the moment.
class Parent {
 public:
  Parent();
  Parent(const Parent&) = delete;
  Parent& operator=(const Parent&) = delete;
  ~Parent();

  // Returns the child's wait status. Throws a Refusal if it can't be run.
  int run(const Words& command) const;

  // The last SIGINT, SIGTERM, SIGHUP or SIGQUIT that came while a child ran, or 0.
  int stop_signal() const { return stop_signal_; }

 private:
  pid_t spawn(const Words& command) const;

  mutable int stop_signal_ = 0;
  sigset_t caught_{};
  sigset_t first_mask_{};
  struct sigaction first_on_child_ {};
};

// As a shell gives it.
int shell_status(int wait_status);

// Exits with the same status, or dies of the same signal.
[[noreturn]] void end_like(int wait_status);

}  // namespace ov::launcher
