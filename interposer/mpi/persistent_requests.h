// What each persistent request will move when it is started. One thread may start what another has made.
#pragma once

#include <mutex>

#include "interposer/mpi/call.h"
#include "sampler/mpi/call_counter.h"

namespace ov::interposer::mpi {

// What starting a request does.
struct Posting {
  sampler::mpi::Traffic traffic;  // With the pattern of its completion.
  bool sends_message;             // To another rank, point to point.
  std::int32_t destination;       // By world rank.
};

// Starts as zeroed memory. MPI uses freed handles again, so the table grows only with the requests alive.
class PersistentRequests {
 public:
  // False if there is no memory for it.
  bool remember(Word request, const Posting& posting) {
    const std::lock_guard held(lock_);
    Posting* const entry = postings_.find_or_add(request);
    if (entry != nullptr) *entry = posting;
    return entry != nullptr;
  }

  void forget(Word request) {
    const std::lock_guard held(lock_);
    if (Posting* const entry = request != 0 ? postings_.find(request) : nullptr) *entry = {};
  }

  Posting find(Word request) {
    const std::lock_guard held(lock_);
    const Posting* const entry = request != 0 ? postings_.find(request) : nullptr;
    return entry != nullptr ? *entry : Posting{};
  }

 private:
  // No handler takes it, so unlike sampler::Mutex it needs no blocked signals, which cost system calls.
  struct Lock {
    void lock() {
      while (is_held.exchange(true, std::memory_order_acquire)) sampler::system_call(SYS_sched_yield);
    }
    void unlock() { is_held.store(false, std::memory_order_release); }

    std::atomic<bool> is_held;
  };

  Lock lock_;
  sampler::WordMap<Posting> postings_;
};

}  // namespace ov::interposer::mpi
