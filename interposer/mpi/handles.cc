#include "interposer/mpi/handles.h"

namespace ov::interposer::mpi {

using Query = Library::Query;
using sampler::mpi::unknown_rank;

template <class Value, class Ask>
Value Handles::learn(Cache<Value>& cache, std::uint64_t key, Word handle, Value unknown, Ask ask) {
  constexpr std::size_t most_remembered = 1 << 17;
  if (key == 0) return unknown;
  if (library_->freed.was_freed_since(handle, call_began_)) {
    const Known<Value>* const earlier = cache.find(key);
    return earlier != nullptr ? earlier->value : unknown;
  }
  if (cache.size() >= most_remembered) cache.clear();
  const Value value = ask();
  if (Known<Value>* const entry = cache.find_or_add(key)) *entry = {call_began_, value};
  return value;
}

std::uint64_t Handles::learn_type(Word type) {
  return learn(types_, type, type, std::uint64_t{0}, [&]() -> std::uint64_t {
    std::int64_t size = 0;
    if (type != abi().type_null) library_->ask(Query::Type_size_x, type, &size);
    return std::max<std::int64_t>(size, 0);
  });
}

Communicator Handles::learn_communicator(Word handle) {
  return learn(communicators_, handle, handle, Communicator{}, [&] {
    Communicator found{};
    if (handle == abi().comm_null) return found;
    int is_inter = 0;
    library_->ask(Query::Comm_rank, handle, &found.rank);
    library_->ask(Query::Comm_size, handle, &found.size);
    library_->ask(Query::Comm_test_inter, handle, &is_inter);
    found.peers = found.size;
    found.is_inter = is_inter != 0;
    if (found.is_inter) library_->ask(Query::Comm_remote_size, handle, &found.peers);
    return found;
  });
}

// One rank at a time: translating a whole group takes Open MPI a time that is quadratic in its size.
std::int32_t Handles::learn_world_rank(Word handle, int rank) {
  return learn(ranks_, sampler::combine_keys(handle, rank), handle, unknown_rank, [&] {
    const Communicator facts = communicator(handle);
    Word group = 0;
    int translated = unknown_rank;
    if (rank < 0 || rank >= facts.peers ||
        !library_->ask(facts.is_inter ? Query::Comm_remote_group : Query::Comm_group, handle, &group)) {
      return unknown_rank;
    }
    if (Word world = library_->world_group()) {
      library_->ask(Query::Group_translate_ranks, group, 1, &rank, world, &translated);
      library_->ask(Query::Group_free, &world);
    }
    library_->ask(Query::Group_free, &group);
    return std::max(translated, unknown_rank);
  });
}

bool Handles::is_missing_neighbour(Word handle, int neighbour) {
  int topology = 0, ranks[2] = {};
  return library_->ask(Query::Topo_test, handle, &topology) && topology == abi().cartesian &&
         library_->ask(Query::Cart_shift, handle, neighbour / 2, 1, &ranks[0], &ranks[1]) &&
         ranks[neighbour % 2] == abi().proc_null;
}

int Handles::out_degree(Word handle) {
  int topology = 0, degree = 0, in_degree = 0, is_weighted = 0;
  if (library_->freed.was_freed_since(handle, call_began_) ||
      !library_->ask(Query::Topo_test, handle, &topology))
    return 0;
  if (topology == abi().cartesian && library_->ask(Query::Cartdim_get, handle, &degree)) return 2 * degree;
  if (topology == abi().graph)
    library_->ask(Query::Graph_neighbors_count, handle, communicator(handle).rank, &degree);
  if (topology == abi().distributed_graph)
    library_->ask(Query::Dist_graph_neighbors_count, handle, &in_degree, &degree, &is_weighted);
  return degree;
}

}  // namespace ov::interposer::mpi
