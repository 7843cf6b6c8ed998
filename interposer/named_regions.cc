// Hands ovcollect.h, and its versions for Fortran and Python, the functions that begin and end a named
// region.
//
// A weak symbol would not do: the linker settles it as absent in an executable that is not position
// independent. And before glibc 2.34, dlsym needs -ldl.
#include "sampler/instances/named_regions.h"

#include "interposer/hooks.h"
#include "interposer/ovcollect.h"
#include "interposer/process.h"

namespace ov::interposer {
namespace {

void begin_region(const char* name, std::size_t size) {
  if (sampler::Thread* const thread = sampler::current_thread())
    sampler::begin_named_region(*thread, sampler::caller_of(reinterpret_cast<void*>(begin_region)),
                                {name, size});
}

void end_region(const char* name, std::size_t size) {
  if (sampler::Thread* const thread = sampler::current_thread())
    sampler::end_named_region(*thread, {name, size});
}

}  // namespace

// The requests are descriptors that can't exist. A library's constructor may ask before ours has run.
OV_WRAP(long, fpathconf, int descriptor, int name) {
  if (descriptor != OVCOLLECT_FIND_BEGIN && descriptor != OVCOLLECT_FIND_END)
    return OV_NEXT(fpathconf)(descriptor, name);
  start_once();
  return reinterpret_cast<long>(descriptor == OVCOLLECT_FIND_BEGIN ? begin_region : end_region);
}

}  // namespace ov::interposer
