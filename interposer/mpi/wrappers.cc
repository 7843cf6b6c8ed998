// One small function for each call of each library. It gathers exactly the words that the call takes.
#include <utility>

#include "interposer/mpi/counting.h"

namespace ov::interposer::mpi {
namespace {

template <std::size_t>
using WordAt = Word;

template <std::size_t library, std::size_t call, std::size_t... positions>
int wrapper(WordAt<positions>... arguments) {
  Word words[max_arguments];
  words[0] = 0;
  ((words[positions] = arguments), ...);
  return make_call(libraries[library], call, words, static_cast<const Word*>(__builtin_frame_address(0)));
}

template <std::size_t library, std::size_t call, std::size_t... positions>
void* address_of_wrapper(std::index_sequence<positions...>) {
  return reinterpret_cast<void*>(&wrapper<library, call, positions...>);
}

// A table of pointers would need relocating in every process, with MPI or without.
template <std::size_t library, std::size_t... calls>
void* choose_wrapper(std::size_t call, std::index_sequence<calls...>) {
  void* found = nullptr;
  (void)std::initializer_list<int>{
      (found = call != calls ? found
                             : address_of_wrapper<library, calls>(
                                   std::make_index_sequence<call_list.calls[calls].argument_count>()),
       0)...};
  return found;
}

}  // namespace

void* wrapper_of(std::size_t library, std::size_t call) {
  static_assert(Library::max_loaded == 2);
  constexpr auto calls = std::make_index_sequence<call_list.size>();
  return library == 0 ? choose_wrapper<0>(call, calls) : choose_wrapper<1>(call, calls);
}

}  // namespace ov::interposer::mpi
