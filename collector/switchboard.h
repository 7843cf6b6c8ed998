// The collector's end of the rendezvous socket.
#pragma once

#include <poll.h>

#include <vector>

#include "job/rendezvous.h"
#include "profile/descriptor.h"

namespace ov::collector {

struct Caller {
  profile::Descriptor socket;
  int pid = 0;
  job::Call call{};
  profile::Descriptor memory;
};

class Switchboard {
 public:
  explicit Switchboard(profile::Descriptor listener);

  void add_to(std::vector<pollfd>& watched) const;

  // The calls that have come in from our own user, oldest first. Doesn't wait.
  std::vector<Caller> take_calls();
  // Whether anyone has connected and not spoken yet.
  bool expects_calls() const { return !silent_.empty(); }

  // Refuses new callers, who then start another collector. Those already connected are still served.
  void stop_listening();

 private:
  void accept_all();

  profile::Descriptor listener_;
  std::vector<Caller> silent_;
  bool is_closing_ = false;
};

}  // namespace ov::collector
