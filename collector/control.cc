#include "collector/control.h"

#include <poll.h>

#include <cerrno>

#include "base/descriptor.h"
#include "job/rendezvous.h"

namespace ov::collector {

Flushed flush(std::uint64_t job, const std::string& folder, std::chrono::milliseconds timeout) {
  const job::Rendezvous rendezvous(job, folder);
  const Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // A collector whose queue of calls stays full for a second is stopped or stuck.
  for (int attempt = 0;
       ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&rendezvous.address), rendezvous.size) != 0;
       ++attempt) {
    if (errno != EAGAIN) return {.complete = errno == ECONNREFUSED};
    if (attempt == 100) return {.gave_up = true};
    ::poll(nullptr, 0, 10);
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  const job::Call call = job::Call::flush;
  if (peer.uid != ::geteuid() || ::send(socket.get(), &call, 1, MSG_NOSIGNAL) != 1) return {};

  // The answer is a byte that says whether the collector gave up, and then any message.
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  pollfd answer{socket.get(), POLLIN, 0};
  while (::poll(&answer, 1, 50) <= 0) {
    if (std::chrono::steady_clock::now() > deadline) return {.complete = false};
    if (!job::is_awake(peer.pid) && ::poll(&answer, 1, 0) <= 0) return {.gave_up = true};
  }
  char text[2048];
  const ssize_t length = ::recv(socket.get(), text, sizeof text, 0);
  if (length <= 0) return {};
  Flushed flushed{.gave_up = text[0] != 0};
  if (length > 1) flushed.warnings.emplace_back(text + 1, length - 1);
  return flushed;
}

}  // namespace ov::collector
