#include "interposer/collector_link.h"

#include <poll.h>

#include <cerrno>
#include <optional>

#include "interposer/message.h"
#include "interposer/spawn.h"
#include "job/environment.h"
#include "job/rendezvous.h"

namespace ov::interposer {
namespace {

using sampler::ExitStage;
using sampler::Nanos;
using sampler::system_call;

constexpr Nanos one_ms = 1'000'000;
constexpr Nanos longest_attach = 250 * one_ms;
constexpr Nanos longest_wait_for_queue = 5'000 * one_ms;
constexpr Nanos longest_config = 2'000 * one_ms;
constexpr Nanos longest_save = 5'000 * one_ms;
// If the collector is killed before it has stored the names, the report reads them from the binaries. So the
// job waits long only for binaries that the report may not find.
constexpr Nanos longest_naming = 2'000 * one_ms;
constexpr Nanos longest_naming_of_local_binary = 10'000 * one_ms;

std::optional<job::Rendezvous> rendezvous;
long collector_pid;

class Socket {
 public:
  Socket() : fd_(system_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {}
  Socket(const Socket&) = delete;
  ~Socket() { system_call(SYS_close, fd_); }

  long fd() const { return fd_; }
  long at_rendezvous(long call) const {
    return fd_ < 0 ? fd_ : system_call(call, fd_, &rendezvous->address, job::Rendezvous::size);
  }
  bool is_hung_up() const {
    pollfd state{static_cast<int>(fd_), 0, 0};
    timespec no_wait{};
    return system_call(SYS_ppoll, &state, 1, &no_wait, 0, 0) > 0;
  }

 private:
  long fd_;
};

long send_call(const Socket& socket, job::Call call, long memory) {
  if (const long error = socket.at_rendezvous(SYS_connect)) return error;
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  system_call(SYS_getsockopt, socket.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size);
  if (peer.uid != static_cast<uid_t>(system_call(SYS_geteuid))) return -EPERM;
  collector_pid = peer.pid;

  iovec byte{&call, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{.msg_iov = &byte, .msg_iovlen = 1};
  if (memory >= 0) {
    message.msg_control = control;
    message.msg_controllen = sizeof control;
    *reinterpret_cast<cmsghdr*>(control) = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    const int fd = static_cast<int>(memory);
    std::memcpy(control + CMSG_LEN(0), &fd, sizeof fd);
  }
  return std::min(0L, system_call(SYS_sendmsg, socket.fd(), &message, MSG_NOSIGNAL));
}

// Of the processes that race to get here, the one that can take the name starts the collector.
long start_collector(const Origin& origin, sampler::Header& header, const sampler::SignalsBlocked& blocked) {
  const Socket listener;
  if (const long error = listener.at_rendezvous(SYS_bind)) return error;
  if (const long error = system_call(SYS_listen, listener.fd(), 4096)) return error;
  header.is_reporter = true;
  static char path[PATH_MAX];
  origin.find_collector(path);
  return spawn_collector(path, listener.fd(), blocked);
}

}  // namespace

long attach_to_collector(const Origin& origin, sampler::Header& header, long memory,
                         const sampler::SignalsBlocked& blocked) {
  rendezvous.emplace(origin.job, origin.folder);
  const Nanos start = sampler::now();
  for (int attempt = 0;; ++attempt) {
    long error = send_call(Socket(), job::Call::attach, memory);
    if (error == 0) return 0;
    // Before Linux 5.4 the queue holds 128 calls, which one host's ranks can fill while the collector loads.
    // A rank waits for room. A script's commands don't, since there may be thousands of them.
    if (error == -EAGAIN && origin.has_mpi && sampler::now() - start < longest_wait_for_queue &&
        (collector_pid == 0 || job::is_awake(collector_pid))) {
      sampler::wait_on(&header.config.ready, 0, 5 * one_ms);
      continue;
    }
    // The queue is full, or the kernel won't queue more descriptors for a stopped collector.
    if (error == -EAGAIN || (error == -ETOOMANYREFS && !job::is_awake(collector_pid))) return -EBUSY;
    // Refused, or hung up on: there is no collector, or one that is just ending.
    if (error == -ECONNREFUSED || error == -EPIPE) error = start_collector(origin, header, blocked);
    const bool may_pass = error == 0 || error == -EADDRINUSE || error == -ETOOMANYREFS;
    const bool is_late = attempt >= 50 && sampler::now() - start > longest_attach;
    if (!may_pass || is_late) return error != 0 ? error : -ECONNREFUSED;
    if (error != 0) sampler::wait_on(&header.config.ready, 0, one_ms);
  }
}

void exclude_from_profile(const Origin& origin) {
  if (*job::variable("OVCOLLECT_JOB") == '\0') return;
  rendezvous.emplace(job::find_job(origin.launch), job::variable("OVCOLLECT_XP"));
  send_call(Socket(), job::Call::exclude, -1);
}

void offer_file(long fd) {
  // Descriptors that wait for a stopped collector count against the user's limit.
  if (collector_pid == 0 || job::is_awake(collector_pid)) send_call(Socket(), job::Call::offer, fd);
}

void await_config(const sampler::Header& header) {
  for (const Nanos start = sampler::now(); sampler::now() - start < longest_config;) {
    sampler::wait_on(&header.config.ready, 0, 20 * one_ms);
    if (header.config.ready != 0 || !job::is_awake(collector_pid)) return;
  }
}

void wait_until_saved(sampler::Header& header) {
  // Neither may be what a stray write left.
  header.exit_stage = ExitStage::none;
  const bool takes_message = header.takes_message = can_print();
  header.life = sampler::Life::exited;
  // A process that has left its network namespace, or has no descriptor to spare, can't call. The collector
  // then notices at its next round.
  const Socket socket;
  const bool has_called = send_call(socket, job::Call::exit, -1) == 0;
  if (!has_called && header.collector_pid != 0) collector_pid = header.collector_pid;

  const Nanos start = sampler::now();
  ExitStage exit_stage = header.exit_stage;
  while (exit_stage != ExitStage::done) {
    // A collector hangs up when it has nothing more to do for us, even if it never followed us.
    if ((has_called && socket.is_hung_up()) || !job::is_awake(collector_pid)) break;
    const Nanos longest = exit_stage == ExitStage::none    ? longest_save
                          : exit_stage == ExitStage::saved ? longest_naming
                                                           : longest_naming_of_local_binary;
    if (sampler::now() - start > longest) break;
    sampler::wait_on(&header.exit_stage, static_cast<std::uint32_t>(exit_stage), 20 * one_ms);
    exit_stage = header.exit_stage;
  }

  if (takes_message && !header.takes_message.exchange(false)) {
    print_warning({std::string_view(header.message, ::strnlen(header.message, sizeof header.message))});
  } else if (header.exit_stage == ExitStage::none && header.is_reporter) {
    print_warning(
        {"this host's collector was killed, stopped or stuck, so its profile ends early; the job itself "
         "was not affected. Run it again, or see `ovcollect doctor`"});
  }
}

}  // namespace ov::interposer
