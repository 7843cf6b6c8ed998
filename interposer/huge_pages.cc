// A few hundred huge pages can be all of a process's memory, and would pass between two samples of a thread
// that has been faulting in small ones. Asking for them is a warning that they are about to come.
#include <sys/mman.h>

#include "interposer/hooks.h"
#include "sampler/thread.h"

namespace ov::interposer {

OV_WRAP(long, madvise, void* start, std::size_t size, int advice) {
  if (sampler::Thread* const thread = advice == MADV_HUGEPAGE ? sampler::current_thread() : nullptr)
    thread->touches.expect_huge_pages(*thread, size);
  // An allocator may call this as it starts, when the loader must not be asked for libc's function.
  return is_next_known(Hook::of_madvise) ? OV_NEXT(madvise)(start, size, advice)
                                         : with_errno(sampler::system_call(SYS_madvise, start, size, advice));
}

}  // namespace ov::interposer
