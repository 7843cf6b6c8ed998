// What one thread has learnt from the library about datatypes and communicators.
//
// The library is asked only about handles that it has accepted in a call that succeeded. Asking about a false
// one would raise an error that the program would not have seen, or not seen there.
#pragma once

#include "interposer/mpi/library.h"

namespace ov::interposer::mpi {

struct Communicator {
  std::int32_t rank;
  std::int32_t size;
  std::int32_t peers;  // The ranks that can be addressed: the other group's, in an intercommunicator.
  bool is_inter;
};

// Starts as zeroed memory.
class Handles {
 public:
  // Before each call. A handle that another thread frees during the call is not asked about afterwards.
  void begin_call(const Library& library) {
    library_ = &library;
    call_began_ = library.freed.moment();
  }

  const Abi& abi() const { return library_->abi; }

  // A type is of no account if there are no elements, and may then be anything.
  std::uint64_t bytes(std::int64_t count, Word type) {
    if (count <= 0) return 0;
    type = abi().handle(type);
    const Known<std::uint64_t>* const known = current(types_, type, type);
    return count * (known != nullptr ? known->value : learn_type(type));
  }

  Communicator communicator(Word handle) {
    const Known<Communicator>* const known = current(communicators_, handle, handle);
    return known != nullptr ? known->value : learn_communicator(handle);
  }

  // `rank` must be one of the communicator's peers.
  std::int32_t world_rank(Word handle, int rank) {
    if (handle == abi().comm_world) return rank;
    const Known<std::int32_t>* const known = current(ranks_, sampler::combine_keys(handle, rank), handle);
    return known != nullptr ? known->value : learn_world_rank(handle, rank);
  }

  // The neighbours that a neighbourhood collective sends to.
  int out_degree(Word handle);
  // Whether that one is beyond the edge of a Cartesian grid.
  bool is_missing_neighbour(Word handle, int neighbour);

  std::uint64_t bytes_in(const void* status) const {
    const auto* const halves = static_cast<const std::uint32_t*>(status);
    // The lowest bit of MPICH's upper half tells a cancelled receive.
    if (abi().kind == Abi::Kind::mpich) return std::uint64_t{halves[1]} >> 1 << 32 | halves[0];
    if (abi().kind == Abi::Kind::open_mpi) return static_cast<const std::uint64_t*>(status)[2];
    std::int64_t count = 0;
    library_->ask(Library::Query::Get_elements_x, status, abi().byte_type, &count);
    return std::max<std::int64_t>(count, 0);
  }

 private:
  template <class Value>
  struct Known {
    std::uint64_t learnt_at;
    Value value;
  };
  template <class Value>
  using Cache = sampler::WordMap<Known<Value>>;

  template <class Value>
  const Known<Value>* current(const Cache<Value>& cache, std::uint64_t key, Word handle) const {
    const Known<Value>* const known = key != 0 ? cache.find(key) : nullptr;
    return known != nullptr && !library_->freed.has_changed_since(handle, known->learnt_at) ? known : nullptr;
  }
  template <class Value, class Ask>
  Value learn(Cache<Value>& cache, std::uint64_t key, Word handle, Value unknown, Ask ask);

  std::uint64_t learn_type(Word type);
  Communicator learn_communicator(Word handle);
  std::int32_t learn_world_rank(Word handle, int rank);

  const Library* library_;
  std::uint64_t call_began_;
  Cache<std::uint64_t> types_;
  Cache<Communicator> communicators_;
  Cache<std::int32_t> ranks_;
};

}  // namespace ov::interposer::mpi
