#include "interposer/new_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "interposer/collector_link.h"
#include "interposer/process.h"

namespace ov::interposer {

void offer_if_new(const LoadedObject& object) {
  using sampler::system_call;
  constexpr time_t newest_installed_s = 600;
  const sampler::Process* const process = profiled_process();
  struct stat file {};
  if (process == nullptr || !process->sampled || *object.name == '\0' ||
      system_call(SYS_newfstatat, AT_FDCWD, object.name, &file, 0) != 0) {
    return;
  }
  timespec time{};
  sampler::system_info.clock_gettime(CLOCK_REALTIME, &time);
  if (file.st_nlink > 0 && time.tv_sec - file.st_ctim.tv_sec > newest_installed_s) return;
  const long fd = system_call(SYS_openat, AT_FDCWD, object.name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return;
  offer_file(fd);
  system_call(SYS_close, fd);
}

}  // namespace ov::interposer
