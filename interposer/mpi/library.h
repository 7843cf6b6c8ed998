// An MPI library that is loaded in this process.
//
// We export no MPI name, so a program that looks for MPI finds exactly what it would without us. Instead, as
// a library with PMPI functions is loaded, its own entries for them are redirected to our wrappers. Calls
// then reach us however they are bound: from C or Fortran, by dlsym, or under RTLD_DEEPBIND. Another tool
// that defines MPI_Send keeps its calls, and we see its PMPI_Send. Stubs, which have no PMPI names, are left
// alone.
#pragma once

#include <atomic>

#include "interposer/mpi/abi.h"
#include "interposer/mpi/call_list.h"
#include "interposer/mpi/persistent_requests.h"

namespace ov::interposer::mpi {

// Which handles have been freed, so that what threads remember of them can lapse. Handles are used again.
class FreedHandles {
 public:
  // Facts learnt at this moment hold until has_changed_since says otherwise.
  std::uint64_t moment() const { return frees_.load(std::memory_order_acquire); }

  void note(Word handle) { note_in(buckets_[bucket_of(handle)], handle); }
  void note_all() {
    for (Bucket& bucket : buckets_) note_in(bucket, 0);
  }

  // May also be true for another handle's sake.
  bool has_changed_since(Word handle, std::uint64_t moment) const {
    return buckets_[bucket_of(handle)].freed_at.load(std::memory_order_acquire) > moment;
  }
  bool was_freed_since(Word handle, std::uint64_t moment) const {
    return has_changed_since(handle, moment) && buckets_[bucket_of(handle)].handle == handle;
  }

 private:
  struct Bucket {
    std::atomic<std::uint64_t> freed_at;
    std::atomic<Word> handle;
  };

  static std::size_t bucket_of(Word handle) { return sampler::mix(handle) >> 56; }
  void note_in(Bucket& bucket, Word handle) {
    bucket.handle = handle;
    bucket.freed_at = ++frees_;
  }

  std::atomic<std::uint64_t> frees_;
  Bucket buckets_[256];
};

// The library's functions that we ask about handles. None of them communicates, and none is wrapped.
// clang-format off
#define OV_MPI_QUERIES(X)                                                                               \
  X(Type_size_x) X(Get_elements_x) X(Comm_rank) X(Comm_size) X(Comm_test_inter) X(Comm_remote_size)     \
  X(Comm_group) X(Comm_remote_group) X(Group_translate_ranks) X(Group_rank) X(Group_size) X(Group_free) \
  X(Group_from_session_pset) X(Topo_test) X(Cartdim_get) X(Graph_neighbors_count)                       \
  X(Dist_graph_neighbors_count) X(Cart_shift)
// clang-format on

struct Library {
  static constexpr std::size_t max_loaded = 2;

  enum class Query {
#define OV_QUERY_NUMBER(name) name,
    OV_MPI_QUERIES(OV_QUERY_NUMBER) count
  };

  // False if the library lacks the function, or it fails.
  template <class... Parameters>
  bool ask(Query query, Parameters... parameters) const {
    void* const function = queries[static_cast<int>(query)];
    return function != nullptr && reinterpret_cast<int (*)(Parameters...)>(function)(parameters...) == 0;
  }

  // The group of the launch's ranks, or 0. The caller frees it.
  Word world_group() const;

  // Between its start and its end, and unless counting is off.
  std::atomic<bool> is_counted;
  bool has_world;  // MPI_Init has been called, and MPI_Finalize has not.
  Abi abi;
  std::atomic<Word> sessions[8];  // Those that are open; 0 for a free slot.
  std::atomic<int> starts;        // MPI_Init and sessions that have not ended.
  LoadedObject object;
  void* queries[static_cast<int>(Query::count)];
  void* functions[call_list.size];
  FreedHandles freed;
  PersistentRequests persistent;
};

extern Library libraries[Library::max_loaded];

// For each object, before its constructors run. Does nothing for one that was seen before.
void notice_object(const LoadedObject& object);

bool has_library();

// The wrapper for function `call` of call_list, in library number `library`.
void* wrapper_of(std::size_t library, std::size_t call);

}  // namespace ov::interposer::mpi
