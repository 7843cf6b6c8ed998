// An MPI function that is wrapped, and the meaning of its arguments.
//
// All their arguments are integers or pointers, so they pass through as machine words, whatever types the
// library gives its handles. A signature has one letter for each argument:
//
//   b    the send buffer, which may be MPI_IN_PLACE     d g  the destination, and the tag sent
//   c t  the count and the type sent                    s G  the source, and the tag awaited
//   C T  the count and the type received                r x  a collective's root; a one-sided call's target
//   v w  arrays of the counts and the types sent        m N  the communicator; where a new one is returned
//   V W  arrays of the counts and the types received    S f  where the status, and a test's result, are
//   returned p o  the number of partitions; the operation        q    where a request or a session is
//   returned i R  the number of requests, and their array        F    where a handle is that will be freed .
//   anything else
#pragma once

#include <cstdint>
#include <string_view>

namespace ov::interposer::mpi {

using Word = std::uint64_t;
inline constexpr std::size_t max_arguments = 13;

// clang-format off
enum class Operation : std::uint8_t {
  // These five are wrapped even when calls are not counted.
  init, session_init, finalize, session_finalize, pcontrol,
  point_to_point, complete, start, free_handle, free_request, local,
  one_sided, window_sync, file_access,
  // The collectives.
  barrier, broadcast, reduce, reduce_scatter, gather, all_gather, scatter, all_to_all, neighbour_gather,
  neighbour_all_to_all,
};
// clang-format on

enum class Form : std::uint8_t { blocking, nonblocking, persistent };

struct Call {
  static constexpr std::string_view letters = "bctCTvwVWdgsGrxmNSfpoqiRF";

  // The position of the argument with that letter, or -1.
  template <char letter>
  [[gnu::always_inline]] int at() const {
    constexpr std::size_t number = letters.find(letter);
    return positions[number];
  }

  // With PMPI_ in front.
  constexpr std::string_view name() const { return {name_text, name_length}; }

  Operation operation{};
  Form form{};
  bool has_large_counts = false;
  std::uint8_t argument_count = 0;
  std::int8_t positions[letters.size()]{};
  std::uint8_t name_length = 0;
  char name_text[34]{};
};

// The arguments of one call, by their letters.
class Arguments {
 public:
  Arguments(const Call& call, Word* words) : call(call), words_(words) {}

  template <char letter>
  [[gnu::always_inline]] bool has() const {
    return call.at<letter>() >= 0;
  }
  template <char letter>
  [[gnu::always_inline]] Word& word() const {
    return words_[call.at<letter>()];
  }
  template <char letter>
  [[gnu::always_inline]] int integer() const {
    return static_cast<int>(word<letter>());
  }
  template <char letter, class Target = void>
  [[gnu::always_inline]] Target* pointer() const {
    return reinterpret_cast<Target*>(word<letter>());
  }
  // 1 where the function has no such count, as MPI_Fetch_and_op has not.
  template <char letter>
  [[gnu::always_inline]] std::int64_t count() const {
    if (!has<letter>()) return 1;
    return call.has_large_counts ? static_cast<std::int64_t>(word<letter>()) : integer<letter>();
  }
  template <char letter>
  [[gnu::always_inline]] std::int64_t count_in_array(int index) const {
    return call.has_large_counts ? pointer<letter, std::int64_t>()[index] : pointer<letter, int>()[index];
  }

  // Passing more words than a function takes does no harm.
  [[gnu::always_inline]] int pass_to(void* function) const {
    const Word* const w = words_;
    if (call.argument_count <= 6)
      return reinterpret_cast<int (*)(Word, Word, Word, Word, Word, Word)>(function)(w[0], w[1], w[2], w[3],
                                                                                     w[4], w[5]);
    using Longest = int(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
    return reinterpret_cast<Longest*>(function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9],
                                                w[10], w[11], w[12]);
  }

  const Call& call;

 private:
  Word* words_;
};

}  // namespace ov::interposer::mpi
