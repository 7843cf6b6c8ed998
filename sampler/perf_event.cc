#include "sampler/perf_event.h"

#include <fcntl.h>

namespace ov::sampler {
namespace {

bool ask_for_signal(long fd, int signal) {
  const f_owner_ex owner{F_OWNER_TID, static_cast<pid_t>(system_call(SYS_gettid))};
  return system_call(SYS_fcntl, fd, F_SETOWN_EX, &owner) == 0 &&
         system_call(SYS_fcntl, fd, F_SETSIG, signal) == 0 &&
         system_call(SYS_fcntl, fd, F_SETFL, O_ASYNC) == 0;
}

// Another thread may close every descriptor and open files of its own, at any time.
bool is_still_event(long fd) {
  std::uint64_t id = 0;
  return system_call(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id) == 0;
}

}  // namespace

bool PerfEvent::open(perf_event_attr attributes, int signal, std::size_t ring_pages,
                     std::atomic<long>& budget) {
  pages_ = 1 + ring_pages;
  attributes.size = sizeof attributes;
  attributes.disabled = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;

  const bool affordable = budget.fetch_sub(pages_) >= pages_;
  const long fd =
      affordable ? system_call(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) : -1;
  long address = -1;
  if (fd >= 0 && is_still_event(fd) && (signal == 0 || ask_for_signal(fd, signal))) {
    address =
        system_call(SYS_mmap, 0, pages_ * system_info.page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  }
  const bool enabled = address >= 0 && system_call(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
  if (fd >= 0 && is_still_event(fd)) system_call(SYS_close, fd);
  if (!enabled) {
    if (address >= 0) system_call(SYS_munmap, address, pages_ * system_info.page_size);
    budget += pages_;
    return false;
  }
  page_ = reinterpret_cast<perf_event_mmap_page*>(address);
  former_descriptor_ = static_cast<int>(fd);
  return true;
}

void PerfEvent::close(std::atomic<long>& budget) {
  if (!is_open()) return;
  system_call(SYS_munmap, page_, pages_ * system_info.page_size);
  page_ = nullptr;
  budget += pages_;
}

}  // namespace ov::sampler
