#include "collector/control_socket.h"

#include <cerrno>

namespace ov::collector {
namespace {

enum class Heard { call, nothing_yet, hang_up };

Heard listen_to(Request& request) {
  iovec byte{&request.call, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
  msghdr message{
      .msg_iov = &byte, .msg_iovlen = 1, .msg_control = control, .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t size = ::recvmsg(request.socket.get(), &message, MSG_CMSG_CLOEXEC);
  if (size <= 0) return size < 0 && errno == EAGAIN ? Heard::nothing_yet : Heard::hang_up;
  if (const cmsghdr* const part = CMSG_FIRSTHDR(&message); part != nullptr && part->cmsg_type == SCM_RIGHTS) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(part), sizeof fd);
    request.memory = Descriptor(fd);
  }
  return Heard::call;
}

}  // namespace

// Listening again makes callers see this process as their peer, rather than the one that started it.
ControlSocket::ControlSocket(Descriptor listener) : listener_(std::move(listener)) {
  ::listen(listener_.get(), 4096);
}

void ControlSocket::add_to(std::vector<pollfd>& watched) const {
  watched.push_back({listener_.get(), POLLIN, 0});
  for (const Request& request : silent_) watched.push_back({request.socket.get(), POLLIN, 0});
}

bool ControlSocket::has_unread_calls() const {
  std::vector<pollfd> watched;
  add_to(watched);
  return ::poll(watched.data(), watched.size(), 0) > 0;
}

// A few at a time, since each takes two descriptors until it is dealt with.
void ControlSocket::accept_all() {
  constexpr std::size_t batch = 8;
  for (std::size_t count = 0; listener_ && (count < batch || is_closing_); ++count) {
    Descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) break;
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != ::geteuid())
      continue;
    silent_.push_back({std::move(socket), peer.pid});
  }
}

std::vector<Request> ControlSocket::take_calls() {
  accept_all();
  std::vector<Request> calls;
  for (Request& request : std::exchange(silent_, {})) {
    const Heard heard = listen_to(request);
    if (heard != Heard::hang_up) (heard == Heard::call ? calls : silent_).push_back(std::move(request));
  }
  return calls;
}

void ControlSocket::stop_listening() {
  ::shutdown(listener_.get(), SHUT_RD);
  is_closing_ = true;
  accept_all();
  listener_ = Descriptor();
}

}  // namespace ov::collector
