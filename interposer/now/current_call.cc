#include "interposer/now/current_call.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <climits>
#include <cstdio>

#include "interposer/now/call_kinds.h"

namespace ov::interposer {
namespace {

using sampler::CallKind;
using sampler::CallState;
using sampler::system_call;
using sampler::Thread;

// What a call will ask of a descriptor.
struct Transfer {
  int descriptor = -1;
  bool writes = false;
  std::uint64_t bytes = 0;
};

// Files on a disk are always ready.
bool would_sleep(const Transfer& transfer) {
  if (transfer.descriptor < 0) return false;
  pollfd watched{transfer.descriptor, static_cast<short>(transfer.writes ? POLLOUT : POLLIN), 0};
  timespec at_once{};
  if (system_call(SYS_ppoll, &watched, 1, &at_once, nullptr, 0) == 0) return true;
  // A pipe or a socket that is ready may have room for only a part.
  return transfer.writes && transfer.bytes > PIPE_BUF &&
         system_call(SYS_lseek, transfer.descriptor, 0, SEEK_CUR) < 0;
}

void enter(Thread& thread, const sampler::Caller& caller, CallState::Current current) {
  CallState& state = thread.slot->call;
  if (state.current().kind() != CallKind::blocking) thread.waits.call_stack_pointer = caller.stack_pointer;
  state.enter(current);
}

[[gnu::noinline]] void enter_without_path(Thread& thread, const sampler::Caller& caller, const char* name,
                                          CallKind kind) {
  CallState& state = thread.slot->call;
  // The call around this one says more.
  if (state.current().kind() == CallKind::blocking && state.current().node() != 0)
    return state.enter(state.current());
  std::size_t size = 0;
  for (; name[size] != '\0' && size + 1 < sizeof state.name; ++size) state.name[size] = name[size];
  state.name[size] = '\0';
  enter(thread, caller, {kind, 0});
}

}  // namespace

void CurrentCall::enter_libc(Thread& thread, const sampler::Caller& caller, const FirstArguments& arguments) {
  using enum Blocking::Kind;
  const Blocking blocking = blocking_of(caller.function);
  Transfer transfer{.writes = blocking.kind == write || blocking.kind == stream_write,
                    .bytes = blocking.bytes(arguments)};
  if (blocking.kind == read || blocking.kind == write) transfer.descriptor = static_cast<int>(arguments[0]);
  if (blocking.kind == stream_read || blocking.kind == stream_write) {
    const FILE* const stream = blocking.stream(arguments);
    if (stream == nullptr) return;
    const auto in_buffer = transfer.writes ? stream->_IO_write_end - stream->_IO_write_ptr
                                           : stream->_IO_read_end - stream->_IO_read_ptr;
    if (in_buffer > 0 && static_cast<std::uint64_t>(in_buffer) >= transfer.bytes) return;
    transfer.descriptor = stream->_fileno;
  }

  const std::uint32_t node = sampler::wait_path(thread, caller, [&] {
    const sampler::Nanos time = sampler::now();
    if (blocking.kind == wait || blocking.kind == mutex) return thread.waits.may_unwind_for_wait(time);
    const sampler::Segment& segment = thread.process->segment;
    return thread.waits.may_unwind_for_other(time, segment.header().start) ||
           (would_sleep(transfer) && thread.waits.may_unwind_for_wait(time));
  });
  if (node == 0) [[unlikely]]
    return enter_without_path(thread, caller, blocking.name(), CallKind::blocking);
  // A call on a file is counted under the same path.
  thread.io.entered_at = caller.stack_pointer;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  thread.io.entered_node = node;
  const int holder = blocking.kind == mutex
                         ? reinterpret_cast<const volatile pthread_mutex_t*>(arguments[0])->__data.__owner
                         : 0;
  enter(thread, caller, {CallKind::blocking, node, static_cast<std::uint32_t>(holder)});
}

void CurrentCall::enter_wait(Thread& thread, const sampler::Caller& caller, CallKind kind) {
  const std::uint32_t node = sampler::path_of_wait(thread, caller);
  if (kind == CallKind::mpi) {
    CallState& state = thread.slot->call;
    state.request_count = state.failed_polls = 0;
    state.operations[0] = state.operations[1] = {};
  }
  if (node == 0) return enter_without_path(thread, caller, "", kind);
  enter(thread, caller, {kind, node});
}

}  // namespace ov::interposer
