#include "interposer/io/substitutes.h"

#include <aio.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "interposer/io/counted_calls.h"
#include "interposer/shared_memory.h"

namespace ov::interposer::io {
namespace {

using sampler::system_call;

long stat_at(long folder, long path, long status, long flags) {
  return with_errno(system_call(SYS_newfstatat, folder, path, status, flags));
}

template <int flags>
long stat_path(long path, long status) {
  return stat_at(AT_FDCWD, path, status, flags);
}

long stat_descriptor(long descriptor, long status) {
  return with_errno(system_call(SYS_fstat, descriptor, status));
}

void close_from(int first) {
  if (system_call(close_range_call, std::max(first, 0), ~0U, 0) == 0) return;
  const std::uint64_t limit = resource_limit(RLIMIT_NOFILE);
  for (std::uint64_t descriptor = std::max(first, 0); descriptor < limit; ++descriptor)
    system_call(SYS_close, descriptor);
}

long result_of(const aiocb* request) {
  return request->__return_value;
}

}  // namespace

void* substitute_for(Hook hook) {
  using enum Hook;
  if (hook == of_stat || hook == of_stat64) return reinterpret_cast<void*>(stat_path<0>);
  if (hook == of_lstat || hook == of_lstat64) return reinterpret_cast<void*>(stat_path<AT_SYMLINK_NOFOLLOW>);
  if (hook == of_fstat || hook == of_fstat64) return reinterpret_cast<void*>(stat_descriptor);
  if (hook == of_fstatat || hook == of_fstatat64) return reinterpret_cast<void*>(stat_at);
  if (hook == of_aio_return || hook == of_aio_return64) return reinterpret_cast<void*>(result_of);
  return hook == of_closefrom ? reinterpret_cast<void*>(close_from) : nullptr;
}

}  // namespace ov::interposer::io
