// The whole call path of a wrapped call, without unwinding the stack each time.
//
// A path is unwound once, and remembered with the stack words that held its return addresses. A later call
// with the same return address and stack pointer has the same path if those words are still the same, which
// takes one load a frame. The first word that differs leads to the next candidate, so an application's own
// wrapper around MPI_Send keeps all of its callers apart.
#pragma once

#include "sampler/calls/word_map.h"
#include "sampler/thread.h"

namespace ov::sampler {

// Counts the objects that have been loaded, since each may be in the place of other code.
inline constinit std::atomic<std::uint32_t> code_changes;

// One call of a function, as its wrapper sees it.
struct Caller {
  std::uint64_t function;
  std::uint64_t return_address;
  std::uint64_t stack_pointer;  // The address of the word above the return address.
};

// For a wrapper, or a function that is always inlined into one.
[[gnu::always_inline]] inline Caller caller_of(const void* function) {
  return {reinterpret_cast<std::uint64_t>(function),
          reinterpret_cast<std::uint64_t>(__builtin_return_address(0)),
          reinterpret_cast<std::uint64_t>(__builtin_dwarf_cfa())};
}

// Starts as zeroed memory. One thread after another can use it.
class CallSites {
 public:
  // Needed around each use by a wrapper that a signal handler may call. It is false, and the sites must be
  // left alone, in a handler that interrupted such a use, and in a child of clone that shares the Thread.
  class Access {
   public:
    [[gnu::always_inline]] Access(CallSites& sites, const Thread& thread) {
      const bool is_usual = sites.user_ == nullptr && thread.stack.holds(word_of(this));
      if (!is_usual && !sites.is_free(thread, this)) return;
      sites_ = &sites;
      sites.user_ = this;
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    Access(const Access&) = delete;
    [[gnu::always_inline]] ~Access() {
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (sites_ != nullptr) sites_->user_ = nullptr;
    }

    explicit operator bool() const { return sites_ != nullptr; }

   private:
    friend CallSites;
    CallSites* sites_ = nullptr;
  };

  struct Lookup {
    bool is_known;
    std::uint32_t node;
    std::uint64_t key;  // For learn().
  };

  [[gnu::always_inline]] Lookup find(Thread& thread, const Caller& caller) {
    const std::uint64_t epoch =
        std::uint64_t{code_changes.load(std::memory_order_relaxed)} << 32 | (thread.slot->facts.serial + 1);
    if (epoch != epoch_) [[unlikely]]
      forget(), epoch_ = epoch;
    std::uint64_t key = combine_keys(caller.return_address ^ caller.function << 16,
                                     caller.stack_pointer ^ thread.region_frames.key());
    // The native stack doesn't show which parallel region a worker is in.
    if (const Region* const team = thread.team.region; thread.team.is_current())
      key = combine_keys(key + team->site, word_of(team->record) ^ team->named_regions_key);
    // Nor does it show the Python line.
    if (const std::uint64_t python = thread.walk.python.call_path_key(thread, *thread.process))
      key = combine_keys(key, python);
    for (;;) {
      const Site* const site = sites_.find(key);
      if (site == nullptr) return {false, 0, key};
      const StackWord* word = words_ + site->first_word;
      const StackWord* const end = word + site->word_count;
      while (word != end && (word[0].change() | word[1].change() | word[2].change() | word[3].change()) == 0)
        word += words_at_once;
      if (word == end) return {true, site->node, key};
      while (word != end && word->change() == 0) ++word;
      if (word == end) return {true, site->node, key};
      key = combine_keys(key + word_of(word->address), *word->address);
    }
  }

  // Unwinds. Returns the node of the function under its call path, or 0 if the tree has no room for it.
  // Without `wants_callers`, the function stands under [truncated].
  std::uint32_t learn(Thread& thread, const Caller& caller, std::uint64_t key, bool wants_callers = true);

 private:
  static constexpr std::uint32_t max_frames = 256;
  static constexpr std::uint32_t words_at_once = 4;  // A site has a multiple of this.
  static constexpr std::uint32_t max_words = 1 << 18;

  struct StackWord {
    const std::uint64_t* address;
    std::uint64_t value;

    std::uint64_t change() const { return *address ^ value; }
  };
  struct Site {
    std::uint32_t node, first_word, word_count;
  };

  static std::uint64_t word_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }
  bool is_free(const Thread& thread, const Access* asking) const;
  void forget() {
    sites_.clear();
    words_used_ = 0;
  }
  bool make_room();
  void remember_words(Thread& thread, const Caller& caller, const arch::Registers& here,
                      const SignalsBlocked&);

  const Access* user_;
  std::uint64_t epoch_;
  WordMap<Site> sites_;
  StackWord* words_;
  std::uint32_t words_used_, word_capacity_;
  Path scratch_;
};

}  // namespace ov::sampler
