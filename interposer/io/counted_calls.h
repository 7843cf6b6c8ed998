// The shapes that the wrappers of calls on files have. Each takes `make`, which makes the call.
#pragma once

#include "interposer/signals/waits.h"
#include "sampler/io/file_call.h"

namespace ov::interposer::io {

using ov::io::Operation;
using sampler::io::FileCall;

// For a process that has begun to be sampled. `executable` is its path.
void start_counting(sampler::Process& process, std::string_view executable);

// For a lambda that must add no frame, since each return that follows a system call is mispredicted.
#define OV_INLINE __attribute__((always_inline))

// A read or a write returns the bytes that it moved.
template <class Make>
[[gnu::always_inline]] inline auto count_on_descriptor(Operation operation, long descriptor,
                                                       const void* function, Make make) {
  FileCall call;
  const std::uint32_t file = call.file_of(static_cast<int>(descriptor));
  const auto result = make();
  if (call.stop())
    call.count(file, operation, is_transfer(operation) && result > 0 ? result : 0,
               sampler::caller_of(function));
  return result;
}

// The entry for the path of a call that has returned. That of a call that failed may not even be readable.
std::uint32_t file_at(const FileCall& call, Operation operation, bool has_failed, long folder, long path);
std::uint32_t opened_file(const FileCall& call, int descriptor, const char* path);
// For the path that mkstemp or a relative has made.
void note_temporary(long path, long suffix_length);

template <class Make>
[[gnu::always_inline]] inline long count_on_path(Operation operation, long folder, long path,
                                                 const void* function, Make make) {
  FileCall call;
  const long result = make();
  if (call.stop())
    call.count(file_at(call, operation, static_cast<int>(result) < 0, folder, path), operation, 0,
               sampler::caller_of(function));
  return result;
}

// `descriptor_of(result)` is negative if the call has failed. For `path`, see Descriptors::identify_opened.
template <class Make, class DescriptorOf>
[[gnu::always_inline]] inline auto count_open(const char* path, const void* function, Make make,
                                              DescriptorOf descriptor_of) {
  FileCall call;
  const auto result = make();
  if (call.stop())
    call.count(opened_file(call, descriptor_of(result), path), Operation::open, 0,
               sampler::caller_of(function));
  return result;
}

// Returns the file that it was, if that is known. A negative descriptor does nothing.
std::uint32_t forget(int descriptor);

void forget_all();

// For calls that free a descriptor, or put another file in its place. -1 stands for any number of them.
template <class Make>
[[gnu::always_inline]] inline long replacing(long descriptor, Make make) {
  const auto forget_it = [&] {
    descriptor == -1 ? forget_all() : void(forget(static_cast<int>(descriptor)));
  };
  forget_it();
  const long result = make();
  forget_it();
  return result;
}

inline constexpr long close_range_call = 436;

// What to pass to replacing() for a system call with these first arguments, if it is such a call.
inline std::optional<int> descriptor_freed_by(long number, long a, long b) {
#if defined(SYS_dup2)
  if (number == SYS_dup2) return static_cast<int>(b);
#endif
  if (number == SYS_close || number == SYS_dup3) return static_cast<int>(number == SYS_close ? a : b);
  return number == close_range_call ? std::optional(-1) : std::nullopt;
}

// A descriptor that was never used is not counted, since some programs close every number that could be one.
// It is forgotten first, as its number is free before the call returns, and again in case of a use meanwhile.
template <class Make>
[[gnu::always_inline]] inline auto count_close(int descriptor, const void* function, Make make) {
  const std::uint32_t file = forget(descriptor);
  FileCall call;
  const auto result = make();
  if (call.stop()) call.count(file, Operation::close, 0, sampler::caller_of(function));
  forget(descriptor);
  return result;
}

}  // namespace ov::interposer::io
