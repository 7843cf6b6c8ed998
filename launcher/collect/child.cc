// The child stays in our process group, so that terminals and job control treat it as they always do. A
// signal must then be passed on only if it was sent to us alone: a second SIGINT makes mpirun abandon its
// ranks, and a second SIGUSR1 may write a second checkpoint. The kernel doesn't say whether a signal was sent
// to the group, or to every process of a batch job, so an idle sibling of the child, the SignalProbe, says
// whether it got one too.
#include "launcher/collect/child.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "base/descriptor.h"
#include "launcher/collect/messages.h"

namespace ov::launcher {
namespace {

std::vector<char*> as_argv(const Words& command) {
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  return argv;
}

Refusal exec_refusal(const std::string& name, int error) {
  const std::string remedy = error == ENOENT ? "Check its path, and the interpreter on its first line"
                                             : "Check that it runs without ovcollect";
  return Refusal("can't run " + shell_quoted(name) + ": " + std::strerror(error) + ". " + remedy,
                 error == ENOENT ? 127 : 126, Refusal::Scope::host);
}

sigset_t only_signal(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

// For a signal that is blocked.
void take_default_action(int signal) {
  const sigset_t set = only_signal(signal);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

// An idle process in our process group. If it has received the same signal as we have, so has the child.
class SignalProbe {
 public:
  SignalProbe() {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
    socket_ = Descriptor(ends[0]);
    const Descriptor probes_end(ends[1]);
    pid_ = fork();
    if (pid_ != 0) return;
    socket_ = Descriptor();  // The probe then ends if we are killed.
    answer_questions(probes_end.get());
  }
  SignalProbe(const SignalProbe&) = delete;
  SignalProbe& operator=(const SignalProbe&) = delete;
  ~SignalProbe() {
    if (pid_ <= 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  bool received(int signal) const {
    if (pid_ <= 0) return false;
    char byte = static_cast<char>(signal);
    const timeval limit{.tv_sec = 1};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    return send(socket_.get(), &byte, 1, MSG_NOSIGNAL) == 1 && recv(socket_.get(), &byte, 1, 0) == 1 &&
           byte == signal;
  }

 private:
  [[noreturn]] static void answer_questions(int socket) {
    prctl(PR_SET_NAME, "signal-probe");  // So that `pkill ovcollect` counts as sent to us alone.
    for (char signal = 0; recv(socket, &signal, 1, 0) == 1;) {
      const sigset_t set = only_signal(signal);
      const timespec limit{.tv_nsec = 30'000'000};  // A batch system signals processes one by one.
      const char seen = static_cast<char>(sigtimedwait(&set, nullptr, &limit));
      send(socket, &seen, 1, MSG_NOSIGNAL);
    }
    _exit(0);
  }

  Descriptor socket_;
  pid_t pid_ = -1;
};

}  // namespace

void become(const Words& command) {
  execvp(command[0].c_str(), as_argv(command).data());
  throw exec_refusal(command[0], errno);
}

Parent::Parent() {
  sigfillset(&caught_);
  sigprocmask(SIG_BLOCK, &caught_, &first_mask_);
  // If SIGCHLD is ignored, the child's status is thrown away.
  struct sigaction keep_status {};
  sigaction(SIGCHLD, &keep_status, &first_on_child_);
}

Parent::~Parent() {
  // What came after the last child ended was meant for it, and must not change our status.
  const timespec now{};
  while (sigtimedwait(&caught_, nullptr, &now) > 0) {
  }
  sigaction(SIGCHLD, &first_on_child_, nullptr);
  sigprocmask(SIG_SETMASK, &first_mask_, nullptr);
}

pid_t Parent::spawn(const Words& command) const {
  const std::vector<char*> argv = as_argv(command);
  volatile int error = 0;
  // Not posix_spawn, which can't pass on the one signal that we can't catch.
  const pid_t child = vfork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigaction(SIGCHLD, &first_on_child_, nullptr);
    sigprocmask(SIG_SETMASK, &first_mask_, nullptr);
    execvp(argv[0], argv.data());
    error = errno;
    _exit(127);
  }
  if (child < 0) throw exec_refusal(command[0], errno);
  if (error != 0) {
    waitpid(child, nullptr, 0);
    throw exec_refusal(command[0], error);
  }
  return child;
}

int Parent::run(const Words& command) const {
  const pid_t child = spawn(command);
  const SignalProbe probe;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&caught_, nullptr);
    if (signal < 0 || signal == SIGCHLD) continue;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) stop_signal_ = signal;
    if (!probe.received(signal) || getpgid(child) != getpgrp()) kill(child, signal);
    if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) {
      // A SIGCONT may have come meanwhile, and stopping would discard it.
      if (sigset_t pending; sigpending(&pending) == 0 && !sigismember(&pending, SIGCONT))
        take_default_action(signal);
    }
  }
  return status;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void end_like(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    prctl(PR_SET_DUMPABLE, 0);  // Our core would overwrite the child's.
    signal(WTERMSIG(wait_status), SIG_DFL);
    take_default_action(WTERMSIG(wait_status));
  }
  _exit(shell_status(wait_status));
}

}  // namespace ov::launcher
