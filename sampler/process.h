#pragma once

#include "sampler/io/state.h"
#include "sampler/mpi/phases.h"
#include "sampler/python/interpreter.h"
#include "sampler/regions.h"
#include "sampler/segment.h"
#include "sampler/unwind/unwinder.h"

namespace ov::sampler {

// All that a process's threads share. It starts as zeroed memory, and is zeroed again in a forked child.
struct Process {
  // Keeps the calling thread here while the process is ending. False if it is not.
  bool stay_if_halted() const {
    if (halted_until.load(std::memory_order_relaxed) == 0) return false;
    const SignalsBlocked blocked;
    for (const std::uint32_t unchanging = 0; now() < halted_until;) wait_on(&unchanging, 0, 100'000'000);
    return true;
  }

  std::atomic<Nanos> halted_until;  // Beside `segment`, whose cache line a sample needs anyway.
  Segment segment;
  bool sampled;
  std::atomic<std::uint32_t> next_serial;
  // How much more we may take of the limits that the application shares.
  std::atomic<long> timer_budget;
  std::atomic<long> locked_page_budget;
  std::atomic<bool> took_spare_pages;
  // The kernel's peak of resident memory: the highest that a thread has seen, and as sampling began.
  std::atomic<std::uint64_t> peak_bytes;
  std::uint64_t inherited_peak_bytes;
  // Held while a descriptor is open. A thread can lose its CPU then, and hundreds could fill the table.
  Mutex descriptor_mutex;
  mpi::LinkedMpi linked_mpi;
  python::Interpreter python;
  io::ProcessState io;
  RegionIndex regions;
  Unwinder unwinder;
};

}  // namespace ov::sampler
