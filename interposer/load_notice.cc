// Tells us of each object as it is loaded, with no wrapper on dlopen, which must see its real caller.
//
// The C library's start files give every object a first initialiser, which calls __gmon_start__ if anyone
// defines it. That is after the object is relocated and before its constructors run, also under
// RTLD_DEEPBIND. A program that was linked with -pg has its own definition, so there we know only of the
// objects that it starts with.
#include "interposer/hooks.h"
#include "interposer/kokkos/offer.h"
#include "interposer/mpi/library.h"
#include "interposer/mpi/linked_in.h"
#include "interposer/new_files.h"
#include "interposer/process.h"
#include "sampler/calls/call_sites.h"

namespace ov::interposer {

OV_WRAP(void, __gmon_start__, void) {
  find_all_next_before_constructors();
  if (const LoadedObject object = object_at(__builtin_return_address(0)); object.name != nullptr) {
    ++sampler::code_changes;
    mpi::notice_object(object);
    kokkos::notice_object(object);
    offer_if_new(object);
  }
}

namespace {

[[gnu::constructor]] void notice_first_objects() {
  for_each_object([](const LoadedObject& object) { mpi::notice_object(object); });
  start_once();
  if (sampler::Process* const process = profiled_process()) mpi::look_for_linked_mpi(*process);
}

}  // namespace

}  // namespace ov::interposer
