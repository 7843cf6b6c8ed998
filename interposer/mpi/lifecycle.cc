#include "interposer/mpi/lifecycle.h"

#include "interposer/mpi/counting.h"
#include "interposer/now/current_call.h"
#include "interposer/now/mpi_waits.h"
#include "interposer/process.h"
#include "sampler/mpi/phases.h"

namespace ov::interposer::mpi {
namespace {

using sampler::mpi::call_clock;
using sampler::mpi::CallClock;

// Over all libraries.
std::atomic<int> open_starts;

void replace_session(Library& library, Word old, Word session) {
  for (std::atomic<Word>& slot : library.sessions) {
    if (Word expected = old; slot.compare_exchange_strong(expected, session)) return;
  }
}

void learn_world(Library& library, sampler::Header& header) {
  Word world = library.abi.is_known() ? library.world_group() : 0;
  if (world == 0) return;
  int rank = 0, size = 0;
  if (library.ask(Library::Query::Group_rank, world, &rank) &&
      library.ask(Library::Query::Group_size, world, &size) && header.mpi_size == 0) {
    header.mpi_rank = rank;
    header.mpi_size = size;
  }
  library.ask(Library::Query::Group_free, &world);
}

int wait_in(const Arguments& arguments, void* function) {
  const CurrentCall current(function, sampler::CallKind::mpi);
  const int result = arguments.pass_to(function);
  current.returned();
  return result;
}

int start_mpi(Library& library, const Arguments& arguments, void* function) {
  start_for_mpi();
  sampler::Process* const process = profiled_process();
  if (process == nullptr) return arguments.pass_to(function);
  const CallClock::Reading before = CallClock::read_both();
  const int result = wait_in(arguments, function);
  if (result != 0) return result;

  if (!library.abi.is_known()) library.abi = Abi::of(library.object);
  if (arguments.call.operation == Operation::init) library.has_world = true;
  if (arguments.has<'q'>() && library.abi.is_known())
    replace_session(library, 0, library.abi.handle_in(arguments.pointer<'q'>()));
  sampler::Header& header = process->segment.header();
  publish_constants(library.abi, process->segment.mpi_handles());
  ++library.starts;
  learn_world(library, header);
  if (open_starts++ == 0) {
    if (!call_clock.is_calibrated()) call_clock.calibrate(before);
    sampler::mpi::mark_start(header, sampler::now());
  }
  library.is_counted = process->sampled;
  return 0;
}

// What the library calls as it shuts down is not the program's communication.
int end_mpi(Library& library, const Arguments& arguments, void* function) {
  if (library.starts == 0) return arguments.pass_to(function);
  if (arguments.call.operation == Operation::finalize) library.has_world = false;
  if (arguments.has<'F'>() && arguments.word<'F'>() != 0 && library.abi.is_known())
    replace_session(library, library.abi.handle_in(arguments.pointer<'F'>()), 0);
  if (--library.starts == 0) library.is_counted = false;
  library.freed.note_all();
  if (sampler::Process* const process = profiled_process(); --open_starts == 0 && process != nullptr) {
    finish_counting();
    sampler::mpi::mark_end(process->segment.header(), sampler::now());
  }
  return wait_in(arguments, function);
}

}  // namespace

// The standard gives level 0 to "off" and 1 to "on". Other levels are for other tools.
void obey_pcontrol(int level) {
  if (level == 0 || level == 1) set_paused(level == 0);
}

int make_lifecycle_call(Library& library, const Arguments& arguments, void* function) {
  switch (arguments.call.operation) {
    case Operation::init:
    case Operation::session_init:
      return start_mpi(library, arguments, function);
    case Operation::finalize:
    case Operation::session_finalize:
      return end_mpi(library, arguments, function);
    default:
      obey_pcontrol(arguments.integer<'i'>());
      return arguments.pass_to(function);
  }
}

}  // namespace ov::interposer::mpi
