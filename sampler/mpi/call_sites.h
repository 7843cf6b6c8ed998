// The whole call path of an MPI call, without unwinding the stack each time.
//
// A path is unwound once, and remembered with the stack words that held its return addresses. A later call
// with the same return address and stack pointer has the same path if those words are still the same, which
// takes one load a frame. The first word that differs leads to the next candidate, so an application's own
// wrapper around MPI_Send keeps all of its callers apart.
#pragma once

#include "sampler/mpi/word_map.h"
#include "sampler/thread.h"

namespace ov::sampler::mpi {

// One call of an MPI function, as its wrapper sees it.
struct Caller {
  std::uint64_t function;
  std::uint64_t return_address;
  std::uint64_t stack_pointer;  // The address of the word above the return address.
};

// Starts as zeroed memory.
class CallSites {
 public:
  // The node of the function under its call path, or 0 if the tree has no room for it.
  [[gnu::always_inline]] std::uint32_t node_of(Thread& thread, const Caller& caller) {
    std::uint64_t key = combine_keys(caller.return_address ^ caller.function << 16, caller.stack_pointer);
    // The native stack doesn't show which parallel region a worker is in.
    if (thread.team.region != nullptr) key = combine_keys(key, word_of(thread.team.region->record));
    // Nor does it show the Python line.
    if (const std::uint64_t python = thread.walk.python.call_path_key(thread, *thread.process))
      key = combine_keys(key, python);
    for (;;) {
      const Site* const site = sites_.find(key);
      if (site == nullptr) return learn(thread, caller, key);
      const StackWord* word = words_ + site->first_word;
      const StackWord* const end = word + site->word_count;
      while (word != end && (word[0].change() | word[1].change() | word[2].change() | word[3].change()) == 0)
        word += words_at_once;
      if (word == end) return site->node;
      while (word->change() == 0) ++word;
      key = combine_keys(key + word_of(word->address), *word->address);
    }
  }

  // For when the stack or the code has changed.
  void forget() {
    sites_.clear();
    words_used_ = 0;
  }

 private:
  static constexpr std::uint32_t max_frames = 256;
  static constexpr std::uint32_t words_at_once = 4;  // A site has a multiple of this.
  static constexpr std::uint32_t word_capacity = 1 << 18;

  struct StackWord {
    const std::uint64_t* address;
    std::uint64_t value;

    std::uint64_t change() const { return *address ^ value; }
  };
  struct Site {
    std::uint32_t node, first_word, word_count;
  };

  static std::uint64_t word_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }
  std::uint32_t learn(Thread& thread, const Caller& caller, std::uint64_t key);
  void remember_words(Thread& thread, const Caller& caller, const arch::Registers& here,
                      const SignalsBlocked&);

  WordMap<Site> sites_;
  std::uint32_t words_used_;
  Path scratch_;
  StackWord words_[word_capacity];
};

}  // namespace ov::sampler::mpi
