// The collector's end of the rendezvous socket.
#pragma once

#include <poll.h>

#include <vector>

#include "base/descriptor.h"
#include "job/rendezvous.h"

namespace ov::collector {

struct Request {
  Descriptor socket;
  int pid = 0;
  job::Call call{};
  Descriptor memory;
};

class ControlSocket {
 public:
  explicit ControlSocket(Descriptor listener);

  void add_to(std::vector<pollfd>& watched) const;

  // The calls that have come in from our own user, oldest first. Doesn't wait.
  std::vector<Request> take_calls();
  // Whether take_calls() would find anything new.
  bool has_unread_calls() const;
  // Whether anyone has connected and not spoken yet.
  bool expects_calls() const { return !silent_.empty(); }

  // Refuses new callers, who then start another collector. Those already connected are still served.
  void stop_listening();

 private:
  void accept_all();

  Descriptor listener_;
  std::vector<Request> silent_;
  bool is_closing_ = false;
};

}  // namespace ov::collector
