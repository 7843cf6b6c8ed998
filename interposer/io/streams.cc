#include "interposer/io/streams.h"

#include <dirent.h>

#include <cstdio>

#include "interposer/hooks.h"
#include "interposer/io/counted_calls.h"
#include "interposer/io/fills.h"
#include "interposer/io/libc_code.h"
#include "interposer/redirect.h"

namespace ov::interposer::io {
namespace {

// The end of glibc's struct _IO_jump_t, whose layout is part of its binary interface.
struct SystemCalls {
  static constexpr std::size_t first_word = 14;

  ssize_t (*read)(FILE*, void*, ssize_t);
  ssize_t (*write)(FILE*, const void*, ssize_t);
  off64_t (*seek)(FILE*, off64_t, int);
  int (*close)(FILE*);
  int (*stat)(FILE*, void*);
};
constinit SystemCalls of_libc{};

template <auto member, Operation operation, class... Arguments>
[[gnu::always_inline]] inline auto stream_call(FILE* stream, Arguments... arguments) {
  auto* const function = of_libc.*member;
  return count_on_descriptor(operation, stream->_fileno, reinterpret_cast<const void*>(function),
                             [&]() OV_INLINE { return call_blocking(function, stream, arguments...); });
}

ssize_t read_stream(FILE* stream, void* buffer, ssize_t size) {
  return filling(buffer, size, reinterpret_cast<const void*>(of_libc.read), [&]() OV_INLINE {
    return stream_call<&SystemCalls::read, Operation::read>(stream, buffer, size);
  });
}

int close_stream(FILE* stream) {
  return count_close(stream->_fileno, reinterpret_cast<const void*>(of_libc.close),
                     [&]() OV_INLINE { return call_blocking(of_libc.close, stream); });
}

template <class Function>
Redirection from_to(Function* function, Function* wrapper) {
  return {{}, reinterpret_cast<void*>(function), reinterpret_cast<void*>(wrapper)};
}

bool wrap_tables() {
  const auto* const table = static_cast<void* const*>(next(Hook::of__IO_file_jumps));
  const LoadedObject& libc = libc_object;
  if (!is_of_libc(table) || table[SystemCalls::first_word + 1] != next(Hook::of__IO_file_write)) return false;
  __builtin_memcpy(&of_libc, table + SystemCalls::first_word, sizeof of_libc);
  using enum Operation;
  const Redirection wrappers[] = {
      from_to(of_libc.read, read_stream),
      from_to(of_libc.write, stream_call<&SystemCalls::write, write, const void*, ssize_t>),
      from_to(of_libc.seek, stream_call<&SystemCalls::seek, seek, off64_t, int>),
      from_to(of_libc.close, close_stream),
      from_to(of_libc.stat, stream_call<&SystemCalls::stat, stat, void*>)};
  // The tables of wide streams, of popen and the others lie beside this one, and most have no symbol.
  constexpr std::size_t bytes_of_all_tables = 4096;
  redirect_pointers_near(libc, table, bytes_of_all_tables, wrappers);
  return table[SystemCalls::first_word + 1] == wrappers[1].wrapper;
}

int descriptor_of(FILE* stream) {
  return stream != nullptr ? stream->_fileno : -1;
}

}  // namespace

bool wrap_streams() {
  static bool has_tried = false, is_wrapped = false;
  if (!std::exchange(has_tried, true)) is_wrapped = wrap_tables();
  return is_wrapped;
}

// glibc opens these by itself. freopen keeps the stream's descriptor, or closes it if it fails.
#define OV_WRAP_STREAM_OPEN(name, path, replaced)                        \
  OV_WRAP(FILE*, name, const char* a, void* b, FILE* c) {                \
    const int old = descriptor_of(replaced);                             \
    const auto make = [&]() OV_INLINE {                                  \
      FILE* const stream = call_blocking(OV_NEXT(name), a, b, c);        \
      forget(old);                                                       \
      return stream;                                                     \
    };                                                                   \
    return count_open(path, next(Hook::of_##name), make, descriptor_of); \
  }
OV_STREAM_OPEN_HOOKS(OV_WRAP_STREAM_OPEN)

OV_WRAP(int, pclose, FILE* stream) {
  return count_close(descriptor_of(stream), next(Hook::of_pclose),
                     [&]() OV_INLINE { return call_blocking(OV_NEXT(pclose), stream); });
}

OV_WRAP(DIR*, opendir, const char* path) {
  return count_open(
      path, next(Hook::of_opendir), [&]() OV_INLINE { return call_blocking(OV_NEXT(opendir), path); },
      [](DIR* folder) { return folder != nullptr ? dirfd(folder) : -1; });
}

OV_WRAP(int, closedir, DIR* folder) {
  return count_close(folder != nullptr ? dirfd(folder) : -1, next(Hook::of_closedir),
                     [&]() OV_INLINE { return OV_NEXT(closedir)(folder); });
}

}  // namespace ov::interposer::io
