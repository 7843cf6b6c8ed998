// The wrappers of the system calls on descriptors and paths. hooks.h lists them by shape.
#include <aio.h>
#include <fcntl.h>

#include "interposer/hooks.h"
#include "interposer/io/counted_calls.h"
#include "interposer/io/fills.h"
#include "interposer/io/libc_code.h"

namespace ov::interposer::io {
namespace {

using enum Operation;
using AnyCall = long(long, long, long, long, long, long);

template <class Make>
[[gnu::always_inline]] inline long count_copy(long from, long to, const void* function, Make make) {
  FileCall call;
  const std::uint32_t source = call.file_of(static_cast<int>(from));
  const std::uint32_t target = call.file_of(static_cast<int>(to));
  const long result = make();
  if (!call.stop()) return result;
  call.halve_time();
  call.count(target, write, std::max(result, 0L), sampler::caller_of(function));
  call.count(source, read, std::max(result, 0L), sampler::caller_of(function));
  return result;
}

int as_descriptor(long result) {
  return static_cast<int>(result);
}

// Null unless the path alone says which file is opened.
const char* plain_path(long folder, long path, long flags) {
  const bool is_plain = as_descriptor(folder) == AT_FDCWD && (flags & O_TMPFILE) != O_TMPFILE;
  return is_plain ? reinterpret_cast<const char*>(path) : nullptr;
}

long made_temporary(long descriptor, long path, long suffix_length) {
  if (as_descriptor(descriptor) >= 0) note_temporary(path, suffix_length);
  return descriptor;
}

}  // namespace

// `body` can use the arguments a to f, `function`, and one of these ways to call it.
#define OV_WRAP_WITH(name, body)                                                         \
  OV_WRAP(long, name, long a, long b, long c, long d, long e, long f) {                  \
    auto* const callee = reinterpret_cast<AnyCall*>(next(Hook::of_##name));              \
    [[maybe_unused]] const auto* const function = reinterpret_cast<const void*>(callee); \
    return body;                                                                         \
  }
#define OV_REPEATING \
  [&]() OV_INLINE { return call_past_samples(AfterStop::restarts, callee, a, b, c, d, e, f); }
#define OV_ONCE [&]() OV_INLINE { return call_blocking(callee, a, b, c, d, e, f); }
#define OV_UNWATCHED [&]() OV_INLINE { return callee(a, b, c, d, e, f); }

#define OV_WRAP_TRANSFER(name, operation)                                                        \
  OV_WRAP_WITH(                                                                                  \
      name, filling(reinterpret_cast<void*>(b), fills_buffer(Hook::of_##name) ? c : 0, function, \
                    [&]() OV_INLINE { return count_on_descriptor(operation, a, function, OV_REPEATING); }))
OV_TRANSFER_HOOKS(OV_WRAP_TRANSFER)

#define OV_WRAP_COPY(name, from, to) OV_WRAP_WITH(name, count_copy(from, to, function, OV_REPEATING))
OV_COPY_HOOKS(OV_WRAP_COPY)

#define OV_WRAP_OPEN(name, folder, path, flags) \
  OV_WRAP_WITH(name, count_open(plain_path(folder, path, flags), function, OV_REPEATING, as_descriptor))
OV_OPEN_HOOKS(OV_WRAP_OPEN)

// These overwrite their argument, so they can't be repeated.
#define OV_WRAP_TEMPORARY(name, suffix_length)                                                               \
  OV_WRAP_WITH(name, count_open(                                                                             \
                         nullptr, function,                                                                  \
                         [&]() OV_INLINE {                                                                   \
                           return made_temporary(call_blocking(callee, a, b, c, d, e, f), a, suffix_length); \
                         },                                                                                  \
                         as_descriptor))
OV_TEMPORARY_HOOKS(OV_WRAP_TEMPORARY)

OV_WRAP(long, mkdtemp, long path) {
  const long result = count_on_path(change, AT_FDCWD, path, next(Hook::of_mkdtemp), [&]() OV_INLINE {
    return made_temporary(call_blocking(OV_NEXT(mkdtemp), path) != 0 ? 0 : -1, path, 0);
  });
  return result == 0 ? path : 0;
}

#define OV_WRAP_ON_DESCRIPTOR(name, operation, descriptor) \
  OV_WRAP_WITH(name, count_on_descriptor(operation, descriptor, function, OV_ONCE))
OV_DESCRIPTOR_HOOKS(OV_WRAP_ON_DESCRIPTOR)

// One that is not libc's is jumped to, with the registers as they are.
#define OV_WRAP_ON_PATH(name, operation, folder, path)                                              \
  [[gnu::noinline]] static long count_##name(long a, long b, long c, long d, long e, long f) {      \
    auto* const callee = reinterpret_cast<AnyCall*>(next(Hook::of_##name));                         \
    return count_on_path(operation, folder, path, reinterpret_cast<const void*>(callee), OV_ONCE);  \
  }                                                                                                 \
  OV_WRAP(long, name, long a, long b, long c, long d, long e, long f, double s, double t, double u, \
          double v, double w, double x, double y, double z) {                                       \
    auto* const callee = OV_NEXT(name);                                                             \
    return is_of_libc(reinterpret_cast<const void*>(callee))                                        \
               ? count_##name(a, b, c, d, e, f)                                                     \
               : callee(a, b, c, d, e, f, s, t, u, v, w, x, y, z);                                  \
  }
OV_PATH_HOOKS(OV_WRAP_ON_PATH)

// jemalloc calls this as it starts, when the loader must not be asked for libc's function.
OV_WRAP(long, readlink, long path, long buffer, long size) {
  if (!is_next_known(Hook::of_readlink))
    return with_errno(sampler::system_call(SYS_readlinkat, AT_FDCWD, path, buffer, size));
  return count_on_path(stat, AT_FDCWD, path, next(Hook::of_readlink),
                       [&]() OV_INLINE { return call_blocking(OV_NEXT(readlink), path, buffer, size); });
}

OV_WRAP_WITH(close, count_close(as_descriptor(a), function, OV_ONCE))
OV_WRAP_WITH(dup2, replacing(as_descriptor(b), OV_UNWATCHED))
OV_WRAP_WITH(dup3, replacing(as_descriptor(b), OV_UNWATCHED))
OV_WRAP_WITH(close_range, replacing(-1, OV_UNWATCHED))
OV_WRAP_WITH(closefrom, replacing(-1, OV_UNWATCHED))

#define OV_WRAP_FCNTL(name) \
  OV_WRAP_WITH(name, is_lock(b) ? count_on_descriptor(lock, a, function, OV_ONCE) : callee(a, b, c, d, e, f))
static bool is_lock(long word) {
  const auto command = static_cast<int>(word);
  return command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW;
}
OV_WRAP_FCNTL(fcntl)
OV_WRAP_FCNTL(fcntl64)

// glibc's own threads make these transfers, past any wrapper. Each is counted as its result is collected.
static long count_finished(long (*function)(aiocb*), aiocb* request, const sampler::Caller& caller) {
  FileCall call;
  const long result = function(request);
  constexpr int large_file_flag = 128;
  const int code = request->aio_lio_opcode & ~large_file_flag;
  const std::uint32_t file = code == LIO_READ || code == LIO_WRITE ? call.file_of(request->aio_fildes) : 0;
  if (call.stop()) call.count(file, code == LIO_READ ? read : write, std::max(result, 0L), caller);
  return result;
}

OV_WRAP(long, aio_return, aiocb* request) {
  return count_finished(OV_NEXT(aio_return), request, sampler::caller_of(next(Hook::of_aio_return)));
}

OV_WRAP(long, aio_return64, aiocb* request) {
  return count_finished(OV_NEXT(aio_return64), request, sampler::caller_of(next(Hook::of_aio_return64)));
}

}  // namespace ov::interposer::io
